"""One agent as a stack wants it, and the stack's choices about how to release it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from agent_provider.definition.cases import MAX_RUNS, Case, GoldenSet
from agent_provider.definition.names import Name, parse_parts, spell
from agent_provider.definition.spec import Json, digest

PRIVILEGES = ("USAGE", "MONITOR", "MODIFY")


class Grant(NamedTuple):
    """A grantee of one part is a role, and one of two parts is a database role."""

    privilege: str
    grantee: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Grant":
        privilege, _, grantee = text.partition(" to ")
        return cls(privilege, parse_parts(grantee))

    def __str__(self) -> str:
        return f"{self.privilege} to {spell(*self.grantee)}"


@dataclass(frozen=True)
class Definition:
    name: Name
    spec: Json
    comment: str = ""
    profile: Json = field(default_factory=dict)
    secure: bool = False
    grants: frozenset[Grant] = frozenset()
    intelligence: bool = False
    alias: str = ""
    tags: dict[Name, str] = field(default_factory=dict)
    revision: str = ""
    cases: tuple[Case, ...] = ()
    evals: GoldenSet = field(default_factory=GoldenSet)
    # The project's semantic views that it reads, each with the id of its source.
    views: dict[Name, str] = field(default_factory=dict)

    @cached_property
    def spec_digest(self) -> str:
        return digest(self.spec)

    @property
    def spec_id(self) -> str:
        """What a version is known by. A new `revision` makes the same spec count as a new one."""
        return f"{self.spec_digest}-{digest(self.revision)[:8]}" if self.revision else self.spec_digest

    @property
    def views_id(self) -> str:
        return digest(sorted(self.views.items()))[:8] if self.views else ""

    @property
    def pairing(self) -> str:
        return pairing_of(self.spec_id, self.views_id)

    @property
    def roles(self) -> set[str]:
        """Those that its cases ask as."""
        return {case.role for case in (*self.cases, *self.evals.cases) if case.role}


def pairing_of(spec_id: str, views_id: str) -> str:
    """A spec on the project's views, which is what a test vouches for."""
    return f"{spec_id}+{views_id}" if views_id else spec_id


def spec_digest_of(spec_id: str) -> str:
    return spec_id.partition("-")[0]


def revision_digest_of(spec_id: str) -> str:
    return spec_id.partition("-")[2]


@dataclass(frozen=True)
class Adoption:
    overwrite: bool = False
    from_stack: str = ""


@dataclass(frozen=True)
class Options:
    strategy: Literal["alter", "replace"] = "alter"
    gate: bool = True
    # With none, a missing object stops a new spec only if no test would find it.
    references: Literal["warn", "error", "skip"] | None = None
    reveal_answers: bool = False
    adoption: Adoption | None = None
    # Whether the deployed agent is asked its smoke cases.
    smoke: bool = True
    # Whether the gate asks the golden set.
    evals: bool = True
    # Empty for the default judge.
    judge_model: str = ""
    # How many agent runs may be under way at once, across the stack.
    max_runs: int = MAX_RUNS
    # Leave the deployed agent exactly as it is.
    hold: bool = False
