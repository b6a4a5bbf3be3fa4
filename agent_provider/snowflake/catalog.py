"""Reading what is in an account. To Snowflake, missing and forbidden look the same, and so they do here."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agent_provider.definition.agent import PRIVILEGES, Grant
from agent_provider.definition.names import Name, parse_parts
from agent_provider.definition.references import Kind, Target
from agent_provider.definition.spec import Json, digest, mapping
from agent_provider.planning.existing import Existing, Version, version_number
from agent_provider.planning.mark import LISTING, Mark
from agent_provider.snowflake import sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import each, together
from agent_provider.snowflake.session import FORBIDDEN, NOT_FOUND, Refused, Rows

_SHORTCUTS = ("DEFAULT", "FIRST", "LAST", "LIVE")


def _rows(account: Account, statement: str) -> Rows | None:
    try:
        return account.session().read(statement)
    except Refused as error:
        if error.code in NOT_FOUND:
            return None
        raise


def _show_agent(name: Name) -> str:
    return sql.show_like(Target(Kind.AGENT, name))


def is_visible(account: Account, name: Name) -> bool:
    return _rows(account, sql.describe(name)) is not None


def schema_is_visible(account: Account, name: Name) -> bool:
    return _rows(account, _show_agent(name)) is not None


def look(account: Account, name: Name, *, grants: bool = False, listing: bool = False) -> Existing | None:
    """Grants and the listing are read when asked for, or when the mark says that a file declared some."""

    def read_grants() -> frozenset[Grant]:
        return frozenset(_grants(name, _rows(account, sql.show_grants(name)) or []))

    existing, shown, held, _ = together(
        lambda: look_at_versions(account, name),
        lambda: _rows(account, _show_agent(name)),
        read_grants if grants else None,
        (lambda: listed_agents(account)) if listing else None,
    )
    if existing is None:
        return None
    mark: Mark = existing.mark or Mark("")
    members = listed_agents(account) if listing or LISTING in mark.declared else None
    found: Existing = replace(
        existing,
        secure=any(row["name"] == name.name and is_secure(row) for row in shown or ()),
        grants=held if grants else read_grants() if mark.declares_grants else frozenset(),
        listed=None if members is None else name in members,
    )
    return found


def look_at_versions(account: Account, name: Name) -> Existing | None:
    """All but SECURE, the grants and the listing."""
    described, versions = each(
        lambda statement: _rows(account, statement), (sql.describe(name), sql.show_versions(name))
    )
    return _existing(described[0], versions) if described and versions else None


def is_secure(row: dict[str, Any]) -> bool:
    return str(row.get("is_secure")).lower() == "true"


def parse_spec(row: dict[str, Any]) -> Json | None:
    return mapping(json.loads(row["agent_spec"])) if row.get("agent_spec") else None


def _existing(row: dict[str, Any], version_rows: Rows) -> Existing:
    committed = [each for each in version_rows if each["name"]]  # LIVE is the row with no name.
    versions = (
        Version(version_number(each["name"]), each["comment"] or "", None if spec is None else digest(spec))
        for each, spec in zip(committed, map(parse_spec, committed), strict=True)
    )
    aliases = json.loads(row["aliases"] or "{}")
    return Existing(
        spec=parse_spec(row),
        versions=tuple(sorted(versions, key=lambda version: version.number)),
        stored_comment=row["comment"] or "",
        profile=mapping(json.loads(row["profile"] or "{}")),
        owner=row["owner"],
        default=(row["default_version_name"] or "LAST").upper(),
        has_live=len(committed) < len(version_rows),
        aliases={alias: version_number(at) for alias, at in aliases.items() if alias not in _SHORTCUTS and "$" in at},
    )


def _grants(agent: Name, rows: Rows) -> Iterator[Grant]:
    """The direct grants that a file could have declared."""
    for row in rows:
        kind, shown = row["granted_to"], row["grantee_name"]
        direct = str(row.get("is_inherited")).lower() != "true"
        if direct and row["privilege"] in PRIVILEGES and kind in ("ROLE", "DATABASE_ROLE"):
            parts = _as_shown(shown, qualified=kind != "ROLE")
            yield Grant(row["privilege"], parts if kind == "ROLE" else (agent.database, *parts)[-2:])


def _as_shown(shown: str, *, qualified: bool) -> tuple[str, ...]:
    """No source says whether SHOW GRANTS quotes a name that needs quotes, so take it either way."""
    try:
        if '"' in shown:
            return parse_parts(shown, most=2 if qualified else 1)
    except ValueError:
        pass
    return tuple(shown.split(".", 1)) if qualified else (shown,)


def agents_in(account: Account, database: str, schema: str) -> Rows | None:
    return _rows(account, sql.show_all(Kind.AGENT, database, schema))


def intelligence_object(account: Account) -> str | None:
    rows = account.lookups.memo.get("intelligence", lambda: account.session().read(sql.SHOW_INTELLIGENCES))
    return rows[0]["name"] if rows else None


def listed_agents(account: Account) -> set[Name] | None:
    """Read once for a run, since it names every listed agent. Whoever changes the listing updates this set."""
    intelligence = intelligence_object(account)
    if intelligence is None:
        return None

    def read() -> set[Name]:
        rows = account.session().read(sql.show_listing(intelligence))
        return {Name(row["database_name"], row["schema_name"], row["name"]) for row in rows}

    return account.lookups.memo.get(LISTING, read)


def exists(account: Account, target: Target) -> bool:
    """One listing serves every object of a kind in a schema.

    A listing stops at 10,000 rows and may be older than an object that this run made, so a miss is asked for by name.
    """

    def names(statement: str) -> set[str]:
        try:
            return {row["name"] for row in _rows(account, statement) or ()}
        except Refused as error:
            if error.code != FORBIDDEN:
                raise
            return set()

    def once(statement: str) -> set[str]:
        return account.lookups.memo.get(statement, lambda: names(statement))

    if not target.parts:
        return False
    if target.kind == Kind.STAGE_FILE:
        file = target.file.strip("/")
        return not file or any(f"/{file}/" in f"/{name}/" for name in once(sql.show_like(target)))
    *schema, name = target.parts
    return bool(schema and name in once(sql.show_all(target.kind, *schema))) or name in once(sql.show_like(target))
