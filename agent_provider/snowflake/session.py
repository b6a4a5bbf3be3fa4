"""One role's connection, shared by threads. This is the only module that imports the connector, on first use."""

import math
import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.errors import AgentError
from agent_provider.snowflake import deadline
from agent_provider.snowflake.connection import Connection
from agent_provider.snowflake.connector_versions import LOOPBACK, parameters_for
from agent_provider.snowflake.statement_log import Entry, logged

T = TypeVar("T")
Rows = list[dict[str, Any]]

STATEMENT_TIMEOUT_SECONDS = 120
LOGOUT_TIMEOUT_SECONDS = 2
THROTTLING_SECONDS = 120
RETRY_DELAYS_SECONDS = (0.5, 2.0, 6.0, 15.0)  # Every pause comes from these.
NOT_FOUND = (2003, 2043)
FORBIDDEN = 3001
LOGGED_OUT = "this run has ended, and has logged out of Snowflake"

_SESSION_GONE = (390111, 390112, 390114)
_OUT_OF_TIME = 630


class LoginFailed(AgentError):
    pass


class Interrupted(AgentError):
    """Worth another try, once the caller knows that it is safe."""

    repeatable = True


class SessionLost(Interrupted):
    """The statement did not run, and the session's temporary agents are gone."""


class ReplyLost(Interrupted):
    """The statement may have run."""


class Throttled(Interrupted):
    """The statement did not run. Once it has been waited out in vain, it is no longer `repeatable`."""


class TimedOut(Interrupted):
    """The statement may have run, or may still be running. Its time is spent, so it is never repeated."""

    repeatable = False


class Refused(AgentError):
    """Snowflake's own error for a statement."""

    def __init__(self, code: int, reason: str, role: str, query_id: str) -> None:
        super().__init__(f"{' '.join(reason.split())} (Snowflake error {code:06}, role {role}, query id {query_id})")
        self.code = code
        self.reason = reason
        self.role = role


def pauses(longer: int = 0) -> Iterator[float]:
    """Seconds to wait before each retry, uneven so that a fleet does not retry in step."""
    delays = (*RETRY_DELAYS_SECONDS, *RETRY_DELAYS_SECONDS[-1:] * longer)
    return (delay * random.uniform(0.5, 1) for delay in delays)


def retrying(failure: type[Interrupted], action: Callable[[], T]) -> T:
    for pause in pauses():
        try:
            return action()
        except failure as error:
            if not error.repeatable:
                raise
        time.sleep(pause)
    return action()


def wait_out_throttling(action: Callable[[], T], throttled: Callable[[T], bool] = lambda _: False) -> T:
    """Repeat `action` for up to two minutes while it raises Throttled, or its result says that it was throttled.

    After that, the caller gets the last result or error.
    """
    for pause in deadline.until(THROTTLING_SECONDS, pauses(longer=16)):
        try:
            if not throttled(result := action()):
                return result
        except Throttled as error:
            if not error.repeatable:
                raise
        time.sleep(pause)
    try:
        return action()
    except Throttled as error:
        error.repeatable = False
        raise


