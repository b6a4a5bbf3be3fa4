"""`pull`, beside deploys that run in this process."""

import json

import pytest

from agent_provider.emulator import Reply
from agent_provider.errors import AgentError
from support.samples import (
    NAME,
    READABLE,
    edit_live,
    responses,
    script_of,
    spec,
    writes,
)


@pytest.mark.parametrize("account", READABLE)
@pytest.mark.parametrize("history", [["one"], ["zero", "one"]])
@pytest.mark.parametrize("published", [False, True])
def test_after_a_pull_a_plain_up_succeeds(team, emulator, workspace, account, history, published):
    emulator.script = script_of(account)
    workspace.write("stacks/prompts/style.md", "Be kind.")
    text = "# Ours\nspec:\n  instructions:\n    response: {}  # Short\n    system: ${{prompt.style}}\n"
    for response in history:
        workspace.write("stacks/agents/helper.yaml", text.format(response))
        team.up()
    workspace.commit()
    assert "already holds" in team.cli("pull", "helper").stderr
    edited = json.dumps({"instructions": {"response": "theirs", "system": "Be kind."}})
    emulator.sql(f"ALTER AGENT {NAME} MODIFY LIVE VERSION SET SPECIFICATION = $${edited}$$")
    emulator.sql(f"ALTER AGENT {NAME} SET COMMENT = 'Theirs'")
    if published:
        emulator.publish(NAME)

    team.cli("pull", "helper")
    assert workspace.read("stacks/agents/helper.yaml").replace("comment: Theirs\n", "") == text.format("theirs")
    team.up()
    assert (responses(emulator), team.status(code=0)["state"]) == (["theirs"] * 3, "in sync")


def test_pull_keeps_uncommitted_work_and_shared_prompts(team, emulator, workspace):
    workspace.write("stacks/prompts/style.md", "Be kind.")
    team.release("${prompt.style}")
    workspace.commit()
    edit_live(emulator, "Be brief.")
    assert "stacks/prompts/style.md:1:1" in (result := team.cli("pull", "helper", code=1)).stderr
    assert "- Be kind.\n    + Be brief." in result.stderr

    emulator.sql(f"ALTER AGENT {NAME} SET COMMENT = 'Theirs'")
    team.write("${prompt.style}", revision="mine")
    mine = workspace.read("stacks/agents/helper.yaml")
    assert "not committed" in team.cli("pull", "helper", code=1).stderr
    assert workspace.read("stacks/agents/helper.yaml") == mine


def test_pull_does_not_take_an_unreleased_change_for_an_edit(team, emulator, workspace):
    team.release("one", comment="Released")
    team.write("one", comment="Waiting", spec=spec("one", models={"orchestration": "auto"}))
    workspace.commit()
    edit_live(emulator, "theirs")
    team.cli("pull", "helper")
    pulled = next(iter(workspace.load().agents.values())).definition
    assert (pulled.comment, pulled.spec) == ("Waiting", spec("theirs", models={"orchestration": "auto"}))
    team.up()
    assert responses(emulator) == ["theirs"] * 3


def test_an_edit_that_an_undo_served_again_can_still_be_pulled(team, emulator, workspace):
    team.release("one")
    edit_live(emulator, "theirs")
    emulator.script.replies = [Reply(agent="HELPER$", error="down")]
    team.write("two")
    with pytest.raises(AgentError, match="was undone"):
        team.up(refresh=True)
    team.write("one")
    assert team.status()["state"] == "edited"
    team.cli("pull", "helper")
    assert "response: theirs" in workspace.read("stacks/agents/helper.yaml")


@pytest.mark.parametrize("account", READABLE)
def test_a_hotfix_on_top_of_a_rollback_gives_the_file_what_is_served(team, emulator, workspace, account):
    emulator.script = script_of(account)
    team.release("good")
    team.release("", spec=spec("bad", models={"orchestration": "auto"}))
    workspace.commit()
    team.rollback()
    edit_live(emulator, "hotfix")
    emulator.publish(NAME)

    team.cli("pull", "helper")
    assert next(iter(workspace.load().agents.values())).definition.spec == spec("hotfix")
    team.up()
    assert (responses(emulator), team.status(code=0)["state"]) == (["hotfix"] * 3, "in sync")


def test_a_pulled_draft_does_not_excuse_a_later_pin(team, emulator, workspace):
    team.release("one", "two")
    workspace.commit()
    edit_live(emulator, "draft")
    team.cli("pull", "helper")
    emulator.sql(f"ALTER AGENT {NAME} SET DEFAULT_VERSION = 'VERSION$1'")
    with pytest.raises(AgentError, match=r"saw it: the default was pinned to VERSION\$1\. That"):
        team.up()
    assert writes(emulator.statements) == []


def test_a_draft_on_top_of_a_rollback_is_pulled_with_advice_that_works(team, emulator, workspace):
    team.release("good", "bad")
    workspace.commit()
    team.rollback()
    edit_live(emulator, "draft")
    assert "Give it a new `revision`" in team.cli("pull", "helper").stderr
    workspace.write("stacks/agents/helper.yaml", workspace.read("stacks/agents/helper.yaml") + "revision: fixed\n")
    team.up()
    assert responses(emulator) == ["draft"] * 3
