import hashlib
import json
import time

import pytest
import snowflake.connector
import yaml

from agent_provider.emulator import Emulator, Latency, Reply
from agent_provider.emulator.lexer import Refusal

V = "D.S.V"
BODY = """
  TABLES (o AS raw.s.orders PRIMARY KEY (id, day) COMMENT = 'Orders', raw.s.people, q AS (SELECT a, b FROM t))
  RELATIONSHIPS (buyer AS o (who) REFERENCES people)
  FACTS (PRIVATE o.net AS amount - 10)
  DIMENSIONS (people.name AS name WITH SYNONYMS ('who', 'buyer'))
  METRICS (o.total AS SUM(o.net) COMMENT = 'In USD', twice AS o.total * 2)
  COMMENT = 'Sales' MAX_STALENESS = 60 EXECUTE AS OWNER
  AI_SQL_GENERATION 'Round' AI_QUESTION_CATEGORIZATION 'Refuse'
  AI_VERIFIED_QUERIES (best AS (QUESTION 'Who?' SQL 'SELECT 1'))
  WITH EXTENSION (CA = '{}')"""
YAML = """name: v
tables:
  - {name: o, synonyms: [no, 010], base_table: {database: raw, schema: s, table: orders}}
description: Sales
"""


def create(emulator, head="", body=BODY, name=V, **options):
    emulator.sql(f"CREATE {head} SEMANTIC VIEW {name}{body}", **options)


def from_yaml(emulator, text=YAML, flags=""):
    emulator.sql(f"CALL SYSTEM$CREATE_SEMANTIC_VIEW_FROM_YAML('d.s', $${text}$${flags})")


def read(emulator, name=V, verb="SELECT", **options):
    ((text,),) = (
        row.values() for row in emulator.sql(f"{verb} SYSTEM$READ_YAML_FROM_SEMANTIC_VIEW('{name}')", **options)
    )
    return yaml.load(text, yaml.BaseLoader)


def shown(emulator, like="", **options):
    return [row["name"] for row in emulator.sql(f"SHOW SEMANTIC VIEWS {like} IN SCHEMA D.S", **options)]


def held(emulator, role):
    return [(row["privilege"], row["name"]) for row in emulator.sql(f"SHOW GRANTS TO ROLE {role}")]


def refusal(action, *arguments, **options):
    with pytest.raises(Refusal) as caught:
        action(*arguments, **options)
    return caught.value.code


def ask(emulator, role="SYSADMIN"):
    tools = [{"tool_spec": {"type": "cortex_analyst_text_to_sql", "name": "T"}}]
    spec = json.dumps({"tools": tools, "tool_resources": {"T": {"semantic_view": "d.s.v"}}})
    emulator.sql(f"CREATE OR REPLACE AGENT D.S.{role} FROM SPECIFICATION $${spec}$$", role)
    body = json.dumps({"messages": [{"content": [{"text": "Hello"}]}]})
    return emulator.sql(f"SELECT SNOWFLAKE.CORTEX.DATA_AGENT_RUN('D.S.{role}', '{body}')", role)[0]["DATA_AGENT_RUN"]


def test_a_view_is_kept_as_sent_and_read_back_as_a_model(tmp_path):
    with Emulator(file=tmp_path / "account.db") as emulator:
        create(emulator)
    with Emulator(file=tmp_path / "account.db") as emulator:
        assert (emulator.view(V).definition, emulator.views()) == (BODY, [("D", "S", "V")])
        model = read(emulator, 'd."S".v')
        described = [row["property_value"] for row in emulator.sql(f"DESCRIBE SEMANTIC VIEW {V}")]
    orders, _, query = model["tables"]
    assert orders["base_table"] == {"database": "RAW", "schema": "S", "table": "ORDERS"}
    assert orders["metrics"] == [{"name": "TOTAL", "expr": "SUM(O.NET)", "description": "In USD"}]
    assert query["base_table"] == {"definition": "SELECT A,B FROM T"}
    assert (model["name"], model["description"], model["metrics"][0]["name"]) == ("V", "Sales", "TWICE")
    assert described[1:7] == ["RAW", "S", "ORDERS", "RAW", "S", "PEOPLE"]


