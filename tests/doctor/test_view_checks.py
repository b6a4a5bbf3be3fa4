import json
import re
import signal
import threading
import time
from functools import partial

import pytest
import yaml

from agent_provider.definition.names import Name
from agent_provider.definition.view import View
from agent_provider.doctor import statements, unproven
from agent_provider.doctor.views import described_anew
from agent_provider.emulator import Fault, Reply, view_writes
from agent_provider.emulator.context import Context
from support import views
from support.direct import DirectLogin
from support.samples import analyst, runs
from support.views import OTHER, VIEW, copies_left, ddl, view_file

EXTENSION = """ COMMENT = 'confidential' WITH EXTENSION (CA = '{"a": 1}')"""
SKILL = {"skills": [{"name": "brief", "source": {"type": "STAGE", "path": "@DB.S.STAGE/brief"}}]}


@pytest.fixture(autouse=True)
def _a_stack_with_a_view_in_each_form_and_no_slow_checks(workspace, emulator, monkeypatch):
    workspace.stack(maxRuns=2)
    workspace.agent(spec=analyst())
    workspace.write("stacks/views/revenue.sql", ddl(more=EXTENSION))
    workspace.write(*view_file(name=OTHER, form="yaml", readers=["READER"]))
    monkeypatch.setattr("agent_provider.snowflake.account.Login", partial(DirectLogin, emulator))
    monkeypatch.setattr("agent_provider.cli.commands.doctor.tool_checks", lambda *_: [])
    monkeypatch.setattr(statements, "CHECKS", [])
    monkeypatch.setattr(unproven, "CHECKS", [])


def doctor(workspace, code=0):
    """The result, and the summary of each check that is neither ok nor skipped."""
    result = workspace.cli("doctor", "--stack", "dev", "--json", "report.json", code=code)
    text = workspace.read("report.json")
    assert not re.search("(?i)confidential|margin", result.stdout + result.stderr + text)
    assert not re.search("REVENUE|COSTS|_GATE_", result.stdout + text)
    assert not views.view_writes(workspace.emulator.statements)
    result.report = json.loads(text)
    checks = result.report["checks"].items()
    return result, {key: each["summary"] for key, each in checks if each["status"] in ("warning", "failed")}


@pytest.mark.parametrize("verb", ["select", "call"])
def test_a_first_run_keeps_to_what_it_announced(workspace, emulator, verb):
    emulator.script.missing = [VIEW, OTHER]
    emulator.script.readings.reads_yaml_by = verb
    emulator.script.readings.analyst_needs_environment = True
    result, troubles = doctor(workspace)
    assert (troubles, emulator.views()) == ({}, [])
    checks, sent = result.report["checks"], "\n".join(emulator.statements)
    assert [each["status"] for key, each in checks.items() if "_view_" in key] == ["ok"] * 6
    assert "no load" not in checks["load"]["summary"]
    assert result.report["readings"].items() >= {"reads_yaml_by": verb, "alter_takes_extension": True}.items()
    assert f"up to {len(set(re.findall('_GATE_COMMAND_[0-9A-F_]+', sent)))} scratch views" in result.stderr
    assert f"up to {len(runs(emulator.statements))} short agent runs" in result.stderr
    assert set(re.findall("GRANT .* TO (.*)", sent)) == {'ROLE "SYSADMIN"'}


def test_views_are_examined_before_there_is_an_agent(workspace):
    workspace.remove("helper")
    workspace.write(*view_file())
    report = doctor(workspace)[0].report
    assert report["checks"]["sql_view_altered"]["status"] == "ok"
    assert "alter_takes_extension" not in report["readings"]


def test_an_account_that_takes_no_extension_is_told_so_and_the_rest_is_tried(workspace, emulator):
    emulator.script.readings.alter_takes_extension = False
    result, troubles = doctor(workspace, code=1)
    assert (troubles.keys(), result.report["readings"]["alter_takes_extension"]) == ({"view_extension"}, False)
    assert f"No release can write {VIEW}. Remove WITH EXTENSION" in result.stderr
    assert result.report["checks"]["sql_view_altered"]["status"] == "ok"


