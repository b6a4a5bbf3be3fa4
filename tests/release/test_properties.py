"""Every field of a definition is a row of one table, and so is stored, planned, refreshed and reviewed."""

from dataclasses import fields

import pytest

from agent_provider.definition.agent import Definition
from agent_provider.definition.properties import PROPERTIES, VIEWS
from agent_provider.emulator import Fault
from agent_provider.errors import AgentError
from agent_provider.resources import state
from agent_provider.snowflake.properties import STORED
from support.engine import Engine
from support.samples import CASE, NAME, create_by_hand, runs, spec, what_users_have, writes

# For each row: a value, a word by which a review shows it, and how a person takes it away in Snowflake.
SAMPLES = {
    "comment": ("Mine", "Mine", f"ALTER AGENT {NAME} SET COMMENT = ''"),
    "profile": ({"color": "teal"}, "teal", f"ALTER AGENT {NAME} SET PROFILE = '{{}}'"),
    "secure": (True, "true", f"ALTER AGENT {NAME} SET SECURE = FALSE"),
    "alias": ("stable", "STABLE", f"ALTER AGENT {NAME} MODIFY VERSION STABLE UNSET ALIAS"),
    "tags": ({"gov.tags.team": "finance"}, "finance", f"ALTER AGENT {NAME} UNSET TAG GOV.TAGS.TEAM"),
    "grants": ({"usage": ["analyst"]}, "ANALYST", f"REVOKE USAGE ON AGENT {NAME} FROM ROLE ANALYST"),
    "intelligence": (
        True,
        "true",
        f"ALTER SNOWFLAKE INTELLIGENCE SNOWFLAKE_INTELLIGENCE_OBJECT_DEFAULT DROP AGENT {NAME}",
    ),
    "revision": ("rebuilt", "rebuilt", None),
    "smoke": ([{"name": "z", "ask": "Zebra?"}, CASE], "Zebra?", None),
    "evals": ({"cases": [{"ask": "Zebra?", "expect": {"contains": "instructions"}}], "pass_rate": 0.5}, "Zebra?", None),
}
TEAM = ["GOV", "TAGS", "TEAM"]


@pytest.fixture
def engine(emulator):
    return Engine(emulator, direct=True)


def test_every_field_of_a_definition_is_in_the_table():
    assert {field.name for field in fields(Definition)} == {"name", "spec", *(row.field for row in PROPERTIES)}


@pytest.mark.parametrize("row", [row for row in PROPERTIES if row is not VIEWS], ids=lambda row: row.key)
def test_a_property_survives_state_is_planned_drifts_and_shows_in_a_review(engine, emulator, workspace, row):
    value, word, edit = SAMPLES[row.key]
    file = {"spec": spec(), row.key: value}
    engine.up(spec=spec())
    engine.up(**file)
    (loaded,) = engine.load({"helper": file}).agents.values()
    assert state.load(engine.outputs)[0].definition == loaded.definition

    if row.key in STORED:
        assert engine.refresh() == {}
        emulator.sql(edit)
        assert engine.refresh() == {row.key: None}
        engine.up(**file)
        assert (len(writes(emulator.statements)), runs(emulator.statements), engine.refresh()) == (1, [], {})
        assert len(emulator.agent(NAME).versions) == 1

    workspace.agent(spec=spec())
    workspace.commit()
    workspace.agent(**file)
    assert word in workspace.cli("review", "--base", "HEAD").stdout


def test_only_a_tag_that_a_file_declared_is_removed(engine, emulator):
    emulator.script.inherited_tags = {"DB.S": {"GOV.TAGS.TEAM": "inherited"}}
    engine.up(spec=spec(), tags={"gov.tags.team": "it's finance", "cost": 12})
    emulator.sql(f"ALTER AGENT {NAME} SET TAG GOV.TAGS.OWNER = 'theirs', GOV.TAGS.TEAM = 'sales'")
    assert engine.refresh()["tags"] == {"GOV.TAGS.TEAM": "sales", "DB.S.COST": '"12"'}
    engine.up(spec=spec())
    assert emulator.agent(NAME).tags == [["GOV", "TAGS", "OWNER", "theirs"]]


