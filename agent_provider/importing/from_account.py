"""Agents and the views that they read, as they are in Snowflake. Nothing is written."""

from collections.abc import Callable, Collection
from contextlib import suppress

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name, spell
from agent_provider.definition.properties import SHARED, TAGS, WHOLE
from agent_provider.definition.references import views_read
from agent_provider.deployed.mark import Mark
from agent_provider.errors import AgentError
from agent_provider.importing.found import Found, FoundView, Skipped
from agent_provider.importing.gathered import GatheredViews
from agent_provider.planning import steps
from agent_provider.snowflake import catalog, looking, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import schema_grants
from agent_provider.snowflake.concurrency import map_at_once
from agent_provider.snowflake.fingerprints import read_view_text
from agent_provider.snowflake.properties import STORED
from agent_provider.snowflake.session import Refused
from agent_provider.snowflake.views import grants_on, owners_in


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

    return map_at_once(read, names)


def views_read_by(agents: list[Found | Skipped]) -> list[Name]:
    definitions = (each.definition for each in agents if isinstance(each, Found))
    return sorted({view for agent in definitions for view in views_read(agent.name, agent.spec)})


def read_views(account: Account, names: Collection[Name], views: GatheredViews) -> None:
    role, schemas = account.identity.role, sorted({name[:2] for name in names})
    owners = dict(zip(schemas, map_at_once(lambda schema: owners_in(account, schema), schemas), strict=True))

    def read(name: Name) -> FoundView | Refused:
        owner = (owners[name[:2]] or {}).get(name.name, "")
        try:
            text, grants = read_view_text(account, name), grants_on(account, name)
        except Refused as error:
            return error
        return FoundView(str(name), name, "yaml", text, grants, "" if owner == role else owner)

    for name, view in zip(names, map_at_once(read, names), strict=True):
        if isinstance(view, FoundView):
            views.add(view)
        else:  # Agents often read views that are somebody else's, so this is no error.
            advice = f"Try: GRANT REFERENCES ON SEMANTIC VIEW {name} TO ROLE {spell(role)};"
            views.remark(name, f"this view cannot be read, so it gets no file: {view} {advice}")


def _read(account: Account, name: Name) -> Found | Skipped:
    picture = looking.look(account, name, STORED.keys() - {TAGS.key})
    role = account.identity.role
    if picture is None:
        advice = f"Try: GRANT MODIFY ON AGENT {name} TO ROLE {spell(role)};"
        return Skipped(str(name), f"it does not exist, or the role cannot see it. {advice}")
    with suppress(Refused):  # Reading tags takes a warehouse, and a tag that no file declares is left alone.
        picture = looking.with_properties(account, name, picture, [TAGS.key])
    spec = next((each.data for each in (picture.served, picture.live) if each.data is not None), None)
    if spec is None:
        if picture.has_live:
            advice = f"Try: GRANT ROLE {spell(picture.owner)} TO ROLE {spell(role)};"
            return Skipped(str(name), f"it is secure, so only its owner can read its spec. {advice}")
        advice = f"Try: {sql.statement(name, steps.AddLive())};"
        return Skipped(str(name), f"it has no LIVE version, and its files cannot be downloaded. {advice}")

    refusal = "so `pulumi up` refuses it until its `adopt` entry says `overwrite: true`"
    note = picture.doubt and f"{picture.doubt}, {refusal}"
    values = {row.field: picture.properties[row.key] for row in WHOLE}
    values |= {row.field: row.from_entries(picture.properties.get(row.key, {})) for row in SHARED}
    mark = picture.mark or Mark("")
    other_owner = "" if picture.owner == role else picture.owner
    found = Found(Definition(name, spec, **values), mark.stack, note)
    return found._replace(marked_by_name=mark.stack_name, other_owner=other_owner)
