"""Refreshing and retiring an agent that state knows."""

from dataclasses import replace
from typing import NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.drift import live_definition, release_drift, stopped_half_way
from agent_provider.planning.existing import Existing
from agent_provider.planning.planner import plan_retirement
from agent_provider.planning.record import Failure, Record, Snapshot
from agent_provider.release.deployment import Deployment, Reporter
from agent_provider.release.editor import Editor
from agent_provider.snowflake import catalog, looking, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import schema_grants
from agent_provider.snowflake.concurrency import together
from agent_provider.snowflake.copies import Copies

_GONE = "the agent was dropped, or this role can no longer see it, so Pulumi forgets it"


class Invisible(AgentError):
    """The agent may or may not exist."""


class Refreshed(NamedTuple):
    record: Record
    live: Definition
    drift: list[str]


def require_gone(account: Account, record: Record) -> None:
    """An agent that cannot be seen counts as gone only if the role that last saw it can still see its schema."""
    name, role = record.definition.name, account.identity.role
    if role != record.role:
        raise Invisible(f"role {role} cannot see the agent, and role {record.role} last did. Connect as {record.role}.")
    if catalog.show_agent(account, name) is None:
        raise Invisible(f"role {role} cannot see the agent's schema. Likely fix: {schema_grants(name, role)}")


def _editor(account: Account, record: Record, reporter: Reporter) -> Editor:
    agent = record.definition
    editor = Editor(account, Copies(account), agent.name, looking.sources_for(agent), reporter.warn)
    editor.know(record.spec)
    return editor


def refresh(account: Account, record: Record, reporter: Reporter) -> Refreshed | None:
    _, existing = together(lambda: account.require(record.account), _editor(account, record, reporter).look)
    if existing is None:
        require_gone(account, record)
        reporter.warn(_GONE)
        return None
    seen = replace(record, role=account.identity.role, seen=Snapshot.of(existing, record.seen))
    return Refreshed(seen, live_definition(record.definition, existing), release_drift(record, existing))


def _is_unsettled(failure: Failure, existing: Existing, stack: str) -> bool:
    left_behind = stopped_half_way(existing) or existing.draft.matches(failure.attempted.spec_digest)
    return not failure.settled and existing.belongs_to(stack) and left_behind


def retire(deployment: Deployment, record: Record, reporter: Reporter) -> None:
    account, name = deployment.account, record.definition.name
    if deployment.failed:
        raise AgentError(
            f"the agent was kept, because {min(deployment.failed)} failed in this run and may have been meant to "
            "replace it. Correct that failure, and run `pulumi up` again"
        )
    deployment.require_not_cancelled()
    editor = _editor(account, record, reporter)

    def decide() -> steps.Plan:
        _, existing = together(
            lambda: account.require(record.account),
            lambda: editor.look(download=record.failure is not None, properties=False),
        )
        planned = plan_retirement(existing, record.claim) if existing else []
        if existing is None:
            require_gone(account, record)
        if editor.sent or steps.Drop() in planned:
            return planned
        if existing and record.failure and _is_unsettled(record.failure, existing, record.claim.stack):
            # This resource is all that remembers the failure, so forgetting it would let the next `up` succeed.
            raise AgentError("this resource's release failed half way, and the agent stays. Run `pulumi up --refresh`")
        if existing is None:
            reporter.warn(_GONE)
        elif not existing.belongs_to(record.claim.stack):
            reporter.say(f"{name} was left in place: it is no longer ours")
        elif existing.mark and not existing.mark.tokens:
            drop = sql.statement(name, steps.Drop())
            reporter.warn(
                f"{name} was left in place: its mark, which says who may drop it, was lost. To drop it: {drop};"
            )
        else:
            reporter.say(f"{name} was left in place: another resource claims it")
        return planned

    with deployment.locks[name]:
        editor.carry_out(decide(), decide)
    if steps.Drop() in editor.sent:
        reporter.say(f"{name} was dropped. Within Time Travel, this brings it back: {sql.undrop(name)};")
