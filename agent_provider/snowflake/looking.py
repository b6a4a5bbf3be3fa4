"""Looking at one agent. A reply that we cannot make sense of is an error, and never means that the agent is absent."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from agent_provider.definition.names import Name
from agent_provider.definition.properties import SHARED
from agent_provider.definition.spec import Json
from agent_provider.deployed.evidence import LAST, LIVE, Evidence, Knowledge, VersionRow, version_name
from agent_provider.deployed.picture import Picture
from agent_provider.deployed.resolving import resolve
from agent_provider.errors import AgentError
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import map_at_once, together
from agent_provider.snowflake.downloads import download_spec
from agent_provider.snowflake.properties import DESCRIBE, STORED, Fetch
from agent_provider.snowflake.session import Rows

# A look is several statements, and somebody may change the agent between them.
_TRIES = 3


class Unintelligible(AgentError):
    pass


def look(
    account: Account,
    name: Name,
    keys: Collection[str] = (),
    knowledge: Knowledge = Knowledge(),  # noqa: B008
    *,
    download: bool = True,
    only_live: bool = False,
    expect_hidden_live: bool = False,
) -> Picture | None:
    """The agent's versions, these properties, and whatever files it takes to tell what it serves.

    With any key, the properties that the mark says a file has declared are read too. With `only_live` no other file
    is downloaded. `expect_hidden_live` only saves time: LIVE's file is then fetched beside the other statements.
    """
    evidence, live_file = together(
        lambda: _consistent_evidence(account, name, keys),
        lambda: download_spec(account, name, LIVE) if download and expect_hidden_live else None,
    )
    if evidence is None:
        return None
    picture = resolve(replace(evidence, knowledge=knowledge))
    declared = picture.mark.declared if keys and picture.mark else ()
    more = {row.key for row in SHARED if row.ids_among(declared)}
    picture = with_properties(account, name, picture, more - {*keys, *picture.properties})
    if LIVE in picture.unread and live_file is not None:
        picture = resolve(replace(picture.evidence, live_spec=live_file))
    tried = {each.name for each in picture.versions if only_live}
    while download and (wanted := [version for version in picture.unread if version not in tried]):
        tried.update(wanted)
        picture = _with_files(account, name, picture, wanted)
    return picture


def with_properties(account: Account, name: Name, picture: Picture, keys: Collection[str]) -> Picture:
    if not keys:
        return picture
    replies = _fetched(account, name, [STORED[key].fetch for key in keys])
    with _making_sense():
        properties = {**picture.evidence.properties, **_properties(name, replies)}
    return resolve(replace(picture.evidence, properties=properties))


def with_specs(account: Account, name: Name, picture: Picture, *numbers: int) -> Picture:
    """With the specs of these versions, as far as they can be read."""
    wanted = [each.name for each in picture.versions if each.number in numbers and each.spec.data is None]
    return _with_files(account, name, picture, wanted)


def require_found(name: Name, picture: Picture | None) -> Picture:
    if picture is None:
        raise AgentError(f"{name} does not exist, or this role cannot see it. Check its name, and the stack")
    return picture


def _with_files(account: Account, name: Name, picture: Picture, versions: list[str]) -> Picture:
    evidence = picture.evidence
    rows = {version_name(row.number): row for row in evidence.versions}

    def file_of(version: str) -> Json | None:
        if version == LIVE:
            return download_spec(account, name, LIVE)
        key = (name, evidence.created_on, rows[version].number, rows[version].created_on)
        return account.lookups.version_files.get(key, lambda: download_spec(account, name, version))

    files = {
        version: spec
        for version, spec in zip(versions, map_at_once(file_of, versions), strict=True)
        if spec is not None
    }
    if not files:
        return picture
    read = tuple(row._replace(spec=files.get(version, row.spec)) for version, row in rows.items())
    return resolve(replace(evidence, versions=read, live_spec=files.get(LIVE, evidence.live_spec)))


def _consistent_evidence(account: Account, name: Name, keys: Collection[str]) -> Evidence | None:
    for _ in range(_TRIES - 1):
        try:
            evidence = _evidence(account, name, keys)
        except Unintelligible:
            continue
        # A draft that was saved between two statements would pass for a respelling. A later look sees it in both.
        if not (evidence and evidence.replies_disagree):
            return evidence
    return _evidence(account, name, keys)


def _show_versions(account: Account, name: Name) -> Rows | None:
    return catalog.rows_if_visible(account, sql.show_versions(name))


def _fetched(account: Account, name: Name, fetches: list[Fetch]) -> dict[Fetch, Rows | None]:
    distinct = list(dict.fromkeys(fetches))
    return dict(zip(distinct, map_at_once(lambda fetch: fetch(account, name), distinct), strict=True))


def _evidence(account: Account, name: Name, keys: Collection[str]) -> Evidence | None:
    replies = _fetched(account, name, [_show_versions, DESCRIBE, *(STORED[key].fetch for key in sorted(keys))])
    described, versions = replies[DESCRIBE], replies[_show_versions]
    if described is None and versions is None:
        return None
    with _making_sense():
        if described is None or versions is None:
            raise ValueError("only one of DESCRIBE AGENT and SHOW VERSIONS finds it")
        return _parse_agent(described[0], versions, _properties(name, replies))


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


def _properties(name: Name, replies: dict[Fetch, Rows | None]) -> dict[str, Any]:
    values = {}
    for key, stored in STORED.items():
        if (rows := replies.get(stored.fetch)) is not None:
            values[key] = stored.parse(rows, name)
        elif stored.fetch in replies and not stored.optional:
            raise ValueError(f"it exists, and the statement that shows `{key}` does not find it")
    return values


def parse_spec(row: dict[str, Any]) -> Json | None:
    with _making_sense():
        return dict(json.loads(row["agent_spec"]).items()) if row.get("agent_spec") else None


def _in_utc(timestamp: object) -> str:
    try:
        return f"{datetime.fromisoformat(str(timestamp)).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    except ValueError:
        return str(timestamp)  # It is only ever shown.


def _version(row: dict[str, Any]) -> VersionRow:
    number = re.fullmatch(r"(?i)VERSION\$(\d+)", row["name"])
    if number is None:
        raise ValueError(f"it has a version named {row['name']!r}")
    return VersionRow(int(number[1]), row["comment"] or "", parse_spec(row), _in_utc(row["created_on"]))


def _parse_agent(row: dict[str, Any], version_rows: Rows, properties: dict[str, Any]) -> Evidence:
    versions = sorted((_version(each) for each in version_rows if each["name"]), key=lambda each: each.number)
    live = [each for each in version_rows if not each["name"]]  # LIVE is the row with no name.
    names = {version_name(version.number) for version in versions}
    default = (row["default_version_name"] or LAST).upper()
    if not names or names != {name.upper() for name in json.loads(row["versions"])}:
        raise ValueError("DESCRIBE AGENT and SHOW VERSIONS list different versions")
    if default not in (LAST, "FIRST", *names):
        raise ValueError(f"its default version is {default!r}")
    return Evidence(
        described=parse_spec(row),
        versions=tuple(versions),
        properties=properties,
        owner=row["owner"],
        created_on=str(row["created_on"]),
        default=default,
        has_live=bool(live),
        lists_specs="agent_spec" in version_rows[0],
        live_spec=parse_spec(live[0]) if live else None,
    )