@pytest.mark.parametrize("by_hand", [False, True])
def test_tags_outlast_a_replace(engine, emulator, by_hand):
    engine.settings["updateStrategy"] = "replace"
    file = {} if by_hand else {"tags": {"gov.tags.team": "finance"}}
    engine.up(spec=spec("one"), **file)
    emulator.sql(f"ALTER AGENT {NAME} SET TAG GOV.TAGS.TEAM = 'finance'")
    engine.up(spec=spec("two"), **file)
    assert emulator.agent(NAME).tags == [[*TEAM, "finance"]]
    assert any(each.startswith("CREATE OR REPLACE") for each in emulator.statements) != by_hand


def test_a_stack_with_no_tags_asks_for_them_only_before_a_replace(engine, emulator):
    def asked():
        return "TAG" in "".join(emulator.statements)

    engine.up(spec=spec("one"), settings={"updateStrategy": "replace"})
    assert not asked()
    engine.up(spec=spec("two"), settings={"updateStrategy": "replace"})
    assert asked()
    engine.up(spec=spec("three"), refresh=True)
    assert not asked()


def test_a_tag_that_cannot_be_set_undoes_the_release(engine, emulator):
    engine.up(spec=spec(), tags={"gov.tags.team": "finance"})
    emulator.script.missing = ["GOV.TAGS.TYPO"]
    with pytest.raises(AgentError, match=r"(?s)GRANT APPLY ON TAG GOV.TAGS.TYPO.*users have what they had"):
        engine.up(spec=spec(), tags={"gov.tags.typo": "finance"})
    assert emulator.agent(NAME).tags == [[*TEAM, "finance"]]


@pytest.mark.parametrize(
    ("tags", "problem"),
    [
        ({}, "policy requires the tag GOV.TAGS.TEAM"),
        ({"gov.tags.team": ""}, "policy requires the tag GOV.TAGS.TEAM"),
        ({"gov.tags.team": "x" * 257}, "at most 256 characters"),
        ({"gov.tags.team": "x", "GOV.TAGS.TEAM": "y"}, "name the same tag"),
        ({"gov.tags.team": "x", "cost centre": "y"}, "'cost centre' is not a Snowflake name"),
    ],
)
def test_check_refuses_missing_and_malformed_tags(workspace, tags, problem):
    workspace.stack(policy={"requiredTags": "gov.tags.team"})
    workspace.agent(spec=spec(), tags=tags)
    assert problem in workspace.cli("check", code=1).stdout


@pytest.mark.parametrize("source", ["DB.S", "agents.sql"])
def test_tags_are_imported(workspace, emulator, source):
    tagging = f"ALTER AGENT {NAME} SET TAG GOV.TAGS.TEAM = 'finance', DB.S.COST = '12', DB.S.OLD = 'x'"
    statements = [
        f"CREATE AGENT {NAME} FROM SPECIFICATION $$instructions: {{}}$$",
        tagging,
        f"ALTER AGENT {NAME} UNSET TAG DB.S.OLD",
    ]
    workspace.write("agents.sql", ";\n".join(statements))
    create_by_hand(emulator)
    for statement in statements[1:]:
        emulator.sql(statement)
    workspace.cli("import", "--stack", "dev", source)
    assert "tags:\n  GOV.TAGS.TEAM: finance\n  S.COST: '12'\n" in workspace.read("stacks/agents/helper.yaml")


def test_an_alias_is_unset_only_when_snowflake_says_that_it_is_taken(engine, emulator):
    engine.up(spec=spec("one"), alias="production")
    emulator.script.faults = [Fault(kind="error", statement="SET ALIAS =", times=None)]
    with pytest.raises(AgentError, match="internal error"):
        engine.up(spec=spec("two"), alias="production")
    assert "UNSET" not in "".join(emulator.statements)
    assert what_users_have(emulator)["aliases"] == {"PRODUCTION": "one"}


def test_100_grants_fit_the_comment_that_doctor_proved_and_can_be_taken_away(engine, emulator):
    roles = [f"role_{number}" for number in range(100)]
    for response in ("one", "two"):
        engine.up(spec=spec(response), grants={"usage": roles}, alias="production")
        assert len(emulator.agent(NAME).versions[0].comment.encode()) <= 1000
    assert engine.refresh() == {}
    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE THEIRS")
    engine.up(spec=spec("two"), grants={"usage": roles[:1]})
    assert sorted(role for *_, role in emulator.agent(NAME).grants) == ["ROLE_0", "THEIRS"]
