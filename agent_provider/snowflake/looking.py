"""Looking at one agent. A reply that we cannot make sense of is an error, and never means that the agent is absent."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.errors import AgentError
from agent_provider.planning.existing import LAST, Existing, Version
from agent_provider.planning.properties import IN_ACCOUNT, SHARED, WHOLE
from agent_provider.planning.property_kinds import Source
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import map_at_once
from agent_provider.snowflake.session import Rows

# A look is several statements, and somebody may change the agent between them.
_TRIES = 3


class Unintelligible(AgentError):
    pass


def sources_for(*agents: Definition) -> set[Source]:
    """What must be read to compare an agent with these definitions."""
    shared = {each.source for each in SHARED for agent in agents if each.of(agent)}
    return shared | {each.source for each in WHOLE}


def sources_in(existing: Existing) -> set[Source]:
    return {each.source for each in SHARED if each.key in existing.properties}


def look(account: Account, name: Name, sources: Collection[Source] = ()) -> Existing | None:
    """The agent's versions, and the properties from these sources.

    With any source, those that the mark says a file has declared are read too.
    """
    existing = _look_until_intelligible(account, name, sources)
    if existing and existing.replies_disagree:
        # A draft that was saved between two statements would pass for a respelling. A later look sees it in both.
        return _look_until_intelligible(account, name, sources)
    return existing


def _look_until_intelligible(account: Account, name: Name, sources: Collection[Source]) -> Existing | None:
    for _ in range(_TRIES - 1):
        try:
            return _look(account, name, sources)
        except Unintelligible:
            continue
    return _look(account, name, sources)


def _look(account: Account, name: Name, sources: Collection[Source]) -> Existing | None:
    wanted = list(dict.fromkeys((Source.DESCRIBE, *sources)))
    versions, *replies = map_at_once(
        lambda read: read(),
        (
            partial(catalog.rows_if_visible, account, sql.show_versions(name)),
            *(partial(_read, account, name, source) for source in wanted),
        ),
    )
    if replies[0] is None and versions is None:
        return None
    with _making_sense():
        if replies[0] is None or versions is None:
            raise ValueError("only one of DESCRIBE AGENT and SHOW VERSIONS finds it")
        existing = _with_properties(_existing(replies[0][0], versions), name, dict(zip(wanted, replies, strict=True)))
    declared = existing.mark.declared if sources and existing.mark else frozenset()
    return with_sources(account, name, existing, {p.source for p in SHARED if p.is_declared_in(declared)} - set(wanted))


def with_sources(account: Account, name: Name, existing: Existing, sources: Collection[Source]) -> Existing:
    replies = map_at_once(lambda source: _read(account, name, source), sources)
    with _making_sense():
        return _with_properties(existing, name, dict(zip(sources, replies, strict=True))) if sources else existing


def _read(account: Account, name: Name, source: Source) -> Rows | None:
    if source == Source.SHOW_AGENTS:
        return catalog.show_agent(account, name)
    if source == Source.LISTING:
        listed = catalog.is_listed(account, name)
        return None if listed is None else [{"name": name.name}] * listed
    statements = {Source.DESCRIBE: sql.describe, Source.GRANTS: sql.show_grants, Source.TAGS: sql.show_tags}
    return catalog.rows_if_visible(account, statements[source](name))


@contextmanager
def _making_sense() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        what = f"a reply has no {error}" if isinstance(error, KeyError) else error
        raise Unintelligible(
            f"Snowflake describes the agent in a way that we do not understand: {what}. Run the command again. "
            "If it happens again, `cortex-agents doctor` shows how this account differs from what we expect"
        ) from None


def _with_properties(existing: Existing, name: Name, replies: dict[Source, Rows | None]) -> Existing:
    values = dict(existing.properties)
    for row in IN_ACCOUNT:
        if (rows := replies.get(row.source)) is not None:
            values[row.key] = row.read(rows, name)
        elif row.source in replies and row.source != Source.LISTING:
            raise ValueError(f"it exists, and the statement that shows `{row.key}` does not find it")
    return replace(existing, properties=values)


def parse_spec(row: dict[str, Any]) -> Json | None:
    with _making_sense():
        return dict(json.loads(row["agent_spec"]).items()) if row.get("agent_spec") else None


def _in_utc(timestamp: object) -> str:
    try:
        return f"{datetime.fromisoformat(str(timestamp)).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    except ValueError:
        return str(timestamp)  # It is only ever shown.


def _version(row: dict[str, Any]) -> Version:
    number = re.fullmatch(r"(?i)VERSION\$(\d+)", row["name"])
    if number is None:
        raise ValueError(f"it has a version named {row['name']!r}")
    return Version(int(number[1]), row["comment"] or "", parse_spec(row), _in_utc(row["created_on"]))


def _existing(row: dict[str, Any], version_rows: Rows) -> Existing:
    versions = sorted((_version(each) for each in version_rows if each["name"]), key=lambda each: each.number)
    live = [each for each in version_rows if not each["name"]]  # LIVE is the row with no name.
    names = {version.name for version in versions}
    default = (row["default_version_name"] or LAST).upper()
    if not names or names != {name.upper() for name in json.loads(row["versions"])}:
        raise ValueError("DESCRIBE AGENT and SHOW VERSIONS list different versions")
    if default not in (LAST, "FIRST", *names):
        raise ValueError(f"its default version is {default!r}")
    return Existing(
        described=parse_spec(row),
        versions=tuple(versions),
        owner=row["owner"],
        created_on=str(row["created_on"]),
        default=default,
        has_live=bool(live),
        live_spec=parse_spec(live[0]) if live else None,
    )
