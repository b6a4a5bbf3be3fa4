import pytest
import yaml

from agent_provider.emulator import Readings
from agent_provider.errors import AgentError
from support.engine import Engine
from support.samples import (
    CASE,
    NAME,
    create_by_hand,
    edit_live,
    every_account,
    notes,
    response_of,
    responses,
    script_of,
    spec,
    writes,
)


def refusal(engine, **file):
    """The message, and the `adopt` list that its last line proposes."""
    with pytest.raises(AgentError) as caught:
        engine.up(**file)
    assert writes(engine.emulator.statements) == []
    return str(caught.value), yaml.safe_load(str(caught.value).splitlines()[-1])


@pytest.mark.parametrize("respells", [False, True])
@pytest.mark.parametrize("strategy", ["alter", "replace"])
def test_an_equal_agent_is_taken_over_untouched(engine, emulator, strategy, respells):
    emulator.script.readings = Readings(respells_specs=respells)
    engine.settings["updateStrategy"] = strategy
    create_by_hand(emulator, clauses="COMMENT = 'Mine'")
    emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET COMMENT = 'first go'")
    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE FINANCE")
    before = emulator.agent(NAME)

    _, engine.settings["adopt"] = refusal(engine, spec=spec(), comment="Mine")
    assert engine.settings["adopt"] == [NAME]
    engine.up(spec=spec(), comment="Mine")

    after = emulator.agent(NAME)
    assert after.versions[0].comment.startswith("first go [")
    after.versions[0].comment = "first go"
    assert after == before
    engine.up(spec=spec("two"), comment="Mine")
    assert (emulator.agent(NAME).created_on, response_of(emulator)) == (before.created_on, "two")


def test_a_different_agent_needs_overwrite_and_the_refusal_shows_why(engine, emulator):
    create_by_hand(emulator, "theirs")
    engine.settings["adopt"] = ["helper"]
    message, engine.settings["adopt"] = refusal(engine, spec=spec("ours"))
    assert "spec.instructions.response:\n    - theirs\n    + ours" in message
    assert engine.settings["adopt"] == [{"name": NAME, "overwrite": True}]

    engine.up(spec=spec("ours"))
    assert response_of(emulator) == "ours"
    assert "theirs" in emulator.agent(NAME).versions[0].spec


def test_an_unreadable_agent_needs_overwrite(engine, emulator):
    emulator.script.downloads = "refused"
    create_by_hand(emulator)
    emulator.publish(NAME)
    message, entries = refusal(engine, spec=spec(), settings={"adopt": ["helper"]})
    assert "cannot be read" in message
    engine.up(spec=spec(), settings={"adopt": entries})
    assert emulator.agent(NAME).live


@every_account
@pytest.mark.parametrize("file", ["one", "draft"])
def test_an_agent_whose_draft_differs_from_what_it_serves_is_refused_or_released(emulator, account, file):
    emulator.script, engine = script_of(account), Engine(emulator, direct=True)
    create_by_hand(emulator)
    emulator.publish(NAME)
    edit_live(emulator, "draft")
    message, entries = refusal(engine, spec=spec(file), settings={"adopt": ["helper"]})
    assert "its draft" in message
    engine.up(spec=spec(file), settings={"adopt": entries})
    assert responses(emulator) == [file] * 3


@pytest.mark.parametrize("account", ["plain", "describes the default", "shows specs"])
def test_a_published_agent_that_equals_its_file_is_taken_over_with_no_version(emulator, account):
    emulator.script, engine = script_of(account), Engine(emulator, direct=True)
    create_by_hand(emulator, "zero")
    edit_live(emulator, "one")
    emulator.publish(NAME)
    engine.up(spec=spec("one"), settings={"adopt": ["helper"]})
    assert (notes(emulator), engine.refresh()) == (["zero", "one"], {})


@pytest.mark.parametrize("account", ["plain", "describes the default", "shows specs", "no downloads"])
@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("releases", [["one"], ["zero", "one"]])
def test_a_create_over_our_own_agent_does_not_overwrite_an_edit(emulator, account, releases, published):
    emulator.script, engine = script_of(account), Engine(emulator, direct=True)
    for response in releases:
        engine.up(spec=spec(response))
    engine.up(spec=spec("one"), recreate=True)
    edit_live(emulator, "theirs")
    if published:
        emulator.publish(NAME)

    message, entries = refusal(engine, spec=spec("one"), recreate=True)
    assert ("cannot be read" if published and account == "no downloads" else "- theirs\n    + one") in message
    engine.up(spec=spec("one"), recreate=True, settings={"adopt": entries})
    assert responses(emulator) == ["one"] * 3


