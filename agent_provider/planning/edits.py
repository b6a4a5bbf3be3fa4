"""Edits that people made to an agent, which a release must not overwrite before a plan has shown them."""

from collections.abc import Iterator, Sequence

from agent_provider.definition.agent import Definition, spec_digest_of
from agent_provider.definition.spec import digest
from agent_provider.planning.existing import Existing, Version
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.note import Origin, Progress
from agent_provider.planning.properties import WHOLE
from agent_provider.planning.record import Snapshot


def unseen_edits(seen: Snapshot, existing: Existing, desired: Definition, earlier: Sequence[Definition]) -> list[str]:
    """What changed since `seen`, other than by one of our own steps, and is not what the file now says.

    `earlier` are the definitions that we last released and last tried to.
    """
    ours = [desired, *earlier]
    edits = ["its spec was edited"] if _has_unseen_draft(seen, existing, ours) else []
    for each in WHOLE:
        found = existing.properties[each.key]
        # Going back to an older value by hand is an edit too, unless a failed release of ours may have done it.
        excused = ours if len(earlier) > 1 else [desired]
        changed = digest(found) != seen.properties.get(each.key, digest(found))
        if changed and not any(each.same(each.of(agent), found) for agent in excused):
            edits.append(f"`{each.key}` was changed")

    is_new = all(agent.spec_digest != desired.spec_digest for agent in earlier)
    pulled = is_new and any(each.matches(desired.spec_digest) for each in (existing.live, existing.served))
    if not pulled:
        edits += [f"{each.name} was published" for each in other_peoples_versions(existing) if each.number > seen.last]
        if existing.default_version.number not in (seen.default, existing.last.number):
            edits.append(f"its default was pinned to {existing.default}")
    return edits


def _has_unseen_draft(seen: Snapshot, existing: Existing, ours: Sequence[Definition]) -> bool:
    pending = existing.pending
    last = existing.spec_of(existing.last)
    if not seen.live and not last and pending:
        return False  # There was no LIVE to read, and our own first step opened one from a version that we cannot read.
    digests = [*seen.live, *(agent.spec_digest for agent in ours), spec_digest_of(pending.spec_id) if pending else ""]
    known = KnownSpec.of(None, *digests)
    # LIVE is no draft if a version holds the same, unless that is because somebody created the agent anew.
    if existing.mark or not existing.never_committed:
        known |= last | existing.spec_of(existing.default_version)
    return existing.live.differs_from(known)


def other_peoples_versions(existing: Existing) -> Iterator[Version]:
    """Those that nothing of ours made, newest first. A draft that a rollback kept was shown to whoever rolled back."""
    rolled_back = False
    for version in reversed(existing.versions):
        origin = version.note and version.note.origin
        undone = version.note is not None and version.note.progress == Progress.UNDONE
        if not (existing.spec_id_of(version) or undone or (rolled_back and origin == Origin.DRAFT)):
            yield version
        rolled_back |= origin == Origin.ROLLBACK
