import re

import pytest

from agent_provider.emulator import Fault, Readings
from agent_provider.errors import AgentError
from support import people
from support.engine import Engine
from support.samples import CASE, NAME, edit_live, notes, response_of, responses, runs, script_of, spec, tool, writes

EDITS = {
    "spec": (lambda emulator: edit_live(emulator, "theirs"), "spec"),
    "comment": (lambda emulator: emulator.sql(f"ALTER AGENT {NAME} SET COMMENT = 'theirs'"), "comment"),
    "profile": (lambda emulator: emulator.sql(f"""ALTER AGENT {NAME} SET PROFILE = '{{"color":"red"}}'"""), "profile"),
    "secure": (lambda emulator: emulator.sql(f"ALTER AGENT {NAME} SET SECURE = TRUE"), "secure"),
    "publish": (lambda emulator: emulator.publish(NAME), "status"),
    "pin": (lambda emulator: emulator.sql(f"ALTER AGENT {NAME} SET DEFAULT_VERSION = 'VERSION$1'"), "status"),
}


@pytest.mark.parametrize("respells", [False, True])
@pytest.mark.parametrize(("edit", "shown"), EDITS.values(), ids=EDITS)
def test_an_edit_is_overwritten_only_once_a_plan_has_shown_it(engine, emulator, edit, shown, respells):
    emulator.script.readings = Readings(respells_specs=respells)
    engine.up(spec=spec("zero"))
    engine.up(spec=spec("one"))
    edit(emulator)

    with pytest.raises(AgentError, match="pulumi up --refresh"):
        engine.up(spec=spec("two"))
    assert writes(emulator.statements) == []

    assert shown in engine.refresh()
    engine.up(spec=spec("two"))
    assert response_of(emulator) == "two"
    assert engine.refresh() == {}


def test_a_draft_shows_by_field_and_its_repair_makes_no_version_but_is_tested(engine, emulator):
    engine.up(spec=spec("one"), smoke=[CASE])
    edit_live(emulator, "theirs")
    assert engine.refresh()["spec"] == {"instructions.response": "theirs"}

    engine.up(spec=spec("one"), smoke=[CASE])
    assert (response_of(emulator), len(emulator.agent(NAME).versions), len(runs(emulator.statements))) == ("one", 1, 1)


def test_a_draft_that_is_copied_into_the_file_is_gated_and_released(engine, emulator):
    engine.up(spec=spec("zero"), smoke=[CASE])
    engine.up(spec=spec("one"), smoke=[CASE])
    edit_live(emulator, "theirs")
    engine.up(spec=spec("theirs"), smoke=[CASE], refresh=True)
    assert (response_of(emulator), len(runs(emulator.statements))) == ("theirs", 2)


def test_an_edit_that_is_undone_leaves_no_drift(engine, emulator):
    emulator.script.readings = Readings(respells_specs=True)
    engine.up(spec=spec("one"))
    recorded = engine.inputs
    edit_live(emulator, "theirs")
    engine.refresh()
    edit_live(emulator, "one")
    engine.refresh()
    assert engine.inputs == recorded


def test_a_server_that_respells_the_spec_shows_no_drift(engine, emulator):
    emulator.script.readings = Readings(respells_specs=True)
    resources = {"Docs": {"name": "A.B.C", "max_results": "5", "filter": None}}
    written = spec("trailing \n", tools=[tool("cortex_search", "Docs", description="")], tool_resources=resources)
    engine.up(spec=written)
    assert emulator.served(NAME) != written
    assert engine.refresh() == {}


def test_a_spec_that_cannot_be_read_has_not_changed(engine, emulator):
    engine.up(spec=spec(), secure=True)
    emulator.sql(f"GRANT MODIFY ON AGENT {NAME} TO ROLE SYSADMIN")
    emulator.sql(f"GRANT OWNERSHIP ON AGENT {NAME} TO ROLE SECURITY")
    assert engine.refresh() == {}


def test_an_edit_made_while_the_gate_runs_is_kept(engine, emulator):
    engine.up(spec=spec("one"), smoke=[CASE])
    emulator.after_statement = lambda sql: runs([sql]) and edit_live(emulator, "theirs")
    with pytest.raises(AgentError, match="a draft was saved"):
        engine.up(spec=spec("two"), smoke=[CASE])
    assert response_of(emulator) == "theirs"


