"""View files: what is sent of them, and the mistakes that `check` finds."""

import json

import pytest
import yaml
from hypothesis import given, settings

from agent_provider.definition.names import Name
from agent_provider.loading.project import Project
from agent_provider.resources import view_state
from agent_provider.snowflake.views import write_statement
from support.memory import Memory
from support.samples import texts
from support.views import VIEW, ddl, reader, yaml_of

CLAUSES = "TABLES (orders AS DB.DATA.ORDERS)\n  METRICS (orders.margin AS AVG(margin))"
TABLES = "tables:\n  - name: t\n    base_table: {database: DB, schema: DATA, table: ORDERS}\n"


def load(files, agent=None, **chosen):
    config = {f"cortex-agents:{key}": value for key, value in ({"database": "DB", "schema": "S"} | chosen).items()}
    project = {f"stacks/views/{name}": text for name, text in files.items()} | {
        "Pulumi.yaml": "{name: p, stackConfigDir: stacks}",
        "stacks/Pulumi.dev.yaml": json.dumps({"config": config}),
        "stacks/agents/helper.json": json.dumps(agent or reader()),
    }
    return Project(Memory(project)).load("dev")


def view_of(name, text, **chosen):
    stack = load({name: text}, **chosen)
    assert list(stack.problems) == []
    (loaded,) = stack.views.values()
    return loaded.view


@pytest.mark.parametrize(
    "text",
    [
        f"CREATE SEMANTIC VIEW {VIEW} {CLAUSES}",
        f"\ufeff-- Revenue; it's ours\r\ncreate or alter semantic view db.data.revenue\r\n{CLAUSES};;\r\n// The end",
        f'CREATE SEMANTIC VIEW IF NOT EXISTS "DB"."DATA"."REVENUE" /* it\'s */ {CLAUSES} copy grants;',
        f"USE DATABASE db; USE SCHEMA data;\nCREATE OR REPLACE SEMANTIC VIEW revenue COPY GRANTS\n  {CLAUSES}",
        f"USE SCHEMA ${{var.database}}.DATA; CREATE OR REPLACE SEMANTIC VIEW data.revenue {CLAUSES}",
        f"-- ${{var.unset}} {{{{ x }}}}\nCREATE OR REPLACE SEMANTIC VIEW ${{var.database}}.DATA.REVENUE {CLAUSES}",
    ],
)
def test_every_form_of_the_head_gives_one_statement(text):
    statement = write_statement(view_of("v.SQL", text))
    assert statement == f'CREATE OR ALTER SEMANTIC VIEW "DB"."DATA"."REVENUE"\n  {CLAUSES}'


def test_the_clauses_are_sent_as_they_stand():
    clauses = (
        "TABLES (\n\ttag AS tags, -- COPY GRANTS;\n o AS orders)\nRELATIONSHIPS (o(t) REFERENCES tag (id))\n"
        "FACTS (o.a AS $1 || v:a.b.c || '{{ x }}')\nCOMMENT = 'COPY GRANTS; TAG (a = ''b'') \\' é'\n"
        'WITH EXTENSION (CA = $${"it\'s": [{"a": {}}]}$$)'
    )
    view = view_of("v.sql", f"CREATE OR REPLACE SEMANTIC VIEW v\n{clauses}\nCOPY GRANTS;")
    assert (str(view.name), view.source) == ("DB.S.V", clauses)


def test_grants_are_read_from_both_forms():
    statements = (
        "GRANT SELECT, REFERENCES ON SEMANTIC VIEW revenue TO ROLE a;"
        "grant select on semantic view DB.DATA.REVENUE to b;"
        "GRANT SELECT ON SEMANTIC VIEW data.revenue TO DATABASE ROLE c"
    )
    keys = "grants:\n  select: [a, b, db.c]\n  references: a\n"
    for view in (view_of("v.sql", ddl() + statements), view_of("v.yaml", keys + yaml_of())):
        assert sorted(map(str, view.grants)) == ["REFERENCES to A", "SELECT to A", "SELECT to B", "SELECT to DB.C"]
        assert "grant" not in view.source.lower()


def test_yaml_is_sent_as_typed_less_our_keys():
    kept = f"{TABLES}    synonyms: [no, 007, 1.10, 2026-01-01, True]  # As typed.\n"
    text = f"---\ndatabase: db\nname: revenue\nschema:\n  data\n{kept}grants:\n  select:\n    - a\n"
    view = view_of("v.sv.yaml", text)
    assert (str(view.name), view.source) == (VIEW, f'---\nname: "REVENUE"\n{kept}')


def test_a_yaml_views_name_may_come_from_a_var():
    view = view_of("v.yaml", f"name: a_${{var.stack}}\n{TABLES}")
    assert (str(view.name), view.source) == ("DB.S.A_DEV", f'name: "A_DEV"\n{TABLES}')


def test_yaml_may_be_json():
    tables = yaml.safe_load(TABLES)
    view = view_of("v.yaml", json.dumps({"schema": "data", "name": "revenue", **tables, "grants": {}}, indent="\t"))
    assert (str(view.name), yaml.safe_load(view.source)) == (VIEW, {"name": "REVENUE", **tables})


