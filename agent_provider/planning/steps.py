"""What a plan is made of. Each step but `Recheck` is one write."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent_provider.definition.properties import Shared
from agent_provider.definition.spec import Json
from agent_provider.deployed.edits import Edit
from agent_provider.deployed.seen import Seen


@dataclass(frozen=True)
class Recheck:
    """Look, and stop if there is an edit since this. Snowflake has no compare-and-set, so that is the nearest."""

    seen: Seen
    download: bool
    # The one edit that is the sender's own.
    expected: Edit | None = None


@dataclass(frozen=True)
class Create:
    spec: Json
    # The whole properties, by key.
    values: Mapping[str, Any]
    copy_grants: bool


@dataclass(frozen=True)
class AddLive:
    pass


@dataclass(frozen=True)
class ModifyLive:
    spec: Json


@dataclass(frozen=True)
class Commit:
    comment: str


@dataclass(frozen=True)
class SetDefault:
    version: str


@dataclass(frozen=True)
class SetVersionComment:
    version: int
    comment: str


@dataclass(frozen=True)
class SetProperty:
    """Sets a whole property, or one entry of a shared one. For an entry, a value of None takes it away."""

    key: str
    value: Any
    entry: Any = None
    # The entry's id, and the value that it has now.
    entry_id: str = ""
    was: Any = None


@dataclass(frozen=True)
class Drop:
    pass


ChangesAnswers = Create | ModifyLive | Commit | SetDefault
AgentWrite = ChangesAnswers | AddLive | SetVersionComment | Drop
Step = AgentWrite | SetProperty | Recheck
Plan = Sequence[Step]


def set_entries(row: Shared[Any, Any, Any], found: Mapping[Any, Any], wanted: Mapping[Any, Any]) -> Iterator[Step]:
    """What is taken away comes first, since a version holds one alias."""
    differing = sorted((value is not None, entry) for entry, value in wanted.items() if found.get(entry) != value)
    return (SetProperty(row.key, wanted[entry], entry, row.id_of(entry), found.get(entry)) for _, entry in differing)
