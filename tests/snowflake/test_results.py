"""Typed rows and bound values, through the real connector."""

from datetime import date, datetime, timedelta, timezone

import pytest
import yaml

from agent_provider.emulator import Script
from agent_provider.snowflake import judge_sql
from agent_provider.snowflake.concurrency import map_at_once

SCRIPT = """
queries:
  - query: "."
    rows:
      - {ZERO: 0, ONE: 1, SHARE: 0.25, OK: false, DAY: 2026-03-01, NAME: "1", NAIVE: 2026-03-01 08:00:00.5,
         ZONED: 2026-03-01 23:30:00-08:00}
      - {ZERO: null}
"""
ROW = {"ZERO": 0, "ONE": 1, "SHARE": 0.25, "OK": False, "DAY": date(2026, 3, 1), "NAME": "1"}
ROW |= {"NAIVE": datetime(2026, 3, 1, 8, 0, 0, 500_000)}
ROW |= {"ZONED": datetime(2026, 3, 1, 23, 30, tzinfo=timezone(timedelta(hours=-8)))}


@pytest.mark.parametrize("result_format", ["json", "arrow"])
def test_many_threads_read_their_first_rows_at_once_with_their_types(account, emulator, result_format):
    emulator.script = Script(**yaml.safe_load(SCRIPT), result_format=result_format)
    session = account.session().login()
    for first, second in map_at_once(lambda _: session.read(judge_sql.first_rows("SELECT '?%s'", 5)), range(16)):
        assert list(map(str, first.values())) == list(map(str, ROW.values())) and first == ROW
        assert set(second.values()) == {None}


def test_a_bound_value_is_in_no_statement_and_the_result_cache_is_off(account, emulator):
    prompt = "It's 100%s ? \\ \U0001f600"
    account.session().read(judge_sql.ask_judge("claude-sonnet-5", ["rubric_1"]), bound=[prompt])
    assert (emulator.bound_values, "100" in emulator.statements[-1]) == ([prompt], False)
    assert str(emulator.logins[0].parameters["USE_CACHED_RESULT"]).lower() == "false"
