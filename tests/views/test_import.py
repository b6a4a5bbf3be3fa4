"""`import --views` writes files that give the very views that it found."""

import json

import pytest

from support.samples import NAME, analyst, writes
from support.views import OTHER, VIEW, ddl, metric_of, reader, view_file, view_writes, yaml_of

FILE = "stacks/views/revenue.sql"
GRANT = f"GRANT SELECT ON SEMANTIC VIEW {VIEW} TO ROLE r;\n"
CLAUSES = """ -- Finance's
  tables (o AS DB.S.ORDERS, /* ${var.y} */ RAW.S.RATES primary key (id),
    q AS (SELECT DB.S.A.x FROM DB.S.A, "DB".DATA.B JOIN DB.DATA.C ON 1 = 1))
  METRICS (o.margin AS AVG(margin))
  COMMENT = 'From DB.S.ORDERS; keep ${var.x}' COPY GRANTS -- Last
;
"""


def from_script(team, text, *options, code=0):
    team.workspace.write("a.sql", text)
    return team.cli("import", "a.sql", *(options or ["--views"]), code=code).output


def views_of(team):
    return {str(name): each.view for name, each in team.workspace.load().views.items()}


def create_reader(emulator, name=NAME, view=VIEW):
    emulator.sql(f"CREATE AGENT {name} FROM SPECIFICATION $${json.dumps(analyst('one', view))}$$")


def test_a_scripts_view_is_written_as_it_stands_and_taken_in_with_no_write(team, emulator):
    emulator.sql(f"CREATE SEMANTIC VIEW {VIEW}{CLAUSES}".rstrip(";\n"))
    emulator.sql(GRANT.rstrip(";\n"))
    output = from_script(team, f"USE DATABASE db; USE SCHEMA data;\ncreate semantic view revenue{CLAUSES}{GRANT}")

    name = "${var.database}.DATA.REVENUE"
    clauses = (
        CLAUSES.replace("AS DB.S.", "AS ${var.database}.${var.schema}.")
        .replace('DB.S.A, "DB"', '${var.database}.${var.schema}.A, "${var.database}"')
        .replace("JOIN DB", "JOIN ${var.database}")
        .replace("${var.x}", "$${var.x}")
    )
    grant = f"GRANT SELECT ON SEMANTIC VIEW {name} TO ROLE R;\n"
    assert team.workspace.read(FILE) == f"CREATE SEMANTIC VIEW {name}{clauses}\n{grant}"
    assert f"{FILE}: the database RAW\n  {FILE}: DB in its text" in output
    assert output.count("real data") == 1 and "0 agent files and 1 view file" in output
    team.workspace.agent(**reader())
    team.up()
    assert view_writes(emulator.statements) == []


def test_the_views_that_agents_read_are_taken_in_with_no_write(team, emulator):
    emulator.sql(ddl(more=" COMMENT = 'no' AI_SQL_GENERATION 'Keep ${var.x} in DB.DATA'").rstrip(";\n"))
    emulator.sql(GRANT.rstrip(";\n"))
    emulator.sql(f"GRANT REFERENCES ON SEMANTIC VIEW {VIEW} TO DATABASE ROLE DB.READERS")
    create_reader(emulator)
    create_reader(emulator, "DB.S.SECOND")
    assert "Saw 1 semantic view with no file in this project. --views" in team.cli("import", "DB.S").output
    assert not views_of(team) and "READ_YAML" not in "".join(emulator.statements)

    team.cli("import", "--views", "DB.S")
    assert not writes(emulator.statements) and sum("READ_YAML" in each for each in emulator.statements) == 1
    text = team.workspace.read("stacks/views/revenue.yaml")
    for line in ("description: no", "    database: ${var.database}", "    - ${var.database}.READERS", "    - R"):
        assert line in text.splitlines()
    assert "Keep $${var.x} in DB.DATA" in text
    team.up()
    assert view_writes(emulator.statements) == [] and metric_of(emulator) == "AVG"
    assert "--views" not in team.cli("import", "DB.S").output
    assert f"{VIEW} is already in stacks/views/revenue.yaml" in team.cli("import", "--views", "DB.S").output


def test_views_of_other_roles_are_named(team, emulator):
    for name in (VIEW, OTHER):
        emulator.sql(ddl(name=name).rstrip(";\n"), role="DBT")
    emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {VIEW} TO ROLE SYSADMIN", role="DBT")
    create_reader(emulator)
    create_reader(emulator, "DB.S.SECOND", OTHER)
    output = team.cli("import", "--views", "DB.S").output
    assert f"{OTHER}: this view cannot be read" in output and list(views_of(team)) == [VIEW]
    assert f"GRANT OWNERSHIP ON SEMANTIC VIEW {VIEW} TO ROLE SYSADMIN COPY CURRENT GRANTS;  -- as DBT" in output
    assert "dbt builds" in output


