"""Refreshing and retiring an agent that state knows."""

from dataclasses import replace
from typing import NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.drift import Fingerprint, Record, live_definition, release_drift
from agent_provider.planning.planner import plan_retirement
from agent_provider.release.apply import Plan, apply
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import schema_grants
from agent_provider.snowflake.concurrency import together


class Unseen(AgentError):
    """The agent may or may not exist."""


class Refreshed(NamedTuple):
    record: Record
    live: Definition
    drift: list[str]


def require_gone(account: Account, record: Record) -> None:
    """An agent that cannot be seen is gone only if the role that last saw it can still see its schema."""
    name, role = record.definition.name, account.identity.role
    if role != record.role:
        raise Unseen(f"role {role} cannot see the agent, and role {record.role} last did. Connect as {record.role}.")
    if not catalog.schema_is_visible(account, name):
        raise Unseen(f"role {role} cannot see the agent's schema. Likely fix: {schema_grants(name, role)}")


def refresh(account: Account, record: Record) -> Refreshed | None:
    recorded = record.definition
    _, existing = together(
        lambda: account.require(record.account),
        lambda: catalog.look(account, recorded.name, grants=bool(recorded.grants), listing=recorded.intelligence),
    )
    if existing is None:
        require_gone(account, record)
        return None
    seen = replace(record, role=account.identity.role, seen=Fingerprint.of(existing, record.seen))
    return Refreshed(seen, live_definition(record, existing), release_drift(record, existing))


def retire(account: Account, record: Record) -> None:
    name = record.definition.name
    sent: list[steps.Step] = []

    def decide() -> Plan:
        _, existing = together(lambda: account.require(record.account), lambda: catalog.look_at_versions(account, name))
        if existing is None:
            require_gone(account, record)
            return []
        planned = plan_retirement(existing, record.claim)
        if steps.Drop() not in planned and not sent:
            ours = existing.is_marked_by(record.claim.stack)
            account.say(f"{name} was left in place: {'another resource claims it' if ours else 'it is no longer ours'}")
        sent.extend(planned)
        return planned

    with account.lookups.memo.lock(("agent", name)):
        apply(account, name, decide(), decide, lambda: None)
    if steps.Drop() in sent:
        account.say(f"{name} was dropped. Within Time Travel, this brings it back: {sql.undrop(name)};")
