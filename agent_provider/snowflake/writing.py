"""Sending one write to an agent."""

import re
from collections.abc import Callable

from agent_provider.definition.names import Name
from agent_provider.planning import steps
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import fix_for, with_advice
from agent_provider.snowflake.properties import STORED
from agent_provider.snowflake.session import Refused


def write(
    account: Account, agent: Name, step: steps.AgentWrite | steps.SetProperty, warn: Callable[[str], None]
) -> None:
    """Raises ReplyLost if the statement may have run."""
    statement = ""

    def send(text: str) -> None:
        nonlocal statement
        account.before_write()
        account.session().write(statement := text)

    try:
        if isinstance(step, steps.SetProperty):
            STORED[step.key].write(account, agent, step, send, warn)
            return
        send(sql.statement(agent, step))
    except Refused as error:
        brief = re.split(r"\n|\$\$| = '", statement.replace(f" {sql.identifier(*agent)}", ""), maxsplit=1)[0]
        if isinstance(step, steps.SetProperty):
            fix = STORED[step.key].fix(account, agent, step, error)
        else:
            fix = fix_for(agent, step, error)
        raise with_advice(error, f"{brief.rstrip(' =')} failed", fix) from None
    finally:
        # A replace may or may not keep the listing.
        if isinstance(step, steps.Create) and step.copy_grants and catalog.is_listed(account, agent):
            catalog.forget_listing(account, agent)
    if isinstance(step, steps.Drop):
        account.lookups.set_listed(agent, False)
