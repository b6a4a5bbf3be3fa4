"""One role's connection, shared by threads. This is the only module that imports the connector, on first use."""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.errors import AgentError
from agent_provider.snowflake.connection import Connection

T = TypeVar("T")
Rows = list[dict[str, Any]]

STATEMENT_TIMEOUT_SECONDS = 120
RETRY_DELAYS_SECONDS = (0.5, 2.0, 6.0, 15.0)
NOT_FOUND = (2003, 2043)
FORBIDDEN = 3001

_SESSION_GONE = (390111, 390112, 390114)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class LoginFailed(AgentError):
    pass


class Interrupted(AgentError):
    """Worth another try, once the caller knows that it is safe."""


class SessionLost(Interrupted):
    """The statement did not run, and the session's temporary agents are gone."""


class ReplyLost(Interrupted):
    """The statement may have run."""


class Refused(AgentError):
    """Snowflake's own error for a statement."""

    def __init__(self, code: int, reason: str, role: str, query_id: str) -> None:
        super().__init__(f"{' '.join(reason.split())} (Snowflake error {code:06}, role {role}, query id {query_id})")
        self.code = code
        self.role = role


def pauses() -> Iterator[float]:
    """Seconds to wait before each retry, uneven so that a fleet does not retry in step."""
    return (delay * random.uniform(0.5, 1) for delay in RETRY_DELAYS_SECONDS)


class Login:
    """One session on the server. Temporary agents live and die with it."""

    def __init__(self, connection: Connection, parameters: dict[str, Any]) -> None:
        if parameters.get("host") in _LOOPBACK:
            os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"  # It would probe cloud metadata addresses.
            parameters = {"use_proxy_env": False} | parameters
        from snowflake import connector

        self._connector = connector
        self._scrub = connection.without_secrets
        self.lost = False
        try:
            self._connection = connector.connect(**parameters)
        except (connector.Error, OSError, TypeError, ValueError) as error:
            raise LoginFailed(_explain_login(self._scrub(str(error)))) from None
        self.role = self._connection.role or "unknown"

    def execute(self, sql: str, timeout: int = STATEMENT_TIMEOUT_SECONDS) -> Rows:
        try:
            with self._connection.cursor(self._connector.DictCursor) as cursor:
                rows: Rows = cursor.execute(sql, timeout=timeout).fetchall()
                return rows
        except self._connector.Error as error:
            reason = self._scrub(error.raw_msg)
            if error.errno in _SESSION_GONE or isinstance(error, self._connector.errors.ReauthenticationRequest):
                self.lost = True
                raise SessionLost(f"the Snowflake session keeps being lost ({reason}). Run the command again") from None
            if error.sfqid or isinstance(error, self._connector.ProgrammingError):
                raise Refused(error.errno, reason, self.role, error.sfqid or "none") from None
            raise ReplyLost(f"Snowflake did not answer ({reason}). Run the command again when it does") from None

    def read(self, sql: str, timeout: int = STATEMENT_TIMEOUT_SECONDS) -> Rows:
        """Run a statement that is safe to repeat."""
        return retrying(ReplyLost, lambda: self.execute(sql, timeout))

    def close(self) -> None:
        with suppress(self._connector.Error):
            self._connection.close()


def retrying(failure: type[Interrupted], action: Callable[[], T]) -> T:
    for pause in pauses():
        with suppress(failure):
            return action()
        time.sleep(pause)
    return action()


def _explain_login(reason: str) -> str:
    advice = f"Check {CONNECTION_KEY} in the stack's file, and the SNOWFLAKE_* variables"
    if "private key" in reason.lower():
        advice = (
            "Check its passphrase (`private_key_password`), and that it is a PKCS#8 key with its line breaks: "
            f"`pulumi config set --secret --path {CONNECTION_KEY}.private_key < key.p8`"
        )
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

    def read(self, sql: str, timeout: int = STATEMENT_TIMEOUT_SECONDS) -> Rows:
        return retrying(SessionLost, lambda: self.login().read(sql, timeout))

    def write(self, sql: str) -> Rows:
        """Raises ReplyLost instead of sending a write twice."""
        return retrying(SessionLost, lambda: self.login().execute(sql))
