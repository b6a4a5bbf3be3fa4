"""What the notes on an agent's versions say about rollbacks."""

from typing import NamedTuple

from agent_provider.planning.existing import Existing, Version
from agent_provider.planning.mark import RollbackIntent
from agent_provider.planning.note import Note, Origin, Progress


class Noted(NamedTuple):
    version: Version
    note: Note


def _finished(existing: Existing, origin: Origin) -> list[Noted]:
    return [Noted(each, each.note) for each in existing.versions if each.note and each.note.is_finished(origin)]


def last_release(existing: Existing) -> Version | None:
    """The newest version that a finished `up` put or found there."""
    base = existing.mark and existing.mark.base
    releases = _finished(existing, Origin.RELEASE)
    return releases[-1].version if releases else existing.version(base.version) if base else None


def _rollbacks_since_release(existing: Existing) -> list[Noted]:
    release = last_release(existing)
    return [
        each for each in _finished(existing, Origin.ROLLBACK) if not release or each.version.number > release.number
    ]


def standing_rollback(existing: Existing) -> Noted | None:
    """The latest rollback, unless a release has finished since."""
    return next(reversed(_rollbacks_since_release(existing)), None)


def unfinished_rollback(existing: Existing) -> RollbackIntent | None:
    intent = existing.mark.rollback if existing.mark else None
    if intent is None or existing.version(intent.target) is None:
        return None  # With its target dropped, it can only be abandoned.
    if any(each.version.number > intent.last for each in _finished(existing, Origin.ROLLBACK)):
        return None
    return intent


def is_banned(spec_id: str, existing: Existing) -> bool:
    """Whether writing this spec would reverse a rollback. A ban ends with the agent's next release."""
    rollbacks = _rollbacks_since_release(existing)
    intent = unfinished_rollback(existing)
    if intent:
        target = existing.version(intent.target)
        restored = existing.spec_id_of(target) if target else ""
    elif rollbacks:
        restored = rollbacks[-1].note.spec_id
    else:
        return False
    release = last_release(existing)
    left = [existing.spec_id_of(release) if release else "", *(each.note.left_spec_id for each in rollbacks)]
    return spec_id != restored and spec_id in left


def rolled_back_versions(existing: Existing) -> set[int]:
    """The versions that a rollback left or passed over, and those that somebody had pinned the default away from."""
    rolled_back: set[int] = set()
    for version in existing.versions:
        note = version.note
        if note and note.is_finished(Origin.ROLLBACK):
            rolled_back |= {note.left, *range(note.restored + 1, version.number)}
            rolled_back.discard(note.restored)
        elif note and note.left and note.origin == Origin.RELEASE:
            rolled_back |= set(range(note.left + 1, version.number))
    return rolled_back


def rolled_back_specs(existing: Existing) -> set[str]:
    """The ids of the specs in those versions, unless a later version serves one again."""
    numbers = rolled_back_versions(existing)
    specs: set[str] = set()
    for version in existing.versions:
        note, spec_id = version.note, existing.spec_id_of(version)
        if note and note.is_finished(Origin.ROLLBACK):
            specs.add(note.left_spec_id)  # Its version may have been dropped since.
        if version.number in numbers:
            specs.add(spec_id)
        elif note and note.progress == Progress.FINISHED:
            specs.discard(spec_id)
    return specs - {""}