def test_what_is_read_ignores_spelling_and_nothing_else(emulator):
    create(emulator)
    model = read(emulator)
    create(emulator, body=BODY.replace("SUM(o.net)", "sum ( O.Net // it's net\n /* ) */ )"), name="D.S.W")
    assert read(emulator, "D.S.W") == model | {"name": "W"}
    edits = {"id,": "", "Orders": "orders", "PRIVATE": "", "10": "1", "(who)": "(id)", "a, b": "a", "'who'": "'Who'"}
    edits |= {"* 2": "* 3", "60": "61", "OWNER": "CALLER", "Round": "", "Refuse": "", "Who?": "", "{}": "{ }"}
    for old, new in edits.items():
        create(emulator, "OR ALTER", BODY.replace(old, new))
        assert read(emulator) != model, old


@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("", "FACTS (t.a AS a)"),
        ("", "TABLES ()"),
        ("", "TABLES (d.s.t) METRICS (t.m AS 1) FACTS (t.a AS a)"),
        ("", "TABLES (d.s.t) METRICS (t.m AS SUM(a)"),
        ("", "TABLES (d.s.t) METRICS (t.m AS SUM(a]))"),
        ("", "TABLES (d.s.t) METRICS (t.m AS 'a)"),
        ("", "TABLES (d.s.t) MEASURES (t.m AS 1)"),
        ("", "TABLES (d.s.t) COPY GRANTS COMMENT = ''"),
        ("OR ALTER", "TABLES (d.s.t) COPY GRANTS"),
        ("OR ALTER", "TABLES (d.s.t) WITH TAG (g.t.a = '')"),
    ],
)
def test_syntax_errors(emulator, head, body):
    assert (refusal(create, emulator, head, f" {body}"), emulator.views()) == (1003, [])


@pytest.mark.parametrize(
    ("head", "tail", "grantee", "same"),
    [("OR ALTER", "", "R", True), ("OR REPLACE", " COPY GRANTS", "R", False), ("OR REPLACE", "", "FUTURE", False)],
)
def test_what_a_rewrite_keeps(emulator, head, tail, grantee, same):
    create(emulator, body=BODY + " TAG (G.T.A = '1')", role="MAKER")
    emulator.sql(f"ALTER SEMANTIC VIEW {V} SET TAG G.T.B = '2'", "MAKER")
    emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {V} TO ROLE R", "MAKER")
    emulator.sql("GRANT ROLE MAKER TO ROLE SYSADMIN")
    emulator.script.future_grants = {"D.S": ["FUTURE"]}
    before = emulator.view(V)
    create(emulator, head, BODY + tail)
    view = emulator.view(V)
    assert view.grants == [["SELECT", "ROLE", grantee]]
    assert [view.owner == "MAKER", len(view.tags) == 2, view.created_on == before.created_on] == [same] * 3


def test_only_the_owner_changes_a_view_and_only_grantees_see_it(emulator):
    create(emulator)
    assert (refusal(create, emulator), refusal(read, emulator, role="R"), shown(emulator, role="R")) == (2002, 2003, [])
    emulator.sql(f"GRANT SELECT, REFERENCES ON SEMANTIC VIEW {V} TO ROLE R")
    emulator.sql(f"REVOKE SELECT ON SEMANTIC VIEW {V} FROM ROLE R")
    assert (held(emulator, "R"), shown(emulator, role="R")) == ([("REFERENCES", V)], ["V"])
    rows = emulator.sql(f"SHOW GRANTS ON SEMANTIC VIEW {V}", "R")
    assert [(row["privilege"], row["grantee_name"]) for row in rows] == [("OWNERSHIP", "SYSADMIN"), ("REFERENCES", "R")]
    grant = f"GRANT SELECT ON SEMANTIC VIEW {V} TO ROLE R"
    for statement in (f"CREATE OR ALTER SEMANTIC VIEW {V}{BODY}", f"DROP SEMANTIC VIEW IF EXISTS {V}", grant):
        assert refusal(emulator.sql, statement, "R") == 3001
    emulator.script.managed_schemas, emulator.script.read_only = ["D.S"], ["R"]
    assert refusal(emulator.sql, grant) == refusal(create, emulator, name="D.S.W", role="R") == 3001


def test_a_dropped_view_is_gone_with_its_grants(emulator):
    create(emulator)
    emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {V} TO ROLE R")
    emulator.sql(f"DROP SEMANTIC VIEW {V}")
    emulator.sql(f"DROP SEMANTIC VIEW IF EXISTS {V}")
    assert (emulator.views(), shown(emulator, "LIKE 'v'"), held(emulator, "R")) == ([], [], [])
    assert {refusal(emulator.sql, f"{verb} SEMANTIC VIEW {V}") for verb in ("DROP", "DESCRIBE")} == {2003}
    assert "TOOL_NOT_ACCESSIBLE" in ask(emulator)