def test_a_dropped_agent_comes_back_after_a_refresh(engine, emulator):
    engine.up(spec=spec("one"))
    emulator.sql(f"DROP AGENT {NAME}")
    with pytest.raises(AgentError, match=r"--refresh.*UNDROP AGENT"):
        engine.up(spec=spec("two"))
    engine.up(spec=spec("two"), refresh=True)
    assert response_of(emulator) == "two"


def test_destroying_a_dropped_agent_succeeds(engine, emulator):
    engine.up(spec=spec())
    emulator.sql(f"DROP AGENT {NAME}")
    engine.destroy()
    assert writes(emulator.statements) == []


OPERATIONS = [lambda e: e.refresh(), lambda e: e.destroy(), lambda e: e.up(spec=spec("two"))]


@pytest.mark.parametrize("operation", OPERATIONS, ids=["refresh", "destroy", "up"])
def test_invisible_is_not_gone(engine, emulator, operation):
    engine.up(spec=spec())
    emulator.script.denied = {"SYSADMIN": ["DB.S"]}
    with pytest.raises(
        AgentError, match=r"(?s)role SYSADMIN cannot see.*GRANT USAGE ON SCHEMA DB.S.*pulumi state delete"
    ):
        operation(engine)

    emulator.script.denied = {}
    engine.connection["role"] = "INTERN"
    with pytest.raises(AgentError, match=r"(?s)role INTERN cannot see the agent.*pulumi state delete"):
        operation(engine)
    assert engine.outputs and response_of(emulator) == "one"


@pytest.mark.parametrize(
    "operation",
    [*OPERATIONS, lambda e: e.up(spec=spec(), name="new", recreate=True)],
    ids=["refresh", "destroy", "up", "new"],
)
def test_a_stack_does_nothing_in_another_account(engine, emulator, operation):
    engine.up(spec=spec())
    emulator.script.account = "OTHER"
    with pytest.raises(AgentError, match=r"LOOPBACK\.EMULATOR.*now leads to LOOPBACK\.OTHER"):
        operation(engine)
    assert writes(emulator.statements) == []


ENTRY_EDITS = {
    "USAGE to DECLARED was revoked": people.revoke,
    "the alias PRODUCTION was moved to VERSION$1": people.move_alias_back,
    "the tag GOV.TAGS.TEAM was changed": people.change_tag,
}


@pytest.mark.parametrize(("said", "edit"), ENTRY_EDITS.items(), ids=["grant", "alias", "tag"])
def test_a_change_to_a_declared_entry_is_an_edit_like_any_other(engine, emulator, said, edit):
    file = {"grants": {"usage": "declared"}, "alias": "production", "tags": {people.TAG: "ours"}}
    for response in ("one", "two"):
        engine.up(spec=spec(response), **file)
    released = people.facets(emulator.agent(NAME))
    edit(emulator)
    with pytest.raises(AgentError, match=re.escape(said)):
        engine.up(spec=spec("two"), comment="New", **file)
    assert writes(emulator.statements) == []
    engine.up(spec=spec("two"), comment="New", refresh=True, **file)
    assert people.facets(emulator.agent(NAME)) == released | {"comment": "New"}


def test_a_draft_that_cannot_be_seen_is_kept_as_a_version_and_never_published(engine, emulator):
    emulator.script = script_of("describes the default, no downloads")
    for response in ("one", "two"):
        engine.up(spec=spec(response))
    edit_live(emulator, "draft")
    published = []
    emulator.after_statement = lambda _: published.append(responses(emulator)[0])
    engine.up(spec=spec("three"))
    assert notes(emulator)[2:] == ["draft: draft finished", "three: release finished"] and "draft" not in published
    assert "kept, unpublished, as VERSION$3" in engine.messages[-1]


@pytest.mark.parametrize("kind", ["expire-session", "throttle"])
def test_a_download_that_meets_a_passing_fault_is_tried_again(emulator, kind):
    emulator.script, engine = script_of("describes the default"), Engine(emulator, direct=True)
    for response in ("one", "two"):
        engine.up(spec=spec(response))
    edit_live(emulator, "draft")
    emulator.script.faults = [Fault(kind=kind, statement="^GET")]
    with pytest.raises(AgentError, match="a draft was saved"):
        engine.up(spec=spec("three"))
