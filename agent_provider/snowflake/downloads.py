"""Downloading a version's file, which on some accounts is all that holds its spec."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.snowflake import sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.session import Refused, ReplyLost, TimedOut

DOWNLOAD_TIMEOUT_SECONDS = 10


def download_spec(account: Account, name: Name, version: str) -> Json | None:
    blocked = account.lookups.downloads_blocked
    if blocked.is_set():
        return None
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            account.session().write(sql.download(name, version, Path(folder)), DOWNLOAD_TIMEOUT_SECONDS)
        except Refused:
            return None  # Snowflake's answer for this one file, such as that of a secure agent.
        except (ReplyLost, TimedOut):  # An expired session and throttling are retried, and say nothing of the network.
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