def test_a_short_table_name_needs_a_current_schema_and_a_write_takes_its_own_time(emulator):
    assert refusal(create, emulator, body=" TABLES (t)") == 90105
    emulator.script.objects, emulator.script.latency = ["D.S.T"], Latency(view=0.2)
    assert refusal(create, emulator, body=" TABLES (d.s.u)") == 2003
    with snowflake.connector.connect(**emulator.connection, password="any", database="d", schema="s") as connection:
        start = time.monotonic()
        connection.cursor().execute("create semantic view v tables (t)")
        assert time.monotonic() - start >= 0.2
    assert read(emulator)["tables"][0]["base_table"] == {"database": "D", "schema": "S", "table": "T"}
    emulator.script.missing = [V]
    assert refusal(read, emulator) == 2003


def test_yaml_is_verified_replaced_or_altered(emulator):
    from_yaml(emulator, flags=", TRUE")
    assert emulator.views() == []
    from_yaml(emulator)
    emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {V} TO ROLE R")
    first = emulator.view(V)
    from_yaml(emulator, flags=", FALSE, TRUE")
    assert (emulator.view(V), first.definition) == (first, YAML)
    from_yaml(emulator)
    assert emulator.view(V).grants == first.grants and emulator.view(V).created_on != first.created_on
    model = read(emulator)
    assert (list(model), model["tables"][0]["synonyms"]) == (["description", "name", "tables"], ["no", "010"])
    emulator.script.missing = ["RAW.S.ORDERS"]
    assert refusal(from_yaml, emulator) == 2003


@pytest.mark.parametrize(
    "text", ["[", "", "name: v", "name: v\ntables: []", YAML[8:], YAML.replace(": v", ": a b"), YAML + "grants: {}"]
)
def test_bad_yaml(emulator, text):
    assert refusal(from_yaml, emulator, text) == 392400


def test_an_unstored_view_is_read_only_if_the_script_names_it(emulator):
    assert (shown(emulator, "LIKE 'V'"), shown(emulator, "LIKE 'V%'"), refusal(read, emulator)) == (["V"], [], 2003)
    emulator.script.semantic_views = {V: {"tables": ["RAW.S.T"]}}
    before = read(emulator)
    emulator.script.semantic_views[V].definition = "Rebuilt"
    assert read(emulator) != before


def test_readings(emulator):
    create(emulator)
    before, readings = read(emulator), emulator.script.readings
    assert refusal(read, emulator, verb="CALL") == 2140
    readings.reads_yaml_by, readings.yaml_edition, readings.alter_takes_extension = "call", 2, False
    assert refusal(read, emulator) == 2140
    assert read(emulator, verb="CALL") != before
    with pytest.raises(Refusal, match="EXTENSION"):
        create(emulator, "OR ALTER")


def test_a_run_needs_select_and_its_reply_can_depend_on_the_view(emulator):
    emulator.script.replies = [Reply(view=r"amount - 10", text="Net")]
    create(emulator)
    assert "] Net" in ask(emulator)
    create(emulator, "OR ALTER", BODY.replace("- 10", ""))
    assert "] Net" not in ask(emulator)
    for privilege, reachable in (("REFERENCES", False), ("SELECT", True)):
        emulator.sql(f"GRANT {privilege} ON SEMANTIC VIEW {V} TO ROLE R")
        assert ("TOOL_NOT_ACCESSIBLE" not in ask(emulator, "R")) == reachable


def test_list_gives_the_staged_files_under_a_prefix(emulator):
    emulator.script.staged_files = {"D.S.F/skill/a.md": "é", "D.S.F/skill/b.py": "", "D.S.F/other": ""}
    rows = emulator.sql("LIST '@d.s.f/skill'")
    assert [(row["name"], row["size"]) for row in rows] == [("f/skill/a.md", 2), ("f/skill/b.py", 0)]
    assert rows[0]["md5"] == hashlib.md5("é".encode()).hexdigest()
    assert [list(row) for row in emulator.sql("LIST '@d.s.f/new'")] == [["name", "size", "md5", "last_modified"]]


def test_variables_come_before_the_facts(emulator):
    head, variables = "CREATE SEMANTIC VIEW DB.S.V TABLES (t AS DB.S.T)", "VARIABLES (rate NUMBER DEFAULT 2)"
    with pytest.raises(Refusal, match="syntax error"):
        emulator.sql(f"{head} FACTS (t.a AS b * rate) {variables}")
    emulator.sql(f"{head} {variables} FACTS (t.a AS b * rate)")
    assert emulator.view("DB.S.V").model["variables"] == [{"name": "RATE NUMBER DEFAULT 2"}]
