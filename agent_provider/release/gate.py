"""Trying a spec on a temporary agent, which no other session can see, before it is written anywhere else.

Each function hands the dropping of its copy to `tidy`, so that the caller can go on and wait for that later.
"""

import secrets
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from typing import TypeVar

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json, analyst_tools, strings
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.verdict import Result
from agent_provider.release.advice import with_advice
from agent_provider.release.smoke import Asker, OnResult
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import each
from agent_provider.snowflake.session import Interrupted, Login, Refused, retrying

T = TypeVar("T")


def _drop(login: Login, scratch: Name) -> None:
    with suppress(Interrupted, Refused):  # It ends with its session in any case.
        login.read(sql.statement(scratch, steps.Drop()))


def _on_a_copy(
    account: Account, role: str | None, agent: Definition, use: Callable[[Login, Name], T], tidy: Executor
) -> T:
    """A new login has no temporary agents, so an interruption starts the whole trial again."""

    def attempt() -> T:
        login = account.session(role).login()
        # Under its own name the copy would hide the real agent from the session.
        scratch = agent.name._replace(name=f"{agent.name.name[:200]}_GATE_{secrets.token_hex(6).upper()}")
        account.before_write()
        try:
            try:
                login.execute(sql.create_temporary(scratch, agent.spec))
            except Refused as error:
                raise with_advice(error, "Snowflake refused a temporary copy of the spec", agent.name, None) from None
            return use(login, scratch)
        finally:
            tidy.submit(_drop, login, scratch)

    return retrying(Interrupted, attempt)


def server_spelling(account: Account, agent: Definition, tidy: Executor) -> Json | None:
    """The spec as DESCRIBE would show it."""
    return _on_a_copy(
        account, None, agent, lambda login, name: catalog.parse_spec(login.read(sql.describe(name))[0]), tidy
    )


def require_intact_dollars(account: Account, agent: Definition, tidy: Executor) -> None:
    """`$$` travels as JSON escapes, and nobody has shown that Snowflake decodes them."""
    sent = {text.strip() for text in strings(agent.spec) if "$$" in text}
    if sent and not sent <= {text.strip() for text in strings(server_spelling(account, agent, tidy))}:
        raise AgentError(
            "this account does not store `$$` in a spec as it was sent. Nothing was changed. Reword the text"
        )


def try_spec(account: Account, agent: Definition, tidy: Executor, on_result: OnResult = lambda _: None) -> list[Result]:
    """Each role asks its cases of a copy in its own session."""

    def as_role(role: str | None) -> list[Result]:
        def ask(login: Login, scratch: Name) -> list[Result]:
            asker = Asker(account, login, scratch, analyst_tools(agent.spec))
            return each(asker.run, (case for case in agent.cases if case.role == role))

        results = _on_a_copy(account, role, agent, ask, tidy)
        for result in results:
            on_result(result)
        return results

    by_role = each(as_role, dict.fromkeys(case.role for case in agent.cases))
    by_case = {result.case: result for results in by_role for result in results}
    return [by_case[case.name] for case in agent.cases]
