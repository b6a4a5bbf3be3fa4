"""Every property of an agent, besides its name and spec: how it is compared, stored in state and shown.

One that Snowflake stores also has a row in snowflake/properties.py, with its SQL and its parser.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import eq
from typing import Any, Generic, TypeVar

from agent_provider.definition.agent import Definition, Grant
from agent_provider.definition.cases import Case, GoldenSet
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json, digest

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")

_PROFILE_KEYS = ("display_name", "avatar", "color")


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

    @property
    def unset(self) -> T:
        return self.of(Definition(Name("", "", ""), {}))

    def of(self, agent: Definition) -> T:
        value: T = getattr(agent, self.field)
        return value


@dataclass(frozen=True, kw_only=True, eq=False)
class Whole(Property[T]):
    """One value, which the file alone decides."""

    # Whether what Snowflake reports (second) is what was written (first).
    same: Callable[[T, T], bool] = eq
    # CREATE AGENT has a clause for it. Otherwise it is set afterwards.
    in_create: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Shared(Property[T], Generic[T, K, V]):
    """Entries, such as grants, to which other people may add. Only an entry that a file declared is ever taken away."""

    # The entries of a value. An alias also needs the name of the version that it should be on.
    entries: Callable[[T, str], Mapping[K, V]]
    from_entries: Callable[[Mapping[K, V]], T]
    # An entry's id is this prefix and, if there can be several, a digest.
    prefix: str
    several: bool = True
    survives_replace: bool = False

    def id_of(self, entry: K) -> str:
        return self.prefix + (digest(entry)[:8] if self.several else "")

    def declared_in(self, agent: Definition, version: str = "") -> Mapping[K, V]:
        return self.entries(self.of(agent), version)

    def ids_among(self, ids: Iterable[str]) -> list[str]:
        return [each for each in ids if each.startswith(self.prefix)]

    def by_id(self, entries: Mapping[K, V]) -> dict[str, V]:
        return {self.id_of(entry): value for entry, value in entries.items()}


def _same_profile(written: Json, reported: Json) -> bool:
    """Nobody knows whether Snowflake keeps empty values, or keys that it does not know."""
    return all((written.get(key) or None) == (reported.get(key) or None) for key in (*_PROFILE_KEYS, *reported))


COMMENT = Whole[str](key="comment", in_create=True)
PROFILE = Whole[Json](key="profile", same=_same_profile, in_create=True)
SECURE = Whole[bool](key="secure", in_create=True)
ALIAS = Shared[str, str, str](
    key="alias",
    entries=lambda alias, version: {alias: version} if alias else {},
    # In a file an alias follows every release, which is not what one that was found on some version does.
    from_entries=lambda _: "",
    prefix="a",
)
TAGS = Shared[dict[Name, str], Name, str](
    key="tags",
    to_data=lambda tags: {str(tag): value for tag, value in sorted(tags.items())},
    from_data=lambda data: {Name.parse(tag): value for tag, value in data.items()},
    itemised=True,
    entries=lambda tags, _: tags,
    from_entries=dict,
    prefix="t",
)
GRANTS = Shared[frozenset[Grant], Grant, bool](
    key="grants",
    to_data=lambda grants: dict.fromkeys(sorted(map(str, grants)), "granted"),
    from_data=lambda data: frozenset(map(Grant.parse, data)),
    itemised=True,
    entries=lambda grants, _: dict.fromkeys(grants, True),
    from_entries=frozenset,
    prefix="g",
    survives_replace=True,
)
LISTING = Shared[bool, str, bool](
    key="intelligence",
    entries=lambda listed, _: {"listed": True} if listed else {},
    from_entries=bool,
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

VIEWS = Property[dict[Name, str]](key="views", to_data=TAGS.to_data, from_data=TAGS.from_data, itemised=True)

WHOLE: tuple[Whole[Any], ...] = (COMMENT, PROFILE, SECURE)
# In the order in which they are given. Access comes last, so that nobody new meets the agent half made.
SHARED: tuple[Shared[Any, Any, Any], ...] = (ALIAS, TAGS, GRANTS, LISTING)
PROPERTIES: tuple[Property[Any], ...] = (*WHOLE, *SHARED, REVISION, SMOKE, EVALS, VIEWS)


def as_data(agent: Definition) -> dict[str, Any]:
    """Every property that the definition sets."""
    return {each.key: data for each in PROPERTIES if (data := each.to_data(each.of(agent)))}


def whole_values(agent: Definition) -> dict[str, Any]:
    return {each.key: each.of(agent) for each in WHOLE}


def declared_by(*agents: Definition) -> frozenset[str]:
    """The ids of their entries."""
    return frozenset(each.id_of(entry) for agent in agents for each in SHARED for entry in each.declared_in(agent))


def keys_in_use(*agents: Definition) -> frozenset[str]:
    """The properties that must be read to compare an agent with these definitions."""
    return frozenset(each.key for each in (*WHOLE, *SHARED) if each in WHOLE or any(map(each.of, agents)))
