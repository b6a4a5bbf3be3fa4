"""A stack's agents as the account has them. Only reads are sent."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name, parse_parts
from agent_provider.definition.references import Kind, Target, called_agents
from agent_provider.loading.agents import LoadedAgent
from agent_provider.loading.stack import Stack
from agent_provider.planning.existing import Existing
from agent_provider.planning.mark import Mark
from agent_provider.planning.property_kinds import Source
from agent_provider.planning.status import Status, assess
from agent_provider.snowflake import catalog, looking, versions
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import map_at_once, together


class Surveyed(NamedTuple):
    name: Name
    status: Status
    existing: Existing | None
    # The agents that it calls, and that cannot be found.
    missing_callees: list[Name]


@dataclass(frozen=True)
class Survey:
    agents: list[Surveyed]
    # The agents in the stack's schemas that no file describes, each with its mark.
    undescribed: dict[Name, Mark | None]


def read_agent(account: Account, name: Name, sources: Collection[Source] = ()) -> Existing | None:
    existing = looking.look(account, name, sources)
    return existing and versions.with_served_specs(account, name, existing)


def survey(account: Account, stack: Stack, stack_name: str) -> Survey:
    forbidden = set(map(parse_parts, stack.config.settings.policy.forbidden_roles))

    def look_at(agent: LoadedAgent) -> Surveyed:
        desired = agent.definition
        existing = read_agent(
            account, desired.name, looking.sources_for(desired) | ({Source.GRANTS} if forbidden else set())
        )
        status = assess(desired, existing, stack_name, held=agent.options.hold, forbidden_roles=forbidden)
        return Surveyed(desired.name, status, existing, _missing_callees(account, desired, existing))

    agents, undescribed = together(
        lambda: map_at_once(look_at, stack.agents.values()), lambda: _undescribed(account, stack)
    )
    return Survey(sorted(agents, key=lambda each: each.name), undescribed)


def _missing_callees(account: Account, agent: Definition, existing: Existing | None) -> list[Name]:
    served = existing.served.data if existing else None
    callees = called_agents(agent.name, agent.spec if served is None else served)
    return [callee for callee in callees if not catalog.exists(account, Target(Kind.AGENT, callee))]


def _undescribed(account: Account, stack: Stack) -> dict[Name, Mark | None]:
    settings = stack.config.settings
    schemas = sorted({(settings.database or "", settings.schema_ or ""), *(name[:2] for name in stack.templates)})
    listed = zip(schemas, map_at_once(lambda schema: catalog.agents_in(account, *schema), schemas), strict=True)
    names = sorted({Name(*schema, row["name"]) for schema, rows in listed for row in rows or ()} - stack.agents.keys())
    found = map_at_once(lambda name: looking.look(account, name), names)
    return {name: existing.mark for name, existing in zip(names, found, strict=True) if existing}