SHORT = ddl("MAX").replace("DB.DATA.ORDERS", "orders")
LATER = {
    "replaced": (ddl("MAX"), "MAX", [], "this replaces"),
    "altered": (ddl("MAX").replace("REPLACE", "ALTER"), "MAX", ["SELECT to R"], "this replaces"),
    "grants copied": (ddl("MAX", more=" COPY GRANTS"), "MAX", ["SELECT to R"], "this replaces"),
    "kept": (ddl("MAX", f"IF NOT EXISTS {VIEW}").replace("OR REPLACE", ""), "AVG", ["SELECT to R"], "not replace"),
    "revoked": (
        f"GRANT ALL ON ALL SEMANTIC VIEWS IN SCHEMA data TO r; REVOKE SELECT ON SEMANTIC VIEW {VIEW} FROM r",
        "AVG",
        ["REFERENCES to R"],
        "",
    ),
    "alter": (f"ALTER SEMANTIC VIEW {VIEW} RENAME TO x", "AVG", ["SELECT to R"], "a.sql:5:1: not followed"),
    "short names with no USE": (SHORT, "MAX", [], "so that is a guess"),
    "short names at home": (f"USE SCHEMA DB.DATA; {SHORT}", "MAX", [], ""),
    "schema named": (f"USE SCHEMA DB.RAW; {SHORT.replace('AS orders', 'AS raw.orders')}", "MAX", [], ""),
}


@pytest.mark.parametrize(("later", "metric", "grants", "said"), LATER.values(), ids=LATER)
def test_later_statements_are_followed_or_named(team, later, metric, grants, said):
    assert said in from_script(team, ddl() + GRANT + later)
    view = views_of(team)[VIEW]
    assert f"{metric}(margin)" in view.source and list(map(str, view.grants)) == grants


SKIPPED = {
    "dropped": (f"DROP SEMANTIC VIEW IF EXISTS {VIEW};", 0, "a.sql:4:1: this drops"),
    "another schema": (
        f"USE SCHEMA raw; {SHORT}",
        1,
        "a.sql:5:1: not imported: a release looks up orders from DB.DATA",
    ),
    "in a query": (f"USE SCHEMA raw; {ddl().replace('DB.DATA.ORDERS', '(SELECT 1 FROM A.B.C c, d)')}", 1, "up d from"),
    "template": (ddl().replace("DB.DATA.ORDERS", "{{ db }}.DATA.ORDERS"), 1, "a template"),
    "tag": (ddl(more=" WITH TAG (a = 'b')"), 1, "no TAG clause"),
}


@pytest.mark.parametrize(("later", "code", "said"), SKIPPED.values(), ids=SKIPPED)
def test_no_file_is_better_than_a_wrong_one(team, later, code, said):
    assert said in from_script(team, ddl() + later + ddl(name=OTHER), code=code)
    assert list(views_of(team)) == [OTHER]


def test_a_view_that_may_not_be_created_is_named_and_only_counted_without_the_flag(team):
    agent = "CREATE AGENT DB.S.A FROM SPECIFICATION $$instructions: {response: one}$$;"
    script = f"BEGIN IF (x) THEN {ddl()} END IF; END;\n{ddl(name='<% db %>.S.V')}{agent}"
    output = from_script(team, script, "a.sql")
    assert "Saw 2 semantic views" in output and "a.sql:" not in output
    output = from_script(team, script, code=1)
    assert "a.sql:1:1: not imported: this creates a semantic view, and it runs only under a condition" in output
    assert "a.sql:5:1: not imported: a variable or template" in output


def test_nothing_is_overwritten(team):
    path, text = view_file("MIN")
    team.workspace.write(path, text)
    output = from_script(team, ddl() + ddl(name="DB.S.REVENUE") + ddl(name='DB.S."../con"'))
    assert f"{VIEW} is already in {path}" in output and team.workspace.read(path) == text
    assert len(views_of(team)) == 3 and "stacks/views/con_view.sql" in output


def test_a_manifest_lists_views(team):
    targets = {"default": {"object": OTHER}}
    artifacts = [{"type": "semantic_view", "path": "v.sv.yaml", "targets": targets}]
    team.workspace.write("p/cortex-project.yaml", json.dumps({"artifacts": artifacts}))
    team.workspace.write("p/v.sv.yaml", yaml_of().replace("database: DB\nschema: DATA\n", ""))
    team.cli("import", "--views", "p/cortex-project.yaml")
    assert list(views_of(team)) == [OTHER]
    assert '{database: "${var.database}", schema: DATA,' in team.workspace.read("stacks/views/costs.yaml")
