"""Temporary copies of a spec, which no other session can see."""

import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self

from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json, digest, strings
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.snowflake import looking, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import fix_for, with_advice
from agent_provider.snowflake.concurrency import Memo
from agent_provider.snowflake.session import Interrupted, Login, Refused, SessionLost, retrying


class CopyRefused(AgentError):
    pass


class Copy(NamedTuple):
    """It lives and dies with its login."""

    login: Login
    name: Name


def _drop(copy: Copy) -> None:
    with suppress(Interrupted, Refused):  # It ends with its session in any case.
        copy.login.read(sql.statement(copy.name, steps.Drop()))


class Copies:
    """A copy is dropped in the background, so that its user can go on. Leaving the `with` block waits for that."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._drops = ThreadPoolExecutor()
        self._spellings = Memo[tuple[Name, str], Json | None]()

    @contextmanager
    def use(self, agent: Name, spec: Json, role: str | None = None) -> Iterator[Copy]:
        copy = retrying(Interrupted, lambda: self._create(agent, spec, role))
        try:
            yield copy
        finally:
            self._drops.submit(_drop, copy)

    def _create(self, agent: Name, spec: Json, role: str | None) -> Copy:
        # Under its own name the copy would hide the real agent from the session.
        name = agent._replace(name=f"{agent.name[:200]}_GATE_{secrets.token_hex(6).upper()}")
        copy = Copy(self._account.session(role).login(), name)
        self._account.before_write()
        try:
            copy.login.execute(sql.create_temporary(name, spec))
        except Refused as error:
            advised = with_advice(error, "Snowflake refused a temporary copy of the spec", fix_for(agent, None, error))
            raise CopyRefused(str(advised)) from None
        except Interrupted:
            self._drops.submit(_drop, copy)  # It may have been made.
            raise
        return copy

    def spelling(self, agent: Name, spec: Json) -> Json | None:
        """The spec as DESCRIBE would show it."""

        def describe() -> Json | None:
            with self.use(agent, spec) as copy:
                return looking.parse_spec(copy.login.read(sql.describe(copy.name))[0])

        return self._spellings.get((agent, digest(spec)), lambda: retrying(SessionLost, describe))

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
