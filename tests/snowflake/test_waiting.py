"""Every wait ends."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from agent_provider.emulator import Fault
from agent_provider.errors import AgentError
from agent_provider.snowflake import deadline, session
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.connection import resolve
from agent_provider.snowflake.session import Interrupted, Throttled, TimedOut, retrying, wait_out_throttling

SHOW = "SHOW SNOWFLAKE INTELLIGENCES"
REAL_DELAYS = session.RETRY_DELAYS_SECONDS


def test_a_statement_that_is_never_answered_is_sent_once(emulator, account):
    emulator.script.faults = [Fault(kind="hang")]
    with pytest.raises(TimedOut, match=r"0\.3 s"):
        retrying(Interrupted, lambda: account.session().read(SHOW, 0.3))
    assert emulator.statements == [SHOW]
    assert account.session().read(SHOW)


def test_the_servers_own_timeout_is_the_same_error(emulator, account):
    emulator.script.faults = [Fault(kind="error", code=630)]
    with pytest.raises(TimedOut):
        account.session().read(SHOW)


def test_a_login_that_is_never_answered_is_waited_for_once(emulator):
    emulator.script.faults = [Fault(kind="hang", request="login")]
    with Account(resolve(emulator.connection | {"password": "secret", "login_timeout": 1}, {}), print) as account:
        for role in (None, "ANALYST"):
            with pytest.raises(AgentError, match="cannot log in"):
                account.session(role).read(SHOW)
    assert emulator.logins == []


def test_a_process_ends_though_a_statement_a_download_and_the_logout_hang(emulator, tmp_path):
    emulator.sql("CREATE AGENT DB.S.A FROM SPECIFICATION $${}$$")
    emulator.script.downloads = "hangs"
    emulator.script.faults = [Fault(kind="hang", statement="SHOW"), Fault(kind="hang", request="logout", times=None)]
    program = f"""
from agent_provider.snowflake import account, connection, session
with account.Account(connection.resolve({emulator.connection | {"password": "secret"}}, {{}}), print) as opened:
    for statement in ({SHOW!r}, "GET 'snow://agent/DB.S.A/versions/live/' 'file://{tmp_path}/'"):
        try:
            opened.session().read(statement, 0.5)
        except session.TimedOut:
            print("timed out")
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=40, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "timed out\n" * 2, "")


def test_closing_logs_out_every_role_once_and_ends_the_run(emulator, account):
    for role in (None, "A", "B"):
        account.session(role).read(SHOW)
    account.close()
    account.close()
    assert emulator.sessions == {}
    for role in (None, "C"):
        with pytest.raises(AgentError, match="logged out"):
            account.session(role).read(SHOW)


@pytest.mark.parametrize("request_kind", ["statement", "login"])
def test_throttling_is_waited_out_by_a_write_too(emulator, account, request_kind):
    emulator.script.faults = [Fault(kind="throttle", request=request_kind, times=12)]
    account.session().write("CREATE AGENT DB.S.A FROM SPECIFICATION $${}$$")
    assert len(emulator.statements) == 1


def test_one_request_that_is_throttled_says_so(emulator, account):
    emulator.script.faults = [Fault(kind="throttle", times=None)]
    with pytest.raises(Throttled):
        account.session().login().execute(SHOW)


@pytest.fixture
def clock(monkeypatch):
    """The real delays, on a clock that only sleeping moves."""
    clock = SimpleNamespace(now=0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(session, "RETRY_DELAYS_SECONDS", REAL_DELAYS)
    for module in (session, deadline):
        monkeypatch.setattr(module, "time", clock)
    return clock


def test_a_throttled_reply_is_asked_for_again_until_it_passes(clock):
    assert 60 <= wait_out_throttling(clock.monotonic, lambda now: now < 60) <= 75


def test_waits_inside_waits_still_end_after_two_minutes(clock):
    def throttled():
        raise Throttled("throttled")

    with pytest.raises(Throttled):
        retrying(Interrupted, lambda: wait_out_throttling(lambda: wait_out_throttling(throttled)))
    assert clock.now == pytest.approx(120)
