"""Who is asked: the deployed agent, or temporary copies of a spec."""

import threading
from concurrent.futures import Future
from typing import Protocol, Self

from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.snowflake import looking, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import Locks
from agent_provider.snowflake.copies import Copies
from agent_provider.snowflake.session import NOT_FOUND, Login, Refused
from agent_provider.testing.tools import SpecTools


class Respondent(Protocol):
    tools: SpecTools

    def reach(self, role: str | None) -> tuple[Login, Name]:
        """A login as that role, and the name by which it finds the agent."""


class DeployedAgent:
    def __init__(self, account: Account, name: Name, spec: Json) -> None:
        self.tools = SpecTools(spec)
        self._account = account
        self._name = name

    @classmethod
    def find(cls, account: Account, name: Name, spec: Json) -> Self | None:
        """With the tools that it has in the account, or those of `spec` if they are hidden. None if it is not seen."""
        try:
            (row,) = account.session().read(sql.describe(name))
        except Refused as error:
            if error.code in NOT_FOUND:
                return None
            raise
        return cls(account, name, looking.parse_spec(row) or spec)

    def reach(self, role: str | None) -> tuple[Login, Name]:
        return self._account.session(role).login(), self._name


class CandidateAgent:
    """A copy is seen only in the session that made it. So each role has its own, and a new one after a lost login."""

    def __init__(self, copies: Copies, name: Name, spec: Json) -> None:
        self.tools = SpecTools(spec)
        self._copies = copies
        self._name = name
        self._spec = spec
        self._locks = Locks[str | None]()
        self._made: dict[str | None, Future[tuple[Login, Name]]] = {}
        self._keepers: list[threading.Thread] = []
        self._finished = threading.Event()

    def reach(self, role: str | None) -> tuple[Login, Name]:
        with self._locks[role]:
            if role not in self._made or self._made[role].result()[0].lost:
                self._made[role] = Future()
                keeper = threading.Thread(target=self._keep, args=(role, self._made[role]), daemon=True)
                self._keepers.append(keeper)
                keeper.start()
            return self._made[role].result()

    def _keep(self, role: str | None, made: Future[tuple[Login, Name]]) -> None:
        """A copy lasts while `Copies.use` runs, and the rules need every role's copy through all their rounds."""

        def lend(login: Login, copy: Name) -> None:
            made.set_result((login, copy))
            self._finished.wait()

        try:
            self._copies.use(self._name, self._spec, role, lend)
        except BaseException as error:
            if not made.done():
                made.set_exception(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        for keeper in self._keepers:
            keeper.join()