class Login:
    """One session on the server. Temporary agents live and die with it."""

    def __init__(self, connection: Connection, parameters: dict[str, Any]) -> None:
        if parameters.get("host") in LOOPBACK:
            os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"  # It would probe cloud metadata addresses.
        from snowflake import connector

        self._connector = connector
        self._scrub = connection.without_secrets
        self._closed = False
        self.lost = False
        limit = float(parameters["login_timeout"])
        connecting = deadline.start(lambda: connector.connect(**parameters_for(connector.__version__, parameters)))
        if not deadline.ends_within(limit, connecting):
            connecting.add_done_callback(lambda late: late.exception() or late.result().close())
            raise TimedOut(
                f"cannot log in to Snowflake: no answer within {limit:g} s. Check the account's name and the "
                f"network, or raise {CONNECTION_KEY}.login_timeout"
            )
        try:
            self._connection = connecting.result()
        except (connector.Error, OSError, TypeError, ValueError) as error:
            reason = self._scrub(str(error))
            raise _throttling(reason) or LoginFailed(_explain_login(reason, connection)) from None
        self._connection.telemetry_enabled = False  # Connector 5 otherwise looks the setting up at each call.
        self.role = self._connection.role or "unknown"

    def execute(self, sql: str, timeout: float = STATEMENT_TIMEOUT_SECONDS, bound: Sequence[str] = ()) -> Rows:
        """Send a statement once. `bound` has a value for each `?`, which travels apart from its text."""
        if self._closed:
            raise AgentError(LOGGED_OUT)
        with logged(sql, self.role) as entry:
            sending = deadline.start(lambda: self._send(sql, timeout, bound, entry))
            if not deadline.ends_within(timeout, sending):
                raise _timed_out(timeout)
            return sending.result()

    def _send(self, sql: str, timeout: float, bound: Sequence[str], entry: Entry) -> Rows:
        try:
            with self._connection.cursor(self._connector.DictCursor) as cursor:
                # The server gets the limit too, so that it stops working on what we have abandoned.
                rows: Rows = cursor.execute(sql, bound or None, timeout=math.ceil(timeout)).fetchall()
                entry.query_id = cursor.sfqid or entry.query_id
                return rows
        except OSError as error:
            raise _no_reply(self._scrub(str(error))) from None
        except Exception as error:
            # Connector 4 has this class in another module, and outside its family of errors.
            expired = type(error).__name__ == "ReauthenticationRequest"
            if not expired and not isinstance(error, self._connector.Error):
                raise
            reason, code = self._scrub(getattr(error, "raw_msg", "") or ""), getattr(error, "errno", 0)
            if expired or code in _SESSION_GONE:
                self.lost = True
                raise SessionLost(f"the Snowflake session keeps being lost ({reason}). Run the command again") from None
            query_id = getattr(error, "sfqid", None)
            entry.query_id = query_id or entry.query_id
            if code == _OUT_OF_TIME:
                raise _timed_out(timeout) from None
            if query_id or isinstance(error, self._connector.ProgrammingError):
                entry.outcome = f"error {code:06}"
                raise Refused(code, reason, self.role, entry.query_id) from None
            raise _no_reply(reason) from None

    def read(self, sql: str, timeout: float = STATEMENT_TIMEOUT_SECONDS, bound: Sequence[str] = ()) -> Rows:
        """Run a statement that is safe to repeat."""
        return retrying(ReplyLost, lambda: self.write(sql, timeout, bound))

    def write(self, sql: str, timeout: float = STATEMENT_TIMEOUT_SECONDS, bound: Sequence[str] = ()) -> Rows:
        """Raises ReplyLost instead of running a statement twice."""
        return wait_out_throttling(lambda: self.execute(sql, timeout, bound))

    def close(self) -> None:
        """A session that cannot be ended in time is left to expire."""
        if not self._closed:
            self._closed = True
            deadline.abandon_pools()
            deadline.ends_within(LOGOUT_TIMEOUT_SECONDS, deadline.start(self._connection.close))


def _timed_out(limit: float) -> TimedOut:
    return TimedOut(f"Snowflake did not answer within the timeout of {limit:g} s. Run the command again when it does")


def _throttling(reason: str) -> Throttled | None:
    """The connector gives the HTTP status only in its message. Connector 4 does not give it for a login."""
    if not re.search(r"\b429\W+Too Many Requests|Login request is retryable", reason, re.IGNORECASE):
        return None
    return Throttled("Snowflake keeps throttling this account's requests (HTTP 429). Run the command again later")


def _no_reply(reason: str) -> Interrupted:
    return _throttling(reason) or ReplyLost(f"Snowflake did not answer ({reason}). Run the command again when it does")


def _explain_login(reason: str, connection: Connection) -> str:
    place = connection.named_in or f"{CONNECTION_KEY} in the stack's file, and the SNOWFLAKE_* variables"
    advice = f"Check {place}"
    if re.search(r"\brole\b", reason, re.IGNORECASE):
        advice += ". The role must be granted to the user, and a token that is restricted to one role can use no other"
    elif re.search(r"private.?key|key data|incorrect password,", reason, re.IGNORECASE):
        advice += ". The key must be a whole PKCS#8 file, with `private_key_password` if it is encrypted"
        if not connection.named_in:
            advice += f": `pulumi config set --secret --path {CONNECTION_KEY}.private_key < key.p8`"
    return f"cannot log in to Snowflake: {reason.rstrip('.')}. {advice}"


class Session:
    """Logs in when first used, and again when the server has forgotten the session."""

    def __init__(self, log_in: Callable[[], Login]) -> None:
        self._log_in = log_in
        self._lock = threading.Lock()
        self._login: Login | None = None

    def login(self) -> Login:
        with self._lock:
            if self._login is None or self._login.lost:
                self._login = self._log_in()
            return self._login

    def read(self, sql: str, timeout: float = STATEMENT_TIMEOUT_SECONDS, bound: Sequence[str] = ()) -> Rows:
        return retrying(SessionLost, lambda: self.login().read(sql, timeout, bound))

    def write(self, sql: str, timeout: float = STATEMENT_TIMEOUT_SECONDS, bound: Sequence[str] = ()) -> Rows:
        return retrying(SessionLost, lambda: self.login().write(sql, timeout, bound))
