"""What state remembers of an agent, and how the agent has moved since."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from agent_provider.definition.agent import Definition, spec_digest_of
from agent_provider.definition.spec import digest
from agent_provider.planning.existing import Existing, version_name
from agent_provider.planning.mark import Claim, declared_by


@dataclass(frozen=True)
class Fingerprint:
    """Of what Snowflake reported, not of what we sent, so a server that respells a value shows no drift."""

    spec: str | None
    comment: str
    profile: str
    secure: bool
    last: int
    default: str
    has_live: bool

    @property
    def answers(self) -> tuple[object, ...]:
        """The parts that decide what the agent says."""
        return (self.spec, self.last)

    @classmethod
    def of(cls, existing: Existing, earlier: "Fingerprint | None" = None) -> "Fingerprint":
        spec = existing.spec_digest or (earlier.spec if earlier else None)  # Unreadable is not changed.
        comment, profile = digest(existing.comment), digest(existing.profile)
        return cls(spec, comment, profile, existing.secure, existing.last.number, existing.default, existing.has_live)


@dataclass(frozen=True)
class Record:
    definition: Definition
    claim: Claim
    account: str
    # The role that last saw the agent. Only that role can tell that it is gone.
    role: str
    # Right after our last write, and when a plan last showed it.
    released: Fingerprint
    seen: Fingerprint
    # New whenever answers may have changed, which is what reruns the smoke tests.
    release_id: str
    previous_release: str = ""


def live_definition(record: Record, existing: Existing) -> Definition:
    """The recorded definition, with the live value of whatever has drifted."""
    recorded, released, now = record.definition, record.released, Fingerprint.of(existing)
    return replace(
        recorded,
        spec=recorded.spec if existing.spec is None or now.spec == released.spec else existing.spec,
        comment=recorded.comment if now.comment == released.comment else existing.comment,
        profile=recorded.profile if now.profile == released.profile else existing.profile,
        secure=existing.secure,
        grants=recorded.grants & existing.grants,
        intelligence=recorded.intelligence and existing.listed is not False,
        alias=recorded.alias if existing.aliases.get(recorded.alias) == released.last else "",
    )


def unsettled(definition: Definition, existing: Existing, claim: Claim) -> list[str]:
    """How the versions and the mark differ from a finished release of this definition."""
    mark, last = existing.mark, existing.last
    if mark is None or mark.stack != claim.stack:
        return [f"marked by stack {mark.stack}" if mark else "replaced or unmarked outside this stack"]
    release = existing.release_of(last)
    half_done = claim.token not in mark.tokens or mark.declared != declared_by(definition)
    half_done |= existing.pending is not None or existing.comment != existing.stored_comment
    reasons = {
        f"{version_name(last.number)} was published outside this stack": release is None,
        f"{version_name(last.number)} holds another release": release not in (None, definition.release),
        "a release stopped half way": half_done,
        f"the default is pinned to {existing.default}": not existing.serves_last,
        "no LIVE version": not existing.has_live,
    }
    return [reason for reason, applies in reasons.items() if applies]


def release_drift(record: Record, existing: Existing) -> list[str]:
    """Reasons to release again even if the file is changed to match what is live."""
    edited = existing.spec_digest not in (None, record.released.spec, record.definition.spec_digest)
    return [*(["the spec was edited"] if edited else []), *unsettled(record.definition, existing, record.claim)]


def unseen_edits(seen: Fingerprint, existing: Existing, desired: Definition, spellings: Collection[str]) -> list[str]:
    """What changed since `seen`, other than by a step of one of our own releases."""
    now = Fingerprint.of(existing)
    releases = [existing.pending and existing.pending.release, existing.release_of(existing.last)]
    ours = {desired.spec_digest, *spellings, *(spec_digest_of(release) for release in releases if release)}
    # With no LIVE the spec may have been hidden, and our own first step is what brought it into view.
    uncovered = not seen.has_live and existing.pending is not None
    published = [each.number for each in existing.versions if each.number > seen.last and not existing.release_of(each)]
    edits = {
        "its spec was edited": now.spec not in (None, seen.spec, *ours) and not uncovered,
        "its comment was edited": now.comment != seen.comment and existing.comment != desired.comment,
        "its profile was edited": now.profile != seen.profile and existing.profile != desired.profile,
        "SECURE was changed": now.secure not in (seen.secure, desired.secure),
        f"{', '.join(map(version_name, published))} was published": bool(published),
        f"its default was pinned to {now.default}": now.default != seen.default
        and existing.default_number not in (seen.last, now.last),
    }
    return [edit for edit, happened in edits.items() if happened]