def failing(statement, **fault):
    return {"faults": [Fault(kind="error", statement=statement, times=None, **fault)]}


@pytest.mark.parametrize(
    ("script", "code", "keys", "fix"),
    [
        ({"read_only": ["SYSADMIN"]}, 1, "schema_1 view_schema_1", "GRANT CREATE SEMANTIC VIEW ON SCHEMA DB.DATA TO"),
        ({"missing": ["DB.DATA"]}, 1, "view_schema_1", "GRANT USAGE ON SCHEMA DB.DATA TO ROLE SYSADMIN;"),
        ({"missing": ["DB.DATA.ORDERS"]}, 1, "view_schema_1", "grant the role SELECT on them"),
        ({"managed_schemas": ["DB.DATA"]}, 0, "sql_view_altered yaml_view_altered", "a future grant there"),
        (failing("SHOW GRANTS ON SEMANTIC.*COSTS"), 1, "yaml_view_created yaml_view_altered", "cannot be read"),
        ({"replies": [Reply(spec="COSTS_GATE", error="No")]}, 1, "yaml_view_asked", "Snowflake says: No"),
        ({"replies": [Reply(spec="COSTS_GATE")]}, 0, "yaml_view_asked", f"TABLE <each table under {OTHER}>"),
    ],
)
def test_it_finds_a_fault_with_its_fix(workspace, emulator, script, code, keys, fix):
    for key, value in script.items():
        setattr(emulator.script, key, value)
    result, troubles = doctor(workspace, code)
    assert (troubles.keys(), copies_left(emulator)) == (set(keys.split()), [])
    assert fix in result.stderr


@pytest.mark.parametrize(
    ("quirk", "step", "summary"),
    [
        (lambda new, old: new.model.update(id=new.name[2][-6:]), "created", "two copies of one file do not read"),
        (lambda new, old: old and setattr(new, "model", old.model), "altered", "a change does not show"),
        (lambda new, old: old and new.model.update(altered="yes"), "altered", "it does not read back as a fresh copy"),
        (lambda new, old: old and new.grants.clear(), "altered", "it does not keep its owner and grants"),
    ],
)
def test_an_account_that_stores_views_otherwise_fails(workspace, monkeypatch, quirk, step, summary):
    def write(context, view, *arguments, **options):
        old = context.store.view(view.name)
        as_usual(context, view, *arguments, **options)
        quirk(view, old)
        context.store.put_view(view)

    as_usual = view_writes._write
    monkeypatch.setattr(view_writes, "_write", write)
    troubles = doctor(workspace, code=1)[1]
    assert troubles.keys() == {f"{form}_view_{step}" for form in views.FORMS}
    assert all(each.startswith(summary) for each in troubles.values())


def test_a_session_that_has_no_current_schema_fails(workspace, emulator, monkeypatch):
    monkeypatch.setattr(
        "agent_provider.snowflake.account.Login", lambda connection, _: DirectLogin(emulator, connection, {})
    )
    troubles = doctor(workspace, code=1)[1]
    assert troubles == {f"{form}_view_created": "its session has another current schema" for form in views.FORMS}


def test_a_copy_that_an_agent_cannot_reach_fails(workspace, monkeypatch):
    sees = Context.sees_view
    monkeypatch.setattr(Context, "sees_view", lambda self, view, *needs: needs != ("SELECT",) and sees(self, view))
    assert doctor(workspace, code=1)[1] == {f"{form}_view_asked": "the agent cannot reach it" for form in views.FORMS}


