"""What is known of one spec. Often that is only a digest, and an account may spell one spec in several ways."""

from collections.abc import Iterable
from dataclasses import dataclass

from agent_provider.definition.spec import Json, digest


@dataclass(frozen=True)
class KnownSpec:
    """False when nothing is known."""

    data: Json | None = None
    # One for each spelling: as we sent it, as DESCRIBE shows it, as a version's file holds it.
    digests: frozenset[str] = frozenset()

    @classmethod
    def of(cls, data: Json | None, *digests: str) -> "KnownSpec":
        return cls(data, frozenset(filter(None, ("" if data is None else digest(data), *digests))))

    def __bool__(self) -> bool:
        return bool(self.digests)

    def __or__(self, other: "KnownSpec") -> "KnownSpec":
        """Join what two sources know of the same spec."""
        return KnownSpec(other.data if self.data is None else self.data, self.digests | other.digests)

    def matches(self, other: "KnownSpec | str") -> bool:
        return other in self.digests if isinstance(other, str) else not self.digests.isdisjoint(other.digests)

    def differs_from(self, other: "KnownSpec | str") -> bool:
        """Unreadable is not different."""
        return bool(self and other) and not self.matches(other)

    def joined_with(self, others: Iterable["KnownSpec"]) -> "KnownSpec":
        """With what is known of those others that are the same spec."""
        joined = self
        for other in others:
            if joined.matches(other):
                joined |= other
        return joined
