"""How Snowflake reads and writes each property of definition/properties.py that it stores: one row for each."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent_provider.definition.agent import PRIVILEGES, Grant
from agent_provider.definition.names import Name, parse_parts, spell
from agent_provider.definition.properties import ALIAS, COMMENT, GRANTS, LISTING, PROFILE, SECURE, TAGS
from agent_provider.definition.spec import compact
from agent_provider.deployed.evidence import LAST, LIVE
from agent_provider.planning.steps import SetProperty
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import fix_for
from agent_provider.snowflake.session import NOT_FOUND, Interrupted, Refused, Rows
from agent_provider.snowflake.sql import identifier, literal

Fetch = Callable[[Account, Name], Rows | None]
Send = Callable[[str], None]
Warn = Callable[[str], None]
Write = Callable[[Account, Name, SetProperty, Send, Warn], None]

# No source gives the number of this error, so it is known by its words. `doctor` checks them.
ALIAS_IS_TAKEN = re.compile(r"already|in use|duplicate|unique", re.IGNORECASE)

_SHORTCUTS = ("DEFAULT", "FIRST", LAST, LIVE)
_NO_INTELLIGENCE = (
    "the agent was not listed, because this role sees no Snowflake Intelligence object. Without one, users see every "
    "agent that they may use. If the account has one, grant this role MODIFY on it and run `pulumi up --refresh`. "
    "Creating one hides every agent that is not added to it, so that is left to an administrator"
)


@dataclass(frozen=True)
class Stored:
    # Rows that share this function share one statement. It gives None if that does not find the agent.
    fetch: Fetch
    parse: Callable[[Rows, Name], Any]
    write: Write
    # For a write that was refused because something is missing or forbidden.
    fix: Callable[[Account, Name, SetProperty, Refused], str] = lambda _, agent, step, error: fix_for(
        agent, step, error
    )
    # An account may not have it at all, and `fetch` then gives None.
    optional: bool = False


def _rows_of(statement: Callable[[Name], str]) -> Fetch:
    return lambda account, agent: catalog.rows_if_visible(account, statement(agent))


def _altering(clause: Callable[[SetProperty], str]) -> Write:
    return lambda _, agent, step, send, __: send(f"ALTER AGENT {identifier(*agent)} {clause(step)}")


def _parse_secure(rows: Rows, agent: Name) -> bool:
    (row,) = (row for row in rows if row["name"] == agent.name)
    return {"true": True, "false": False}[str(row["is_secure"]).lower()]


def _parse_aliases(rows: Rows, _: Name) -> dict[str, str]:
    aliases = {alias: at for alias, at in json.loads(rows[0]["aliases"] or "{}").items() if alias not in _SHORTCUTS}
    for alias, at in aliases.items():
        if not re.fullmatch(r"(?i)LIVE|VERSION\$\d+", str(at)):
            raise ValueError(f"the alias {alias} is on {at!r}")
    return {alias: at.upper() for alias, at in aliases.items()}


def _write_alias(_: Account, agent: Name, step: SetProperty, send: Send, __: Warn) -> None:
    """Where the account moves an alias in one statement, callers never find it missing."""
    modify = f"ALTER AGENT {identifier(*agent)} MODIFY VERSION"
    unset = f"{modify} {identifier(step.entry)} UNSET ALIAS"
    if step.value is None:
        send(unset)
        return
    give = f"{modify} {identifier(LAST) if step.value == LAST else step.value} SET ALIAS = {identifier(step.entry)}"
    try:
        send(give)
    except Refused as error:
        if step.was is None or not ALIAS_IS_TAKEN.search(error.reason):
            raise
        send(unset)
        send(give)


def _tags_query(agent: Name) -> str:
    arguments = f"{literal(identifier(*agent))}, 'CORTEX AGENT'"
    return f"SELECT * FROM TABLE({identifier(agent.database)}.INFORMATION_SCHEMA.TAG_REFERENCES({arguments}))"


def _parse_tags(rows: Rows, _: Name) -> dict[Name, str]:
    """The others are inherited from the schema, the database or the account."""
    direct = (row for row in rows if row["APPLY_METHOD"] == "MANUAL")
    return {Name(row["TAG_DATABASE"], row["TAG_SCHEMA"], row["TAG_NAME"]): row["TAG_VALUE"] for row in direct}


def _tag_clause(step: SetProperty) -> str:
    tag = identifier(*step.entry)
    return f"UNSET TAG {tag}" if step.value is None else f"SET TAG {tag} = {literal(step.value)}"


def _tag_fix(_: Account, __: Name, step: SetProperty, error: Refused) -> str:
    return f"create the tag {step.entry}, or GRANT APPLY ON TAG {step.entry} TO ROLE {spell(error.role)};"


def direct_grants(rows: Rows, on: Name, privileges: tuple[str, ...] = PRIVILEGES) -> dict[Grant, bool]:
    """Those that a file could have declared."""
    grants = {}
    for row in rows:
        kind, direct = row["granted_to"], str(row.get("is_inherited")).lower() != "true"
        if direct and row["privilege"] in privileges and kind in ("ROLE", "DATABASE_ROLE"):
            parts = grantee_parts(row["grantee_name"], qualified=kind != "ROLE")
            grants[Grant(row["privilege"], parts if kind == "ROLE" else (on.database, *parts)[-2:])] = True
    return grants


def grantee_parts(shown: str, *, qualified: bool) -> tuple[str, ...]:
    """No source says whether SHOW GRANTS quotes a name that needs quotes, so take it either way."""
    try:
        if '"' in shown:
            return parse_parts(shown, most=2 if qualified else 1)
    except ValueError:
        pass
    return tuple(shown.split(".", 1)) if qualified else (shown,)


def grant_statement(on: Name, grant: Grant, *, granted: bool, kind: str = "AGENT") -> str:
    grantee = f"{'DATABASE ROLE' if len(grant.grantee) > 1 else 'ROLE'} {identifier(*grant.grantee)}"
    verb, direction = ("GRANT", "TO") if granted else ("REVOKE", "FROM")
    return f"{verb} {grant.privilege} ON {kind} {identifier(*on)} {direction} {grantee}"


def _grant_fix(_: Account, agent: Name, step: SetProperty, error: Refused) -> str:
    if error.code in NOT_FOUND:
        return f"create the role {spell(*step.entry.grantee)}, or correct its name under `grants`."
    return f"GRANT OWNERSHIP ON AGENT {agent} TO ROLE {spell(error.role)} COPY CURRENT GRANTS;"


def _fetch_listing(account: Account, agent: Name) -> Rows | None:
    listed = catalog.is_listed(account, agent)
    return None if listed is None else [{"name": agent.name}] * listed


def _write_listing(account: Account, agent: Name, step: SetProperty, send: Send, warn: Warn) -> None:
    intelligence = catalog.intelligence_object(account)
    if intelligence is None:
        warn(_NO_INTELLIGENCE)
        return
    verb, done_already = ("ADD", "already present") if step.value else ("DROP", "was not found")
    try:
        send(f"ALTER SNOWFLAKE INTELLIGENCE {identifier(intelligence)} {verb} AGENT {identifier(*agent)}")
    except Interrupted:
        catalog.forget_listing(account, agent)
        raise
    except Refused as error:
        if done_already not in error.reason:  # A replace may or may not keep the listing.
            raise
    account.lookups.set_listed(agent, bool(step.value))


def _listing_fix(account: Account, _: Name, __: SetProperty, error: Refused) -> str:
    intelligence = spell(catalog.intelligence_object(account) or "")
    return f"GRANT MODIFY ON SNOWFLAKE INTELLIGENCE {intelligence} TO ROLE {spell(error.role)};"


DESCRIBE = _rows_of(sql.describe)

STORED: dict[str, Stored] = {
    COMMENT.key: Stored(
        DESCRIBE,
        lambda rows, _: rows[0]["comment"] or "",
        _altering(lambda step: f"SET COMMENT = {literal(step.value)}"),
    ),
    PROFILE.key: Stored(
        DESCRIBE,
        lambda rows, _: dict(json.loads(rows[0]["profile"] or "{}").items()),
        _altering(lambda step: f"SET PROFILE = {literal(compact(step.value))}"),
    ),
    SECURE.key: Stored(
        catalog.show_agent, _parse_secure, _altering(lambda step: f"SET SECURE = {str(step.value).upper()}")
    ),
    ALIAS.key: Stored(DESCRIBE, _parse_aliases, _write_alias),
    TAGS.key: Stored(_rows_of(_tags_query), _parse_tags, _altering(_tag_clause), _tag_fix),
    GRANTS.key: Stored(
        _rows_of(sql.show_grants),
        direct_grants,
        lambda _, agent, step, send, __: send(grant_statement(agent, step.entry, granted=bool(step.value))),
        _grant_fix,
    ),
    LISTING.key: Stored(
        _fetch_listing, lambda rows, _: {"listed": True} if rows else {}, _write_listing, _listing_fix, optional=True
    ),
}
