"""Temporary copies of a spec, which no other session can see."""

import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self, TypeVar

from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json, strings
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.snowflake import looking, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import with_advice
from agent_provider.snowflake.session import Interrupted, Login, Refused, retrying

T = TypeVar("T")


def _drop(login: Login, copy: Name) -> None:
    with suppress(Interrupted, Refused):  # It ends with its session in any case.
        login.read(sql.statement(copy, steps.Drop()))


class Copies:
    """A copy is dropped in the background, so that its user can go on. Leaving the `with` block waits for that."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._drops = ThreadPoolExecutor()

    def use(self, agent: Name, spec: Json, role: str | None, action: Callable[[Login, Name], T]) -> T:
        """A new login has no temporary agents, so an interruption starts `action` again, on a new copy."""

        def attempt() -> T:
            login = self._account.session(role).login()
            # Under its own name the copy would hide the real agent from the session.
            copy = agent._replace(name=f"{agent.name[:200]}_GATE_{secrets.token_hex(6).upper()}")
            self._account.before_write()
            try:
                try:
                    login.execute(sql.create_temporary(copy, spec))
                except Refused as error:
                    raise with_advice(error, "Snowflake refused a temporary copy of the spec", agent, None) from None
                return action(login, copy)
            finally:
                self._drops.submit(_drop, login, copy)

        return retrying(Interrupted, attempt)

    def spelling(self, agent: Name, spec: Json) -> Json | None:
        """The spec as DESCRIBE would show it."""
        return self.use(agent, spec, None, lambda login, copy: looking.parse_spec(login.read(sql.describe(copy))[0]))

    def keeps_dollars(self, agent: Name, spec: Json) -> bool:
        """`$$` travels as JSON escapes, and nobody has shown that Snowflake decodes them."""
        sent = {text.strip() for text in strings(spec) if "$$" in text}
        return not sent or sent <= {text.strip() for text in strings(self.spelling(agent, spec))}

    def require_intact_dollars(self, agent: Name, spec: Json) -> None:
        if not self.keeps_dollars(agent, spec):
            raise AgentError(
                "this account does not store `$$` in a spec as it was sent. Nothing was changed. Reword the text"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._drops.shutdown()
