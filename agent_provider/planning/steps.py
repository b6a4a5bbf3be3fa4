"""The changes that a plan is made of. Each is one statement."""

from dataclasses import dataclass

from agent_provider.definition.agent import Grant
from agent_provider.definition.spec import Json


@dataclass(frozen=True)
class Create:
    spec: Json
    comment: str
    profile: Json
    secure: bool
    copy_grants: bool


@dataclass(frozen=True)
class SetProperties:
    """None leaves a property as it is."""

    comment: str | None = None
    profile: Json | None = None


@dataclass(frozen=True)
class ClearMark:
    """Take the mark out of the comment that CREATE gave the agent."""

    comment: str


@dataclass(frozen=True)
class SetSecure:
    secure: bool


@dataclass(frozen=True)
class SetVersionComment:
    version: int
    comment: str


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
class ServeLast:
    pass


@dataclass(frozen=True)
class AliasLast:
    alias: str


@dataclass(frozen=True)
class UnsetAlias:
    alias: str


@dataclass(frozen=True)
class SetGrant:
    grant: Grant
    held: bool


@dataclass(frozen=True)
class SetListed:
    listed: bool


@dataclass(frozen=True)
class Drop:
    pass


WritesSpec = Create | ModifyLive
ChangesAnswers = WritesSpec | AddLive | Commit | ServeLast
# These change nothing that state keeps a fingerprint of, so the read-back need not wait for them.
Finishing = ClearMark | AliasLast | UnsetAlias | SetGrant | SetListed
Step = ChangesAnswers | Finishing | SetProperties | SetSecure | SetVersionComment | Drop
