"""Every property of an agent, besides its name and spec: how it is read, compared, planned, stored and shown.

To add one, give `Definition` and the agent's file a field, add a row here, and give its step a statement.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agent_provider.definition.agent import PRIVILEGES, Definition, Grant
from agent_provider.definition.cases import Case, GoldenSet
from agent_provider.definition.names import Name, parse_parts
from agent_provider.definition.spec import Json, digest
from agent_provider.planning import steps
from agent_provider.planning.existing import LAST, LIVE, Existing
from agent_provider.planning.mark import split_agent_comment
from agent_provider.planning.property_kinds import Property, Rows, Shared, Source, Whole

_SHORTCUTS = ("DEFAULT", "FIRST", LAST, LIVE)
_PROFILE_KEYS = ("display_name", "avatar", "color")


def _same_profile(written: Json, reported: Json) -> bool:
    """Nobody knows whether Snowflake keeps empty values, or keys that it does not know."""
    return all((written.get(key) or None) == (reported.get(key) or None) for key in (*_PROFILE_KEYS, *reported))


def _read_secure(rows: Rows, agent: Name) -> bool:
    (row,) = (row for row in rows if row["name"] == agent.name)
    return {"true": True, "false": False}[str(row["is_secure"]).lower()]


def _read_aliases(rows: Rows, _: Name) -> dict[str, str]:
    aliases = {alias: at for alias, at in json.loads(rows[0]["aliases"] or "{}").items() if alias not in _SHORTCUTS}
    for alias, at in aliases.items():
        if not re.fullmatch(r"(?i)LIVE|VERSION\$\d+", str(at)):
            raise ValueError(f"the alias {alias} is on {at!r}")
    return {alias: at.upper() for alias, at in aliases.items()}


def _read_grants(rows: Rows, agent: Name) -> dict[Grant, bool]:
    """The direct grants that a file could have declared."""
    grants = {}
    for row in rows:
        kind, direct = row["granted_to"], str(row.get("is_inherited")).lower() != "true"
        if direct and row["privilege"] in PRIVILEGES and kind in ("ROLE", "DATABASE_ROLE"):
            parts = grantee_parts(row["grantee_name"], qualified=kind != "ROLE")
            grants[Grant(row["privilege"], parts if kind == "ROLE" else (agent.database, *parts)[-2:])] = True
    return grants


def grantee_parts(shown: str, *, qualified: bool) -> tuple[str, ...]:
    """No source says whether SHOW GRANTS quotes a name that needs quotes, so take it either way."""
    try:
        if '"' in shown:
            return parse_parts(shown, most=2 if qualified else 1)
    except ValueError:
        pass
    return tuple(shown.split(".", 1)) if qualified else (shown,)


def _read_tags(rows: Rows, _: Name) -> dict[Name, str]:
    """The others are inherited from the schema, the database or the account."""
    direct = (row for row in rows if row["APPLY_METHOD"] == "MANUAL")
    return {Name(row["TAG_DATABASE"], row["TAG_SCHEMA"], row["TAG_NAME"]): row["TAG_VALUE"] for row in direct}


COMMENT = Whole[str](
    key="comment",
    source=Source.DESCRIBE,
    read=lambda rows, _: rows[0]["comment"] or "",
    same=lambda written, reported: written in (reported, split_agent_comment(reported)[0]),
    step=steps.SetComment,
)
PROFILE = Whole[Json](
    key="profile",
    source=Source.DESCRIBE,
    read=lambda rows, _: dict(json.loads(rows[0]["profile"] or "{}").items()),
    same=_same_profile,
    step=steps.SetProfile,
)
SECURE = Whole[bool](key="secure", source=Source.SHOW_AGENTS, read=_read_secure, step=steps.SetSecure)
ALIAS = Shared[str, str, str](
    key="alias",
    source=Source.DESCRIBE,
    read=_read_aliases,
    entries=lambda alias, version: {alias: version} if alias else {},
    from_entries=lambda entries: next(iter(entries), ""),
    step=lambda alias, to, at: steps.SetAlias(alias, to, at is not None) if to else steps.UnsetAlias(alias),
    prefix="a",
)
TAGS = Shared[dict[Name, str], Name, str](
    key="tags",
    to_data=lambda tags: {str(tag): value for tag, value in sorted(tags.items())},
    from_data=lambda data: {Name.parse(tag): value for tag, value in data.items()},
    itemised=True,
    source=Source.TAGS,
    read=_read_tags,
    entries=lambda tags, _: tags,
    from_entries=dict,
    step=lambda tag, value, _: steps.SetTag(tag, value),
    prefix="t",
)
GRANTS = Shared[frozenset[Grant], Grant, bool](
    key="grants",
    to_data=lambda grants: dict.fromkeys(sorted(map(str, grants)), "granted"),
    from_data=lambda data: frozenset(map(Grant.parse, data)),
    itemised=True,
    source=Source.GRANTS,
    read=_read_grants,
    entries=lambda grants, _: dict.fromkeys(grants, True),
    from_entries=frozenset,
    step=lambda grant, held, _: steps.SetGrant(grant, bool(held)),
    prefix="g",
    survives_replace=True,
)
LISTING = Shared[bool, str, bool](
    key="intelligence",
    source=Source.LISTING,
    read=lambda rows, _: {"listed": True} if rows else {},
    entries=lambda listed, _: {"listed": True} if listed else {},
    from_entries=bool,
    step=lambda _, listed, __: steps.SetListed(bool(listed)),
    prefix="listing",
    several=False,
)
REVISION = Property[str](key="revision")
SMOKE = Property[tuple[Case, ...]](
    key="smoke",
    attribute="cases",
    to_data=lambda cases: {case.name: case.to_data() for case in cases},
    from_data=lambda data: tuple(Case.from_data(name, case) for name, case in sorted(data.items())),
    itemised=True,
)
EVALS = Property[GoldenSet](
    key="evals",
    to_data=lambda evals: evals.to_data() if evals.cases else {},
    from_data=GoldenSet.from_data,
    itemised=True,
)

WHOLE: tuple[Whole[Any], ...] = (COMMENT, PROFILE, SECURE)
# In the order in which they are given. Access comes last, so that nobody new meets the agent half made.
SHARED: tuple[Shared[Any, Any, Any], ...] = (ALIAS, TAGS, GRANTS, LISTING)
IN_ACCOUNT: tuple[Whole[Any] | Shared[Any, Any, Any], ...] = (*WHOLE, *SHARED)
PROPERTIES: tuple[Property[Any], ...] = (*IN_ACCOUNT, REVISION, SMOKE, EVALS)


def as_data(agent: Definition) -> dict[str, Any]:
    """Every property that the definition sets."""
    return {each.key: data for each in PROPERTIES if (data := each.to_data(each.of(agent)))}


def declared_by(agent: Definition) -> frozenset[str]:
    return frozenset(each.mark_key(entry) for each in SHARED for entry in each.entries(each.of(agent), LAST))


def _value_digest(row: Whole[Any], value: object) -> str:
    return digest([row.key, value])[:6]


def value_digests(existing: Existing) -> frozenset[str]:
    return frozenset(_value_digest(each, existing.properties[each.key]) for each in WHOLE)


def edited_keys(agent: Definition, existing: Existing) -> list[str]:
    """The properties that are neither as the file says nor as the last release left them."""
    released = existing.mark.values if existing.mark else frozenset()
    differing = ((each, value) for each, value in _live_values(agent, existing) if isinstance(each, Whole))
    return [each.key for each, value in differing if _value_digest(each, value) not in released]


def with_edited_properties(agent: Definition, existing: Existing) -> Definition:
    edited = edited_keys(agent, existing)
    return replace(agent, **{each.field: existing.properties[each.key] for each in WHOLE if each.key in edited})


def _live_values(agent: Definition, existing: Existing) -> Iterator[tuple[Property[Any], Any]]:
    found = existing.properties
    for whole in WHOLE:
        if whole.key in found and not whole.same(whole.of(agent), found[whole.key]):
            yield whole, found[whole.key]
    for shared in (each for each in SHARED if each.key in found):
        wanted = shared.entries(shared.of(agent), existing.last.name)
        held = {entry: value for entry, value in found[shared.key].items() if entry in wanted}
        if held != wanted:
            yield shared, "" if shared is ALIAS else shared.from_entries(held)


def drifted_keys(agent: Definition, existing: Existing) -> list[str]:
    return [each.key for each, _ in _live_values(agent, existing)]


def with_live_properties(agent: Definition, existing: Existing) -> Definition:
    """The definition, with the live value of each property that has drifted. Other people's entries are left out."""
    return replace(agent, **{each.field: value for each, value in _live_values(agent, existing)})


def definition_found(name: Name, spec: Json, existing: Existing) -> Definition:
    """The definition that an agent already meets. An alias is left out: in a file it would follow every release."""
    found = existing.properties
    values = {each.field: found[each.key] for each in WHOLE}
    values |= {each.field: each.from_entries(found.get(each.key, {})) for each in SHARED if each is not ALIAS}
    values[COMMENT.field] = split_agent_comment(found[COMMENT.key])[0]
    return Definition(name, spec, **values)
