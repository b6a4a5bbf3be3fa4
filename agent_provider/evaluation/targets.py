"""Who is asked: the deployed agent, or temporary copies of a spec."""

from contextlib import ExitStack
from typing import Protocol, Self

from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.evaluation.tools import SpecTools
from agent_provider.snowflake import looking, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import Locks, Memo
from agent_provider.snowflake.copies import Copies, Copy
from agent_provider.snowflake.session import NOT_FOUND, Login, Refused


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
        self._made = Memo[str | None, Copy]()
        self._in_use = ExitStack()

    def reach(self, role: str | None) -> tuple[Login, Name]:
        def make() -> Copy:
            return self._in_use.enter_context(self._copies.use(self._name, self._spec, role))

        with self._locks[role]:
            if self._made.get(role, make).login.lost:
                self._made.forget(role)
            return self._made.get(role, make)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._in_use.close()
