"""What a plan is made of. Each step but `Recheck` is one write."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.planning.known_spec import KnownSpec


@dataclass(frozen=True)
class Recheck:
    """Look, and stop unless the agent is still like this. Snowflake has no compare-and-set, so this is the nearest."""

    last: int
    default: str
    live: KnownSpec
    # What DESCRIBE showed when the plan was made. It goes on showing that if it shows the default version.
    described: KnownSpec
    download: bool


@dataclass(frozen=True)
class Create:
    spec: Json
    comment: str
    profile: Json
    secure: bool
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
class SetComment:
    comment: str


@dataclass(frozen=True)
class SetProfile:
    profile: Json


@dataclass(frozen=True)
class SetSecure:
    secure: bool


@dataclass(frozen=True)
class SetAlias:
    alias: str
    version: str
    # Another version holds it. Some accounts then move it, and others want it unset first.
    taken: bool = False


@dataclass(frozen=True)
class UnsetAlias:
    alias: str


@dataclass(frozen=True)
class SetGrant:
    grant: Grant
    granted: bool


@dataclass(frozen=True)
class SetListed:
    listed: bool


@dataclass(frozen=True)
class SetTag:
    tag: Name
    value: str | None


@dataclass(frozen=True)
class Drop:
    pass


WritesSpec = Create | ModifyLive
ChangesAnswers = WritesSpec | Commit | SetDefault
SetsProperty = SetComment | SetProfile | SetSecure | SetAlias | UnsetAlias | SetGrant | SetListed | SetTag
Write = ChangesAnswers | SetsProperty | AddLive | SetVersionComment | Drop
Step = Write | Recheck
Plan = Sequence[Step]