def test_another_owner_and_what_a_kill_left_are_warnings(workspace, emulator):
    left = f"{VIEW}_GATE_COMMAND_20200101000000_ABCDEF"
    emulator.sql(ddl(name=left))
    emulator.sql(ddl(), role="DBT")
    emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {VIEW} TO ROLE SYSADMIN", role="DBT")
    result, troubles = doctor(workspace)
    assert troubles.keys() == {"view_schema_1"}
    assert f"GRANT OWNERSHIP ON SEMANTIC VIEW {VIEW} TO ROLE SYSADMIN COPY CURRENT GRANTS;" in result.stderr
    assert f"DROP SEMANTIC VIEW {left};" in result.stderr and emulator.view(left)


def test_a_copy_that_cannot_be_dropped_is_named(workspace, emulator):
    emulator.script.faults = [Fault(kind="error", statement="DROP SEMANTIC VIEW", skip=2)]
    result, troubles = doctor(workspace, code=1)
    assert troubles == {"clean_up": "1 could not be dropped"}
    emulator.sql(re.search("(?m)^ +(DROP SEMANTIC.*)", result.stderr)[1])
    assert not copies_left(emulator)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_alter_that_is_on_its_way_at_an_interruption_leaves_nothing(workspace, emulator, monkeypatch, number):
    def execute(self, sql, *rest):
        if "Altered by" in sql and sql.startswith("CREATE"):
            signal.pthread_kill(threading.main_thread().ident, number)
            time.sleep(0.2)
            try:
                return send(self, sql, *rest)
            finally:
                arrived.set()
        return send(self, sql, *rest)

    arrived, send = threading.Event(), DirectLogin.execute
    monkeypatch.setattr(DirectLogin, "execute", execute)
    result = workspace.cli("doctor", "--stack", "dev", code=1)
    assert "The scratch agents and views are dropped first" in result.stderr
    assert arrived.is_set() and not copies_left(emulator)


def test_what_others_own_and_cannot_be_fingerprinted_is_a_warning(workspace, emulator):
    workspace.agent("other", spec=analyst(view="DB.DBT.SALES") | SKILL)
    emulator.script.missing = ["DB.S.STAGE"]
    result, troubles = doctor(workspace)
    assert troubles.keys() == {"view_fingerprints", "file_fingerprints"}
    assert "GRANT REFERENCES ON SEMANTIC VIEW DB.DBT.SALES TO ROLE SYSADMIN;" in result.stderr
    assert "GRANT READ ON STAGE DB.S.STAGE TO ROLE SYSADMIN;" in result.stderr
    emulator.script.missing = []
    emulator.sql(ddl(name="DB.DBT.SALES", more=EXTENSION))
    assert doctor(workspace)[1] == {}


def test_a_listing_with_no_stamp_is_a_warning(workspace, monkeypatch):
    workspace.agent(spec=SKILL)
    monkeypatch.setattr("agent_provider.snowflake.catalog.staged_files", lambda *_: [{"name": "a", "md5": None}])
    assert doctor(workspace)[1] == {"file_fingerprints": "LIST gives neither `md5` nor `last_modified`"}


@pytest.mark.parametrize("own", ["", "COMMENT = 'with' ", "-- with\n"])
@pytest.mark.parametrize("later", ["", "AI_SQL_GENERATION 'comment'", "with extension (CA = '')"])
def test_the_new_comment_takes_its_place_among_the_clauses(own, later):
    tables = "TABLES (t COMMENT = 'x')"
    source = described_anew(View(Name.parse(VIEW), "sql", f"{tables} {own}{later}")).source
    words = source.replace("-- with\n", "").split()
    assert words == f"{tables} COMMENT = 'Altered by cortex-agents doctor' {later}".split()


@pytest.mark.parametrize("text", ["{name: V, tables: [{a: true, b: 'no'}]}", "description: |\n  é\nname: V\nn: 1\n"])
def test_the_new_description_changes_nothing_else(text):
    source = described_anew(View(Name.parse(VIEW), "yaml", text)).source
    assert yaml.safe_load(source) == yaml.safe_load(text) | {"description": "Altered by cortex-agents doctor"}
