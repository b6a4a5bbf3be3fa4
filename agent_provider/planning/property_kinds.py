"""The three kinds of row in the table of an agent's properties, which is in properties.py."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from operator import eq
from typing import Any, Generic, TypeVar

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.definition.spec import digest
from agent_provider.planning.steps import Write

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")

Rows = list[dict[str, Any]]


class Source(Enum):
    """The statement whose rows hold a property."""

    DESCRIBE = auto()
    SHOW_AGENTS = auto()
    GRANTS = auto()
    LISTING = auto()
    TAGS = auto()


def _itself(value: Any) -> Any:
    return value


@dataclass(frozen=True, kw_only=True, eq=False)
class Property(Generic[T]):
    """A field of a definition. On its own, it is one that Snowflake does not store."""

    # In an agent's file, in Pulumi's inputs and in a review.
    key: str
    # In `Definition`, if that is not the key.
    attribute: str = ""
    # To and from plain data, which is what state holds and a review compares.
    to_data: Callable[[T], Any] = _itself
    from_data: Callable[[Any], T] = _itself
    # The data is a mapping whose items are best shown one by one.
    itemised: bool = False

    @property
    def field(self) -> str:
        return self.attribute or self.key

    def of(self, agent: Definition) -> T:
        value: T = getattr(agent, self.field)
        return value


@dataclass(frozen=True, kw_only=True, eq=False)
class Whole(Property[T]):
    """One value, which the file alone decides. An edit to it is overwritten only once a plan has shown it."""

    source: Source
    read: Callable[[Rows, Name], T]
    step: Callable[[T], Write]
    # Whether what Snowflake reports (second) is what was written (first).
    same: Callable[[T, T], bool] = eq


@dataclass(frozen=True, kw_only=True, eq=False)
class Shared(Property[T], Generic[T, K, V]):
    """Entries, such as grants, to which other people may add. Only an entry that a file declared is ever taken away."""

    source: Source
    read: Callable[[Rows, Name], Mapping[K, V]]
    # The entries of a value. An alias also needs the name of the version that it should be on.
    entries: Callable[[T, str], Mapping[K, V]]
    from_entries: Callable[[Mapping[K, V]], T]
    # Given an entry, its new value and its old one. None stands for no entry.
    step: Callable[[K, V | None, V | None], Write]
    # How the mark remembers a declared entry: by this prefix and, if there can be several, by a digest.
    prefix: str
    several: bool = True
    survives_replace: bool = False

    def mark_key(self, entry: K) -> str:
        return self.prefix + (digest(entry)[:8] if self.several else "")

    def is_declared_in(self, declared: Collection[str]) -> bool:
        return any(key.startswith(self.prefix) for key in declared)

    def changes(self, found: Mapping[K, V], wanted: Mapping[K, V | None]) -> Iterator[Write]:
        differing = ((entry, value) for entry, value in wanted.items() if found.get(entry) != value)
        return (self.step(entry, value, found.get(entry)) for entry, value in sorted(differing))
