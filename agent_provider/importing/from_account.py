"""Agents as they are in Snowflake. Only DESCRIBE and SHOW are sent."""

from collections.abc import Callable

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name, spell
from agent_provider.errors import AgentError
from agent_provider.importing.found import Found, Skipped
from agent_provider.planning import steps
from agent_provider.planning.planner import serves_what_it_shows
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import schema_grants
from agent_provider.snowflake.concurrency import each
from agent_provider.snowflake.session import Refused


def names_in(account: Account, parts: tuple[str, ...]) -> list[Name]:
    """The agents that `DB.SCHEMA` or `DB.SCHEMA.NAME` stands for."""
    if len(parts) == 3:
        return [Name(*parts)]
    rows = catalog.agents_in(account, *parts)
    if rows is None:
        role = account.identity.role
        fix = schema_grants(parts, role)
        raise AgentError(f"role {role} cannot see the schema {spell(*parts)}. Check its name, or: {fix}")
    return [Name(parts[0], parts[1], row["name"]) for row in rows]


def read_agents(account: Account, names: list[Name], on_read: Callable[[], None]) -> list[Found | Skipped]:
    def read(name: Name) -> Found | Skipped:
        try:
            return _read(account, name)
        except Refused as error:
            return Skipped(str(name), str(error))
        finally:
            on_read()

    return each(read, names)


def _read(account: Account, name: Name) -> Found | Skipped:
    existing = catalog.look(account, name, grants=True, listing=True)
    if existing is None or existing.spec is None:
        role = spell(account.identity.role)
        if existing is None:
            reason = f"it does not exist, or the role cannot see it. Try: GRANT MODIFY ON AGENT {name} TO ROLE {role};"
        elif existing.has_live:
            owner = spell(existing.owner)
            reason = f"it is secure, so only its owner can read its spec. Try: GRANT ROLE {owner} TO ROLE {role};"
        else:
            reason = f"it was published and has no LIVE version to read. Try: {sql.statement(name, steps.AddLive())};"
        return Skipped(str(name), reason)

    definition = Definition(
        name, existing.spec, existing.comment, existing.profile, existing.secure, existing.grants, bool(existing.listed)
    )
    note = ""
    if not serves_what_it_shows(existing):
        note = (
            f"its default version ({existing.default}) may not be the spec that was read, so `pulumi up` will ask first"
        )
    return Found(definition, existing.mark.stack if existing.mark else "", note)
