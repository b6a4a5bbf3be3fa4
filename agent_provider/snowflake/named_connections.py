"""An entry of the files in which Snowflake's CLI and connector keep connections.

We read it ourselves, because the CLI spells a key's parameters in ways that the connector does not know.
"""

import os
import stat
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.definition.spec import mapping
from agent_provider.errors import AgentError


def find(name: str, chosen_file: str | None, environment: Mapping[str, str]) -> tuple[dict[str, Any], Path]:
    """The entry and its file. Where connections.toml exists, it hides the connections of config.toml."""
    home = Path(environment.get("SNOWFLAKE_HOME") or "~/.snowflake").expanduser()
    if not home.exists() and not environment.get("SNOWFLAKE_HOME"):
        home = Path(click.get_app_dir("snowflake", roaming=False))
    file = Path(chosen_file).expanduser() if chosen_file else home / "connections.toml"
    section: tuple[str, ...] = ()
    if not chosen_file and not file.exists() and (home / "config.toml").exists():
        file, section = home / "config.toml", ("connections",)
    entries = mapping(_read(file), *section)
    if not mapping(entries, name):
        raise AgentError(
            f"{file} has no connection {name!r}. Its connections are: {', '.join(entries) or 'none'}. "
            f"Add it, or correct {CONNECTION_KEY}.connection_name"
        )
    return mapping(entries, name), file


def _read(file: Path) -> dict[str, Any]:
    try:
        if os.name == "posix" and file.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise AgentError(f"other users can change {file}, and so where you log in. Run `chmod 600` on it")
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise AgentError(f"{CONNECTION_KEY}.connection_name needs {file}, which cannot be read: {reason}") from None
