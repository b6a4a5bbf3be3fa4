"""One run's access to Snowflake: a session for each role, and what the run has already looked up."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.errors import AgentError
from agent_provider.snowflake import deadline, sql
from agent_provider.snowflake.concurrency import MAX_AT_ONCE, Memo
from agent_provider.snowflake.connection import Connection
from agent_provider.snowflake.lookups import Lookups
from agent_provider.snowflake.session import LOGOUT_TIMEOUT_SECONDS, Login, Session, wait_out_throttling

_WHO_AM_I = "SELECT CURRENT_ACCOUNT(), CURRENT_REGION(), CURRENT_ROLE(), CURRENT_USER()"


class Identity(NamedTuple):
    account: str
    role: str
    user: str


class Account:
    def __init__(
        self,
        connection: Connection,
        say: Callable[[str], None],
        before_write: Callable[[], None] = lambda: None,
    ) -> None:
        self.say = say
        self.before_write = before_write
        self._memo = Memo()
        self.lookups = Lookups()
        self.run_slots = threading.BoundedSemaphore(MAX_AT_ONCE)
        self._connection = connection
        self._logins: list[Login] = []
        self._refusals: dict[str | None, AgentError] = {}
        self._closed = False
        self._cleanup = ExitStack()

    def session(self, role: str | None = None) -> Session:
        """The connection's own session, or one that has the given role's privileges and no others."""
        return self._memo.get(("session", role), lambda: Session(lambda: self._log_in(role)))

    def _log_in(self, role: str | None) -> Login:
        if self._closed:
            raise AgentError("this run has ended, and has logged out of Snowflake")
        parameters = self._connection.parameters | self._memo.get("emulator", self._start_emulator)
        if role is not None:
            parameters |= {"role": sql.identifier(role), "secondary_roles": "NONE"}
        # A few refused logins lock a user out, so none is repeated, and none overlaps until one has worked.
        with ExitStack() as turn:
            if not self._logins:
                turn.enter_context(self._memo.lock("first login"))
            refusal = self._refusals.get(role) or self._refusals.get(None)
            if refusal:
                raise refusal
            try:
                login = wait_out_throttling(lambda: Login(self._connection, parameters))
            except AgentError as error:
                self._refusals[role if self._logins else None] = error
                raise
            self._logins.append(login)
        if role is not None:
            login.read(sql.NO_SECONDARY_ROLES)
        return login

    def _start_emulator(self) -> dict[str, Any]:
        file, script = self._connection.emulator_file, self._connection.emulator_script
        if file is None:
            return {}
        from agent_provider.emulator import Emulator, Script, SetupError

        try:
            return self._cleanup.enter_context(Emulator(Script.load(script) if script else None, file=file)).connection
        except SetupError as error:
            raise AgentError(str(error)) from None

    @property
    def identity(self) -> Identity:
        def ask() -> Identity:
            account, region, role, user = self.session().read(_WHO_AM_I)[0].values()
            return Identity(f"{region}.{account}", role, user)  # An account's locator is unique only in its region.

        return self._memo.get("identity", ask)

    def require(self, expected: str) -> None:
        if self.identity.account != expected:
            raise AgentError(
                f"this stack's agents are in account {expected}, and its connection now leads to "
                f"{self.identity.account}. Nothing was changed. Point {CONNECTION_KEY} or the SNOWFLAKE_* variables "
                "back, or run `pulumi stack init NAME` to start a stack for the other account"
            )

    def close(self) -> None:
        """Log out, which also ends any temporary agent. It takes two seconds at most, and may be called again."""
        self._closed = True
        logins, self._logins = self._logins, []
        deadline.ends_within(LOGOUT_TIMEOUT_SECONDS, *(deadline.start(login.close) for login in logins))
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