@pytest.mark.parametrize("statement", ["DROP VERSION VERSION$1", "MODIFY VERSION VERSION$1 SET COMMENT = 'tidied'"])
def test_without_its_mark_an_agent_is_ours_if_a_later_version_says_so(engine, emulator, statement):
    for response in ("one", "two"):
        engine.up(spec=spec(response), grants={"usage": "analyst"})
    emulator.sql(f"ALTER AGENT {NAME} {statement}")

    assert "another stack, cortex-agents/dev" in refusal(Engine(emulator), spec=spec("two"))[0]
    engine.destroy(engine.outputs)
    assert "was lost" in engine.messages[-1] and emulator.agent(NAME)
    assert engine.refresh()["status"] == "its mark was lost"

    engine.up(spec=spec("three"))
    assert (responses(emulator), emulator.agent(NAME).grants, engine.refresh()) == (["three"] * 3, [], {})
    engine.destroy()
    assert emulator.agent(NAME) is None


@pytest.mark.parametrize(
    "lookalike", ["[pulumi-cortex-agents:9 stack=abc]", "[pulumi-cortex-agents:2 stack=abc tokens=x.y]"]
)
def test_a_comment_that_looks_like_a_mark_is_only_text(engine, emulator, lookalike):
    for response, comment in (("one", f"See {lookalike}"), ("two", f"{lookalike} again"), ("two", "")):
        engine.up(spec=spec(response), comment=comment)
        assert (emulator.agent(NAME).comment, engine.refresh()) == (comment, {})


def test_another_stack_needs_from_and_then_the_first_can_neither_change_nor_drop(engine, emulator):
    engine.up(spec=spec())
    clone = Engine(emulator)
    _, entries = refusal(clone, spec=spec(), settings={"adopt": [{"name": "helper", "overwrite": True}]})
    assert entries == [{"name": NAME, "from": engine.stack_id}]

    clone.up(spec=spec(), settings={"adopt": entries})
    assert len(emulator.agent(NAME).versions) == 1
    assert clone.stack_id in engine.refresh()["status"]
    assert "belongs to another stack" in refusal(engine, spec=spec("two"))[0]
    engine.destroy()
    assert "left in place" in engine.messages[-1]
    assert response_of(emulator) == "one"


def test_losing_its_mark_does_not_give_an_agent_back_to_its_former_stack(engine, emulator):
    for response in ("one", "two"):
        engine.up(spec=spec(response))
    heir = Engine(emulator)
    heir.up(spec=spec("two"), settings={"adopt": [{"name": "helper", "from": engine.stack_id}]})
    emulator.sql(f"ALTER AGENT {NAME} DROP VERSION VERSION$1")
    assert "belongs to another stack" in refusal(engine, spec=spec("three"))[0]
    heir.up(spec=spec("four"))
    assert response_of(emulator) == "four"


def test_a_standing_overwrite_does_not_cover_later_edits(engine, emulator):
    engine.settings["adopt"] = [{"name": "helper", "overwrite": True}]
    engine.up(spec=spec())
    create_by_hand(emulator, "theirs")
    with pytest.raises(AgentError, match="--refresh"):
        engine.up(spec=spec("two"))


def test_an_agent_that_appears_during_the_gate_is_not_replaced(engine, emulator):
    emulator.after_statement = lambda sql: "DATA_AGENT_RUN" in sql and create_by_hand(emulator, "theirs")
    refusal(engine, spec=spec(), smoke=[CASE])
    assert response_of(emulator) == "theirs"


def test_an_agent_that_the_role_cannot_see_is_not_replaced(engine, emulator):
    emulator.sql(f"CREATE AGENT {NAME} FROM SPECIFICATION $${{}}$$", role="FINANCE")
    with pytest.raises(AgentError, match="another role owns an agent of this name"):
        engine.up(spec=spec())
    assert emulator.agent(NAME).owner == "FINANCE"


@pytest.mark.parametrize("resource", ["urn:helper", "urn:renamed"])
def test_deleting_the_resource_that_was_superseded_keeps_the_agent(engine, emulator, resource):
    engine.up(spec=spec())
    superseded, engine.resource = engine.outputs, resource
    engine.up(spec=spec(), recreate=True)
    engine.destroy(superseded)
    assert len(emulator.agent(NAME).versions) == 1
    assert engine.refresh() == {}

    engine.destroy()
    assert emulator.agent(NAME) is None
    emulator.sql(engine.messages[-1].partition("back: ")[2])
    assert response_of(emulator) == "one"


def test_a_resource_whose_urn_changed_in_place_still_drops_its_agent(engine, emulator):
    engine.up(spec=spec())
    engine.resource = "urn:aliased"
    engine.up(spec=spec())
    engine.destroy()
    assert emulator.agent(NAME) is None
