"""Run by test_new_property.py, on source that has the property `team`."""

import re

import pytest

from agent_provider.emulator import Reply
from agent_provider.errors import AgentError
from support import people
from support.samples import NAME, spec, writes


def held(emulator):
    return people.facets(emulator.agent(NAME))["tag"]


def test_it_is_created_reviewed_changed_and_undone(team, emulator, workspace):
    team.release("one", team="sales")
    assert (held(emulator), team.engine.refresh(), team.status(code=0)["state"]) == ("sales", {}, "in sync")
    workspace.commit()
    team.write("one", team="finance")
    assert re.search(r"(?s)team.*sales.*finance", workspace.cli("review", "--base", "HEAD").stdout)
    team.up()
    assert held(emulator) == "finance"
    emulator.script.replies = [Reply(agent="HELPER$", spec="broken", error="down")]
    with pytest.raises(AgentError, match="was undone"):
        team.release("broken", team="legal")
    assert held(emulator) == "finance"


def test_an_edit_of_it_is_seen_stops_a_release_and_is_pulled(team, emulator, workspace):
    team.release("one", team="sales")
    workspace.commit()
    emulator.sql(f"ALTER AGENT {NAME} SET TAG {people.TAG} = 'theirs'")
    assert team.status()["state"] == "edited"
    with pytest.raises(AgentError, match="`team` was changed"):
        team.engine.up(spec=spec("two"), team="sales")
    assert writes(emulator.statements) == []
    team.cli("pull", "helper")
    assert "team: theirs" in workspace.read("stacks/agents/helper.yaml")
    team.up()
    assert team.status(code=0)["state"] == "in sync"


def test_a_mark_from_before_it_existed_calls_no_value_of_it_an_edit(team, emulator):
    team.release("one")
    comment, removed = re.subn(r",team:\w+", "", emulator.agent(NAME).versions[0].comment)
    emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET COMMENT = '{comment}'")
    assert (removed, team.status(code=0)["state"]) == (1, "in sync")
    team.write("one", team="sales")
    assert team.status()["state"] == "different"
    team.up()
    assert (held(emulator), team.status(code=0)["state"]) == ("sales", "in sync")
