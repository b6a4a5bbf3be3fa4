import pytest

from agent_provider.emulator.lexer import Refusal

CREATE = "CREATE OR REPLACE AGENT DB.S.A FROM SPECIFICATION $${}$$"


def tags(emulator):
    table = "TABLE(\"DB\".INFORMATION_SCHEMA.TAG_REFERENCES('DB.S.\"A\"', 'CORTEX AGENT'))"
    rows = emulator.sql(f"SELECT TAG_NAME, TAG_VALUE, APPLY_METHOD FROM {table}")
    return {row["TAG_NAME"]: (row["TAG_VALUE"], row["APPLY_METHOD"]) for row in rows}


def test_a_tag_on_the_agent_hides_an_inherited_one_until_it_is_unset(emulator):
    emulator.script.inherited_tags = {"DB.S": {"G.T.TEAM": "platform"}}
    emulator.sql(CREATE)
    emulator.sql("ALTER AGENT DB.S.A SET TAG G.T.TEAM = 'sales', G.T.COST = '7'")
    assert tags(emulator) == {"TEAM": ("sales", "MANUAL"), "COST": ("7", "MANUAL")}
    emulator.sql("ALTER AGENT DB.S.A UNSET TAG G.T.TEAM, G.T.COST")
    assert tags(emulator) == {"TEAM": ("platform", "INHERITED")}


@pytest.mark.parametrize("survive", [False, True])
def test_a_replace_loses_tags_unless_the_reading_keeps_them(emulator, survive):
    emulator.script.readings.tags_survive_replace = survive
    emulator.sql(CREATE)
    emulator.sql("ALTER AGENT DB.S.A SET TAG G.T.TEAM = 'sales'")
    emulator.sql(CREATE)
    assert bool(tags(emulator)) == survive


@pytest.mark.parametrize(
    ("clause", "reason"),
    [("G.T.GONE = 'x'", "does not exist"), ("G.T.TEAM = 'x'", "not allowed"), (f"G.T.B = '{'x' * 257}'", "longer")],
)
def test_a_statement_with_one_bad_tag_sets_none(emulator, clause, reason):
    emulator.script.missing = ["G.T.GONE"]
    emulator.script.tag_values = {"G.T.TEAM": ["sales"]}
    emulator.sql(CREATE)
    with pytest.raises(Refusal, match=reason):
        emulator.sql(f"ALTER AGENT DB.S.A SET TAG G.T.A = 'fine', {clause}")
    assert tags(emulator) == {}
