import re
from contextlib import suppress

import pytest

from agent_provider import log
from agent_provider.emulator import Fault, Reply
from agent_provider.errors import AgentError
from support.samples import create_by_hand, spec


@pytest.fixture
def lines(monkeypatch):
    lines = []
    monkeypatch.setenv(log.VARIABLE, "DEBUG")
    log.start(lines.append)
    yield lines
    monkeypatch.delenv(log.VARIABLE)
    log.start()


def test_each_statement_is_logged_with_its_outcome_time_and_query_id(emulator, account, lines):
    account.session().write("CREATE AGENT DB.S.A FROM SPECIFICATION $${}$$")
    emulator.script.faults = [Fault(kind="error", message="row of Ada Lovelace")]
    with suppress(AgentError):
        account.session().read("DESCRIBE AGENT DB.S.A")
    assert [re.sub(r"^\S+ |\d\.\d\d(?= s)|[0-9a-f-]{36}", "#", line) for line in lines] == [
        "#CREATE AGENT DB.S.A FROM SPECIFICATION ... [done, # s, role SYSADMIN, query id #]",
        "#DESCRIBE AGENT DB.S.A [error 000603, # s, role SYSADMIN, query id #]",
    ]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT AI_COMPLETE(model => 'm', prompt => 'Is Ada right?')",
        "SELECT pay FROM staff WHERE name = $$Ada$$",
        "with t as (select 'Ada') select * from t",
        "SELECT SNOWFLAKE.CORTEX.DATA_AGENT_RUN('DB.S.\"IT''S\"', '{\"text\": \"Ada\"}')",
    ],
)
def test_a_querys_literals_stay_out(account, lines, query):
    with suppress(AgentError):
        account.session().read(query)
    assert len(lines) == 1
    assert "Ada" not in lines[0]


def test_verbose_logs_a_run_without_its_question_answer_or_password(workspace, emulator):
    create_by_hand(emulator)
    emulator.script.replies = [Reply(text="nine million")]
    workspace.agent(spec=spec(), smoke=[{"name": "pay", "ask": "What does Ada earn?"}])
    logged = workspace.cli("smoke", "--stack", "dev", "--verbose").stderr
    assert """DATA_AGENT_RUN('"DB"."S"."HELPER"', ... [done""" in logged
    assert not re.search("Ada|million|horse", logged)
    assert "query id" not in workspace.cli("smoke", "--stack", "dev").stderr


def test_a_level_that_is_not_one_is_refused(workspace):
    workspace.environment[log.VARIABLE] = "yes"
    assert "Set it to debug" in workspace.cli("check", code=1).stderr
