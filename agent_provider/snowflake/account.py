"""One run's access to Snowflake: a session for each role, and what the run has already looked up."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.errors import AgentError
from agent_provider.snowflake import sql
from agent_provider.snowflake.concurrency import MAX_AT_ONCE, Memo, each
from agent_provider.snowflake.connection import Connection
from agent_provider.snowflake.lookups import Lookups
from agent_provider.snowflake.session import Login, LoginFailed, Session


class Identity(NamedTuple):
    account: str
    role: str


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
        self._refusals: dict[str | None, LoginFailed] = {}
        self._cleanup = ExitStack()

    def session(self, role: str | None = None) -> Session:
        """The connection's own session, or one that has the given role's privileges and no others."""
        return self._memo.get(("session", role), lambda: Session(lambda: self._log_in(role)))

    def _log_in(self, role: str | None) -> Login:
        parameters = self._connection.parameters | self._memo.get("emulator", self._start_emulator)
        if role is not None:
            parameters |= {"role": sql.identifier(role), "secondary_roles": "NONE"}
        # A few refused logins lock a user out, so none is repeated, and none overlaps until one has worked.
        with ExitStack() as turn:
            if not self._logins:
                turn.enter_context(self._memo.lock("first login"))
            refusal = self._refusals.get(role) or self._refusals.get(None)
            if refusal:
                raise LoginFailed(str(refusal))
            try:
                login = Login(self._connection, parameters)
            except LoginFailed as error:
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
            account, region, role = self.session().read(sql.WHO_AM_I)[0].values()
            return Identity(f"{region}.{account}", role)  # An account's locator is unique only in its region.

        return self._memo.get("identity", ask)

    def require(self, expected: str) -> None:
        if self.identity.account != expected:
            raise AgentError(
                f"this stack's agents are in account {expected}, and its connection now leads to "
                f"{self.identity.account}. Nothing was changed. Point {CONNECTION_KEY} or the SNOWFLAKE_* variables "
                "back, or run `pulumi stack init NAME` to start a stack for the other account"
            )

    def close(self) -> None:
        """Log out, which also ends any temporary agent."""
        each(lambda login: login.close(), self._logins)
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