@settings(max_examples=60)
@given(texts.filter(lambda text: "\0" not in text and "${" not in text and text))
def test_a_var_stays_text_in_both_forms_and_through_pulumi(emulator, text):
    emulator.sql("DROP SEMANTIC VIEW IF EXISTS DB.S.V")
    head = "CREATE SEMANTIC VIEW v TABLES (DB.DATA.ORDERS) COMMENT = "
    files = [
        ("v.sql", head + "'<${var.x}>'"),
        ("v.sql", head + "$$<${var.x}>$$"),
        ("v.yaml", f"name: v\ndescription: |-\n  <${{var.x}}>\n\n{TABLES}"),
        ("v.yaml", f"name: v\n{TABLES}description: &a '<${{var.x}}>'"),
    ]
    for name, content in files:
        view = view_of(name, content, vars={"x": text})
        assert view_state.decode_views(view_state.encode_views([view])) == [view]
        emulator.sql(write_statement(view))
        assert emulator.view("DB.S.V").model["description"] == f"<{text}>"


@pytest.mark.parametrize("name", ["REVENUE", '"Net revenue"'])
def test_a_copy_reads_itself_and_nothing_else_is_renamed(name):
    mentions = [f"SEMANTIC_VIEW(\\n {name} METRICS m)", f"semantic_view(db.s.{name})", f"FROM DB.S.{name} WHERE"]
    others = [
        f"FROM {name}",
        f"IS DISTINCT FROM S.{name}",
        f"FROM DB.OTHER.{name}",
        "FROM DB.S.REVENUE_DAILY",
        f"All {name} in DB.S.{name}",
    ]
    queries = "; ".join([*mentions, *others])
    in_sql = view_of("v.sql", f"CREATE SEMANTIC VIEW {name} TABLES (revenue) COMMENT = '{queries}'")
    in_yaml = view_of(
        "v.yaml", f"name: '{name}'\n{TABLES}description: {json.dumps(queries.replace(chr(92) + 'n', chr(10)))}"
    )
    for view, renamed in ((in_sql, 3), (in_yaml, 4)):
        copy = view.source_for("_COPY")
        assert (copy.count("_COPY"), copy.replace("_COPY", "")) == (renamed, view.source)
    assert Name.parse(f"a.b.{yaml.safe_load(copy)['name']}").name == f"{view.name.name}_COPY"


GRANT = f"GRANT SELECT ON SEMANTIC VIEW {VIEW} TO ROLE"
MISTAKES = [
    ("v.sql", "-- Soon.\n", "1:1", "there is no CREATE SEMANTIC VIEW"),
    ("v.sql", ddl() + ddl(name="B"), "4:", "a second CREATE"),
    ("v.sql", ddl().replace(";", "") + ddl(name="B"), "4:1", "End the CREATE with a semicolon"),
    ("v.sql", "USE ROLE sysadmin;\n" + ddl(), "1:5", "connection chooses the role"),
    ("v.sql", "SET db = 'x';\n" + ddl(), "1:1", "holds USE DATABASE and USE SCHEMA, one CREATE"),
    ("v.sql", ddl().replace("DB.DATA.ORDERS", "(SELECT 1 FROM a, dev.s.b)"), "2:39", "does not allow the database DEV"),
    ("v.sql", "Revenue view\n\n" + ddl(), "1:1", "start it with --"),
    ("v.sql", "```sql\n" + ddl() + "```", "1:1", "'`' cannot stand here"),
    ("v.sql", ddl() + "DROP TABLE orders;", "4:1", "'DROP' cannot stand here"),
    ("v.sql", ddl(more="\n  WITH TAG (owner = 'x')"), "4:8", "takes no TAG clause"),
    ("v.sql", ddl().replace("ORDERS", "ORDERS TAG (db.s.pii = 'x')"), "2:36", "takes no TAG clause"),
    *[
        ("v.sql", ddl().replace("DB.DATA.ORDERS", template), "2:", "a template")
        for template in ("{{ ref('o') }}", "<% db %>.S.O", "&db.S.O", "${DB}.S.O", "IDENTIFIER($o)", '"{{ db }}".S.O')
    ],
    ("v.sql", ddl(name="${var.datbase}.S.V"), "1:33", "Did you mean 'database'"),
    ("v.sql", ddl(more=" COMMENT = 'it's'"), "3:57", "never closed"),
    ("v.sql", ddl().replace("(margin)", "(margin"), "3:11", "no partner"),
    ("v.sql", "CREATE SEMANTIC VIEW v;", "1:22", "After the view's name comes TABLES"),
    ("v.sql", "USE DATABASE d;\n" + ddl(name="v"), "2:33", "Add USE SCHEMA"),
    ("v.sql", "USE SCHEMA db.raw;\n" + ddl(), "2:33", "USE names another place"),
    ("v.sql", ddl() + "GRANT SELECT ON SEMANTIC VIEW b TO ROLE r", "4:31", "this grants on DB.DATA.B"),
    ("v.sql", ddl() + f"{GRANT} r WITH GRANT OPTION", "4:57", "Write GRANT SELECT"),
    ("v.sql", ddl() + GRANT.replace("SELECT", "ALL") + " r", "4:7", "Write GRANT SELECT"),
    ("v.sql", ddl() + GRANT.replace("ROLE", "SHARE") + " r", "4:50", "Write GRANT SELECT"),
    ("v.sql", ddl() + f"{GRANT} public", "4:", "policy forbids grants to PUBLIC"),
    ("v.sql", ddl(name="DEV.S.V"), "1:1", "policy does not allow the database DEV"),
    ("v.sql", ddl().replace("DB.DATA.ORDERS", "dev.DATA.ORDERS"), "2:21", "policy does not allow the database DEV"),
    *[
        ("v.sql", ddl().replace("DB.DATA.ORDERS", table), "2:", "policy does not allow the database DEV")
        for table in ("dev..orders", "dev . data\n. orders", "(SELECT 1 FROM (dev.data.orders))")
    ],
    ("v.yaml", f"name: v\n{TABLES}  - base_table: {{definition: SELECT 1 FROM dev.s.t}}", "5:30", "the database DEV"),
    ("v.sql", ddl(name="DB.DATA.Umsätze"), "1:33", "Put a part in double quotes"),
    ("v.sql.j2", ddl(), "1:1", "warning: this is ignored"),
    ("v.sql", ddl(name="V" * 201), "1:1", "at most 200 characters"),
    ("v.sql", ddl(more=f" COMMENT = '{'x' * 1_000_000}'"), "1:1", "over the limit of 1,000,000 bytes"),
    ("v.yaml", "", "1:1", "needs a `name` and a list of `tables`"),
    ("v.yaml", f"name: net revenue\n{TABLES}", "1:7", "is not a Snowflake name"),
    ("v.yaml", yaml_of() + "---\n" + yaml_of(), "11:1", "a second YAML document"),
    ("v.yaml", yaml_of() + "grants: {usage: [a]}", "10:10", "'usage'"),
    ("v.yaml", yaml_of() + "Grants: {select: [a]}", "10:1", "Did you mean 'grants'"),
    ("v.yaml", yaml_of() + "grants: {select: [public]}", "10:19", "policy forbids grants to PUBLIC"),
    ("v.yaml", yaml_of().replace("{database: DB", "{database: DEV"), "6:28", "policy does not allow the database DEV"),
    ("v.yaml", yaml_of().replace("{database: DB", "{database: '{{ db }}'"), "6:28", "a template"),
    ("v.yaml", yaml_of().replace("database: DB\n", "database: &d DB\n").replace(": DB,", ": *d,"), "1:1", "no anchor"),
]


