"""The account's agents and other grants, one SQLite row each, so that every statement is saved whole or not at all."""

import json
import sqlite3
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agent_provider.emulator.privileges import ROLE_KINDS, StoredGrant
from agent_provider.emulator.script import SetupError

FORMAT = 2

Name = tuple[str, ...]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f +0000")


@dataclass
class StoredVersion:
    number: int
    spec: str
    comment: str | None = None
    alias: str | None = None
    created_on: str = field(default_factory=_now)

    @property
    def name(self) -> str:
        return f"VERSION${self.number}"


@dataclass
class StoredAgent:
    """Specs are JSON text. A grant is [privilege, kind of grantee, grantee], and a tag [*name, value]."""

    name: Name
    owner: str
    live: str | None
    versions: list[StoredVersion]
    comment: str | None = None
    profile: str | None = None
    secure: bool = False
    default: str = "LAST"
    commits: int = 1
    grants: list[list[str]] = field(default_factory=list)
    listed: bool = False
    created_on: str = field(default_factory=_now)
    live_alias: str | None = None
    tags: list[list[str]] = field(default_factory=list)

    def version(self, label: str) -> StoredVersion | None:
        """Find a version by name, alias or shortcut. Only an alias is sensitive to letter case."""
        if label.upper() == "DEFAULT":
            label = self.default
        if label.upper() in ("FIRST", "LAST") and self.versions:
            return self.versions[0 if label.upper() == "FIRST" else -1]
        return next((each for each in self.versions if label.upper() == each.name or label == each.alias), None)

    def default_spec(self) -> str | None:
        version = self.version("DEFAULT")
        return version.spec if version else None

    def allows(self, roles: set[str], *privileges: str) -> bool:
        """Whether these roles own the agent or hold one of the privileges."""
        return self.owner in roles or any(
            privilege in privileges and kind in ("ROLE", "DATABASE_ROLE") and grantee in roles
            for privilege, kind, grantee in self.grants
        )


def _restore(text: str) -> StoredAgent:
    data: dict[str, Any] = json.loads(text)
    # Format 1 kept no time for a version, and no tags.
    versions = [StoredVersion(**{"created_on": data["created_on"]} | version) for version in data["versions"]]
    data.update(name=tuple(data["name"]), versions=versions)
    return StoredAgent(**data)


class Store:
    def __init__(self, path: Path | None) -> None:
        try:
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path or ":memory:", check_same_thread=False, isolation_level=None, timeout=30)
            found = self._db.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise SetupError(f"{path} was written by a newer pulumi-cortex-agents. Upgrade the package.")
            self._db.executescript(
                f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT};
                CREATE TABLE IF NOT EXISTS agents (name TEXT, dropped INT, body TEXT, PRIMARY KEY (name, dropped));
                CREATE TABLE IF NOT EXISTS grants (of_role INT, body TEXT, held INT, PRIMARY KEY (of_role, body))"""
            )
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"{path} cannot be the emulator's file: {error}. Name another, or delete it.") from None

    def get(self, name: Name, *, dropped: bool = False) -> StoredAgent | None:
        query = "SELECT body FROM agents WHERE name = ? AND dropped = ?"
        row = self._db.execute(query, (json.dumps(name), dropped)).fetchone()
        return _restore(row[0]) if row else None

    def names(self) -> list[Name]:
        rows = self._db.execute("SELECT json_group_array(json(name)) FROM agents WHERE NOT dropped").fetchone()[0]
        return [tuple(name) for name in json.loads(rows)]

    def put(self, agent: StoredAgent) -> None:
        self._db.execute(
            "REPLACE INTO agents VALUES (?, 0, ?)", (json.dumps(agent.name), json.dumps(agent, default=vars))
        )

    def set_dropped(self, name: Name, dropped: bool) -> None:
        query = "UPDATE OR REPLACE agents SET dropped = ? WHERE name = ? AND dropped = ?"
        self._db.execute(query, (dropped, json.dumps(name), not dropped))

    def grants(self, *, of_roles_only: bool) -> dict[StoredGrant, bool]:
        """Those that a statement has given or, if false, taken away."""
        rows = self._db.execute("SELECT body, held FROM grants WHERE of_role >= ?", (of_roles_only,))
        grants = ((StoredGrant(*json.loads(body)), held) for body, held in rows)
        return {grant._replace(name=tuple(grant.name)): bool(held) for grant, held in grants}

    def set_grants(self, grants: list[StoredGrant], *, held: bool) -> None:
        values = [value for grant in grants for value in (grant.kind in ROLE_KINDS, json.dumps(grant), held)]
        self._db.execute(f"REPLACE INTO grants VALUES {', '.join(['(?, ?, ?)'] * len(grants))}", values)

    def close(self) -> None:
        self._db.close()
