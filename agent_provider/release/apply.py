"""Sending a plan's steps, one statement at a time."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from agent_provider.definition.names import Name
from agent_provider.planning import steps
from agent_provider.planning.mark import LISTING
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import with_advice
from agent_provider.snowflake.concurrency import together
from agent_provider.snowflake.session import Refused, ReplyLost, retrying

T = TypeVar("T")
Plan = Sequence[steps.Step]

_NO_INTELLIGENCE = (
    "was not listed, because this role sees no Snowflake Intelligence object. Without one, users see every agent "
    "that they may use. If the account has one, grant this role MODIFY on it and run `pulumi up --refresh`. "
    "Creating one hides every agent that is not added to it, so that is left to an administrator"
)


def apply(account: Account, agent: Name, plan: Plan, plan_again: Callable[[], Plan], read_back: Callable[[], T]) -> T:
    """A write whose reply was lost may have run, so it is never repeated: we look, and plan again."""
    prepared = [plan]

    def send(part: Plan) -> None:
        for step in part:
            account.before_write()
            if isinstance(step, steps.SetListed):
                _set_listed(account, agent, step)
            else:
                _send(account, agent, step)

    def attempt() -> T:
        planned = prepared.pop() if prepared else plan_again()
        cut = max((at for at, step in enumerate(planned, 1) if not isinstance(step, steps.Finishing)), default=0)
        send(planned[:cut])
        result: T = together(lambda: send(planned[cut:]), read_back)[1]
        return result

    return retrying(ReplyLost, attempt)


def _send(account: Account, agent: Name, step: steps.Step, intelligence: str = "") -> None:
    statement = sql.statement(agent, step, intelligence)
    try:
        account.session().write(statement)
    except Refused as error:
        if isinstance(step, steps.SetListed) and ("already present" if step.listed else "was not found") in str(error):
            return  # A replace may or may not keep the listing, and neither statement can be repeated.
        brief = re.split(r"\n|\$\$| = '", statement.replace(f" {sql.identifier(*agent)}", ""), maxsplit=1)[0]
        raise with_advice(error, f"{brief.rstrip(' =')} failed", agent, step, intelligence) from None
    if isinstance(step, steps.Create | steps.Drop):
        account.lookups.memo.peek(LISTING, set()).discard(agent)


def _set_listed(account: Account, agent: Name, step: steps.SetListed) -> None:
    intelligence = catalog.intelligence_object(account)
    if intelligence is None:
        account.say(f"warning: {agent} {_NO_INTELLIGENCE}")
        return
    try:
        _send(account, agent, step, intelligence)
    except ReplyLost:
        account.lookups.memo.forget(LISTING)
        raise
    members: set[Name] = account.lookups.memo.peek(LISTING, set())
    (members.add if step.listed else members.discard)(agent)
