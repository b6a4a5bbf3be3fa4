"""An agent as Snowflake reports it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from agent_provider.definition.agent import Grant
from agent_provider.definition.spec import Json, digest
from agent_provider.planning.mark import At, Mark, noted_release, split_mark


def version_name(number: int) -> str:
    return f"VERSION${number}"


def version_number(name: str) -> int:
    return int(name.rpartition("$")[2])


@dataclass(frozen=True)
class Version:
    number: int
    comment: str = ""
    # Only some accounts show a committed version's spec.
    spec_digest: str | None = None


@dataclass(frozen=True)
class Existing:
    # None when Snowflake does not show it: a secure agent of another role, or perhaps one with no LIVE version.
    spec: Json | None
    versions: tuple[Version, ...]
    stored_comment: str = ""
    profile: Json = field(default_factory=dict)
    secure: bool = False
    owner: str = ""
    default: str = "LAST"
    has_live: bool = True
    aliases: Mapping[str, int] = field(default_factory=dict)
    grants: frozenset[Grant] = frozenset()
    # None when nobody asked, or the role sees no Snowflake Intelligence object.
    listed: bool | None = None

    @cached_property
    def spec_digest(self) -> str | None:
        return None if self.spec is None else digest(self.spec)

    @property
    def last(self) -> Version:
        return self.versions[-1]

    @property
    def default_number(self) -> int:
        shortcuts = {"LAST": self.last.number, "FIRST": self.versions[0].number}
        return shortcuts.get(self.default) or version_number(self.default)

    @property
    def serves_last(self) -> bool:
        return self.default_number == self.last.number

    @cached_property
    def settled_mark(self) -> Mark | None:
        """The mark in its lasting place, the comment of the oldest version."""
        return split_mark(self.versions[0].comment)[1]

    @cached_property
    def mark(self) -> Mark | None:
        """CREATE cannot write a version's comment, so for a moment the mark is in the agent's own."""
        return self.settled_mark or split_mark(self.stored_comment)[1]

    @cached_property
    def comment(self) -> str:
        comment, mark = split_mark(self.stored_comment)
        return comment if mark and self.mark and mark.stack == self.mark.stack else self.stored_comment

    @property
    def pending(self) -> At | None:
        """A release of ours that began and was not committed."""
        pending = self.mark and self.mark.pending
        return pending if pending and pending.version == self.last.number else None

    def release_of(self, version: Version) -> str | None:
        base = self.mark and self.mark.base
        return noted_release(version.comment) or (base.release if base and base.version == version.number else None)

    def is_marked_by(self, stack: str) -> bool:
        return self.mark is not None and self.mark.stack == stack
