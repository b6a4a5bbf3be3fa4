"""Edits that people made to an agent, which a release must not overwrite before a plan has shown them."""

from agent_provider.definition import fields
from agent_provider.definition.agent import Definition, spec_digest_of
from agent_provider.definition.spec import digest
from agent_provider.definition.text import changed_fields
from agent_provider.planning.existing import Existing, Version
from agent_provider.planning.history import standing_rollback
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.note import Origin, Progress
from agent_provider.planning.properties import WHOLE
from agent_provider.planning.record import Record, Snapshot


def is_somebody_elses(version: Version, existing: Existing) -> bool:
    """Whether a person committed this version, or we committed their draft."""
    note = version.note
    if note is None:
        return not existing.spec_id_of(version)
    return note.origin == Origin.DRAFT and note.progress != Progress.UNDONE


def holds_an_edit(version: Version, existing: Existing) -> bool:
    """Whether a person wrote its spec, even if an undo or a rollback has since copied that into this version."""
    return is_somebody_elses(version, existing) or (version.note is not None and version.note.hand_made)


def unseen_edits(seen: Snapshot, existing: Existing, desired: Definition, record: Record | None) -> list[str]:
    """What changed since `seen`, other than by one of our own steps, and is not in the file by now."""
    # A release that failed may have left its own values, or its undo those of the one before.
    ours = [desired, *([record.definition, record.failure.attempted] if record and record.failure else [])]
    pulled = any(_file_has_edit(each, desired, record) for each in (existing.live, existing.served))
    drafted = _has_unseen_draft(seen, existing, ours) and not _file_has_edit(existing.live, desired, record)
    edits = ["its spec was edited"] if drafted else []
    for each in WHOLE:
        found = existing.properties[each.key]
        changed = digest(found) != seen.properties.get(each.key, digest(found))
        if changed and not any(each.same(each.of(agent), found) for agent in ours):
            edits.append(f"`{each.key}` was changed")
    if pulled:
        return edits

    # Whoever rolled back was shown what came before.
    rollback = standing_rollback(existing)
    newer = (
        each for each in existing.versions if each.number > max(seen.last, rollback.version.number if rollback else 0)
    )
    published = (each for each in newer if is_somebody_elses(each, existing))
    edits += [f"{v.name} was published" for v in published if not existing.spec_of(v).matches(desired.spec_digest)]
    if existing.default_version.number not in (seen.default, existing.last.number):
        edits.append(f"its default was pinned to {existing.default}")
    return edits


def _file_has_edit(edited: KnownSpec, desired: Definition, record: Record | None) -> bool:
    """Whether this spec is an edit of the released one, and the file has each edited field as it was edited."""
    if record is None or edited.data is None or edited.matches(record.spec):
        return False
    if record.failure and edited.matches(record.failure.attempted.spec_digest):
        return False  # We wrote it ourselves.
    released, there, in_file = (fields.essence(each) for each in (record.definition.spec, edited.data, desired.spec))
    changed = changed_fields(released, there)
    return edited.matches(desired.spec_digest) or bool(
        changed and set(changed).isdisjoint(changed_fields(there, in_file))
    )


def _has_unseen_draft(seen: Snapshot, existing: Existing, ours: list[Definition]) -> bool:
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
