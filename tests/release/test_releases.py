import pytest

from agent_provider.emulator import Readings
from agent_provider.errors import AgentError
from support.samples import CASE, EVERY_WAY_TO_SERVE, NAME, edit_live, label, response_of, runs, spec, writes


def versions(emulator):
    return len(emulator.agent(NAME).versions)


def test_create_leaves_the_users_comment_and_a_mark_that_users_never_see(engine, emulator):
    engine.up(spec=spec(), comment="Mine", profile={"display_name": "Helper"}, secure=True)

    agent = emulator.agent(NAME)
    assert writes(emulator.statements)[0].startswith('CREATE OR REPLACE SECURE AGENT "DB"."S"."HELPER"')
    assert (agent.comment, agent.profile, agent.secure) == ("Mine", '{"display_name":"Helper"}', True)
    assert engine.stack_id in agent.versions[0].comment
    assert emulator.logins[0].parameters["QUERY_TAG"] == "pulumi-cortex-agents"


@pytest.mark.parametrize("readings", EVERY_WAY_TO_SERVE, ids=label)
def test_users_get_each_release_whatever_people_did_in_between(engine, emulator, readings):
    emulator.script.readings = readings
    engine.up(spec=spec("one"))
    engine.up(spec=spec("two"))
    assert (response_of(emulator), versions(emulator)) == ("two", 2)

    edit_live(emulator, "theirs")
    emulator.publish(NAME)
    assert "VERSION$3 was published" in engine.refresh()["status"]
    engine.up(spec=spec("two"))
    assert (response_of(emulator), versions(emulator)) == ("two", 4)

    emulator.sql(f"ALTER AGENT {NAME} SET DEFAULT_VERSION = 'VERSION$1'")
    assert "pinned to VERSION$1" in engine.refresh()["status"]
    engine.up(spec=spec("two"))
    assert (response_of(emulator), versions(emulator)) == ("two", 4)

    emulator.sql(f"ALTER AGENT {NAME} SET DEFAULT_VERSION = 'VERSION$4'")
    engine.up(spec=spec("three"))
    assert (response_of(emulator), engine.outputs["version"]) == ("three", "VERSION$5")
    assert emulator.agent(NAME).live is not None
    assert engine.refresh() == {}


@pytest.mark.parametrize("strategy", ["alter", "replace"])
@pytest.mark.parametrize(
    "change",
    [
        {"comment": "New"},
        {"profile": {"color": "red"}},
        {"secure": True},
        {"grants": {"usage": ["analyst"]}},
        {"intelligence": True},
        {"alias": "production"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_anything_but_the_spec_makes_no_version_and_no_run(engine, emulator, change, strategy):
    engine.settings["updateStrategy"] = strategy
    emulator.script.readings = Readings(respells_specs=True)
    engine.up(spec=spec(), smoke=[CASE])
    created = emulator.agent(NAME).created_on

    for file in (change, {}):
        engine.up(spec=spec(), smoke=[CASE], **file)
        assert writes(emulator.statements)
        assert not runs(emulator.statements)
        assert (versions(emulator), emulator.agent(NAME).created_on) == (1, created)
        assert engine.refresh() == {}


def test_a_removed_comment_and_profile_are_cleared(engine, emulator):
    engine.up(spec=spec(), comment="Mine", profile={"color": "red"})
    engine.up(spec=spec())
    assert (emulator.agent(NAME).comment, emulator.agent(NAME).profile) == ("", "{}")
    assert engine.refresh() == {}


@pytest.mark.parametrize("strategy", ["alter", "replace"])
def test_a_grant_made_by_hand_survives_a_release(engine, emulator, strategy):
    engine.settings["updateStrategy"] = strategy
    engine.up(spec=spec("one"))
    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE FINANCE")
    engine.up(spec=spec("two"))

    assert emulator.agent(NAME).grants == [["USAGE", "ROLE", "FINANCE"]]
    assert (response_of(emulator), versions(emulator)) == ("two", 1 if strategy == "replace" else 2)


@pytest.mark.parametrize(
    "history",
    [
        f"ALTER AGENT {NAME} COMMIT",
        f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET ALIAS = canary",
        f"ALTER SNOWFLAKE INTELLIGENCE SNOWFLAKE_INTELLIGENCE_OBJECT_DEFAULT ADD AGENT {NAME}",
    ],
)
def test_replace_alters_an_agent_that_has_something_to_lose(engine, emulator, history):
    engine.settings["updateStrategy"] = "replace"
    engine.up(spec=spec("one"))
    created = emulator.agent(NAME).created_on
    emulator.sql(history)
    engine.up(spec=spec("two"), refresh=True)
    assert (response_of(emulator), emulator.agent(NAME).created_on) == ("two", created)


def test_a_new_revision_releases_and_tests_the_same_spec(engine, emulator):
    engine.up(spec=spec(), smoke=[CASE])
    engine.up(spec=spec(), smoke=[CASE], revision="view rebuilt")
    assert (versions(emulator), len(runs(emulator.statements))) == (2, 2)


def test_respelling_a_name_changes_nothing(engine, emulator):
    engine.up(spec=spec(), name="helper")
    engine.up(spec=spec(), name="HELPER")
    engine.up(spec=spec(), name='"HELPER"')
    assert emulator.statements == []


def test_only_the_exact_name_counts(engine, emulator):
    emulator.sql("CREATE SECURE AGENT DB.S.HRXBOT FROM SPECIFICATION $${}$$")
    engine.up(spec=spec(), name="hr_bot")
    assert engine.refresh() == {}
    engine.destroy()
    assert emulator.agent("DB.S.HRXBOT") and not emulator.agent("DB.S.HR_BOT")


def test_an_account_that_keeps_dollar_escapes_gets_nothing(engine, emulator):
    emulator.script.readings = Readings(decodes_dollar_escapes=False)
    engine.up(spec=spec("one $ at a time$"))
    with pytest.raises(AgentError, match=r"does not store `\$\$`"):
        engine.up(spec=spec("costs $$"))
    assert (response_of(emulator), writes(emulator.statements)) == ("one $ at a time$", [])


def test_a_key_that_snowflake_refuses_says_what_to_do(engine):
    with pytest.raises(AgentError, match=r"(?s)unrecognized field novelty.*cortex-agents check"):
        engine.up(spec=spec(novelty=1))
