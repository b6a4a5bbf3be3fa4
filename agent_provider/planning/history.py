"""What the notes on an agent's versions say about rollbacks."""

from typing import NamedTuple

from agent_provider.planning.existing import Existing, Version
from agent_provider.planning.mark import RollbackIntent
from agent_provider.planning.note import Note, Origin


class Noted(NamedTuple):
    version: Version
    note: Note


def _finished(existing: Existing, origin: Origin) -> list[Noted]:
    return [Noted(each, each.note) for each in existing.versions if each.note and each.note.is_finished(origin)]


def _last_release(existing: Existing) -> Version | None:
    """The newest version that a finished `up` put or found there."""
    base = existing.mark and existing.mark.base
    releases = _finished(existing, Origin.RELEASE)
    return releases[-1].version if releases else existing.version(base.version) if base else None


def _rollbacks_since_release(existing: Existing) -> list[Noted]:
    release = _last_release(existing)
    return [
        each for each in _finished(existing, Origin.ROLLBACK) if not release or each.version.number > release.number
    ]


def standing_rollback(existing: Existing) -> Noted | None:
    """The latest rollback, unless a release has finished since."""
    return next(reversed(_rollbacks_since_release(existing)), None)


def unfinished_rollback(existing: Existing) -> RollbackIntent | None:
    intent = existing.mark.rollback if existing.mark else None
    if intent is None or any(each.version.number > intent.last for each in _finished(existing, Origin.ROLLBACK)):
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
    left = [_last_release(existing), *(existing.version(each.note.left) for each in rollbacks)]
    return spec_id != restored and spec_id in (existing.spec_id_of(each) for each in left if each)


def rolled_back_versions(existing: Existing) -> set[int]:
    """The versions that a rollback left, or passed over on its way to an older one."""
    rolled_back: set[int] = set()
    for version, note in _finished(existing, Origin.ROLLBACK):
        rolled_back |= {note.left, *range(note.restored + 1, version.number)}
        rolled_back.discard(note.restored)
    return rolled_back


def was_rolled_back(spec_id: str, existing: Existing) -> bool:
    """Whether the newest version that holds this spec was."""
    holders = [each.number for each in existing.versions if existing.spec_id_of(each) == spec_id]
    return bool(holders) and holders[-1] in rolled_back_versions(existing)
