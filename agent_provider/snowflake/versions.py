"""Reading the spec of any version, also where only the version's file holds it."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.planning.existing import LIVE, Existing
from agent_provider.snowflake import sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import map_at_once
from agent_provider.snowflake.session import Interrupted, Refused

DOWNLOAD_TIMEOUT_SECONDS = 10


def with_specs(account: Account, name: Name, existing: Existing, *versions: str) -> Existing:
    """With the specs of these versions, as far as they can be read. `Existing.spec_of` then gives them."""
    wanted = [each.name for each in existing.versions if each.name in versions and existing.spec_of(each).data is None]
    return _with_files(account, name, existing, wanted)


def with_served_specs(account: Account, name: Name, existing: Existing) -> Existing:
    """With whatever files it takes to tell what LIVE and the default version hold."""
    tried: set[str] = set()
    while wanted := [version for version in existing.unread if version not in tried]:
        tried.update(wanted)
        existing = _with_files(account, name, existing, wanted)
    return existing


def _with_files(account: Account, name: Name, existing: Existing, versions: list[str]) -> Existing:
    files = zip(versions, map_at_once(lambda version: download_spec(account, name, version), versions), strict=True)
    specs = {version: spec for version, spec in files if spec is not None}
    if not specs:
        return existing
    read = tuple(replace(each, spec=specs[each.name]) if each.name in specs else each for each in existing.versions)
    return replace(existing, versions=read, live_spec=specs.get(LIVE, existing.live_spec))


def download_spec(account: Account, name: Name, version: str) -> Json | None:
    blocked = account.lookups.downloads_blocked
    if blocked.is_set():
        return None
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            account.session().login().execute(sql.download(name, version, Path(folder)), DOWNLOAD_TIMEOUT_SECONDS)
        except Refused:
            return None  # Snowflake's answer for this one file, such as that of a secure agent.
        except Interrupted:
            blocked.set()
            return None
        files = [*Path(folder).rglob("agent_spec.yaml"), *Path(folder).rglob("agent.yaml")]
        return _parse(files[0].read_bytes()) if files else None


def _parse(content: bytes) -> Json | None:
    """The file holds JSON or YAML, and PyYAML misreads some JSON, such as `1e5`."""
    for parse in (json.loads, lambda text: json.loads(json.dumps(yaml.load(text, yaml.CSafeLoader), default=str))):
        try:
            spec = parse(content)
        except (ValueError, TypeError, yaml.YAMLError):
            continue
        return spec if isinstance(spec, dict) else None
    return None