@pytest.mark.parametrize(("name", "text", "place", "words"), MISTAKES, ids=[each[3] for each in MISTAKES])
def test_a_mistake_has_its_file_and_line(name, text, place, words):
    stack = load({name: text}, policy={"databases": ["DB"], "forbiddenRoles": ["public"]})
    (problem,) = map(str, stack.problems)
    assert problem.startswith(f"stacks/views/{name}:{place}") and words in problem


def test_one_mistake_that_is_made_many_times_does_not_bury_the_rest():
    assert len(load({"v.sql": ddl(more=" ${var.unset}" * 5000)}).problems.errors) == 50


def test_two_files_cannot_define_one_view():
    (problem,) = load({"a.sql": ddl(), "b.yml": yaml_of()}).problems
    assert str(problem).startswith(f"stacks/views/b.yml:1:1: error: stacks/views/a.sql also defines {VIEW}")


@pytest.mark.parametrize(
    ("query", "refused"),
    [
        ("SELECT * FROM SEMANTIC_VIEW(db.data.revenue METRICS margin)", True),
        ('SELECT * FROM semantic_view( /* ours */ "REVENUE" METRICS margin)', True),
        ("SELECT AGG(margin) FROM DB.DATA.REVENUE", True),
        ("SELECT AGG(margin) FROM DB.DATA.DAYS, DB.DATA.REVENUE", True),
        ("SELECT SUM(revenue) FROM DB.DATA.REVENUE_DAILY AS revenue", False),
        ("SELECT * FROM SEMANTIC_VIEW(DB.DBT.REVENUE METRICS margin)", False),
    ],
)
def test_a_reference_query_may_not_read_a_view_of_the_project(query, refused):
    agent = reader(evals={"cases": [{"ask": "Margin?", "expect": {"result": query}}]})
    messages = [each.message for each in load({"v.sql": ddl()}, agent).problems]
    assert [f"`result` reads {VIEW}" in each for each in messages] == [True] * refused


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"view": VIEW, "overwrite": True}, "is the fingerprint that"),
        ({"view": VIEW}, "overwrite"),
        ({"view": VIEW, "overwrite": "v" + "0" * 15, "from": "x"}, "'from'"),
        ({"view": "costs", "overwrite": "v" + "0" * 15}, "no view file defines costs"),
    ],
)
def test_an_entry_of_adopt_for_a_view_is_checked(entry, words):
    (problem,) = load({"v.sql": ddl()}, adopt=[entry]).problems
    assert words in problem.message
