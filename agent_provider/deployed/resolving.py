"""From the evidence to the picture. Only this module knows where sources about Snowflake disagree.

DESCRIBE may show LIVE or the default version, a version's spec may be unreadable, and an account may respell a spec.
So whatever is known to be one spec is joined: what was read, the digests in our labels, and the reader's spellings.
"""

from dataclasses import replace

from agent_provider.definition import fields
from agent_provider.definition.agent import spec_digest_of
from agent_provider.definition.properties import COMMENT, declared_by
from agent_provider.deployed import history
from agent_provider.deployed.evidence import LIVE, Evidence, VersionRow, version_name
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.mark import Mark, read_mark, split_agent_comment
from agent_provider.deployed.note import Note, Origin, Progress, read_note
from agent_provider.deployed.picture import Kind, Live, Picture, Version

_FINISHED = {
    Origin.RELEASE: (Kind.RELEASED, "release"),
    Origin.UNDO: (Kind.RESTORED, "undo of a failed release"),
    Origin.ROLLBACK: (Kind.ROLLBACK, "rollback to {}"),
    Origin.FOUND: (Kind.TAKEN_OVER, "as found at the take-over"),
    Origin.DRAFT: (Kind.KEPT_DRAFT, "kept draft"),
}


def resolve(evidence: Evidence) -> Picture:
    notes = [read_note(row.comment) for row in evidence.versions]
    comment, passing = split_agent_comment(evidence.properties.get(COMMENT.key, ""))
    written = read_mark(evidence.versions[0].comment)
    mark = written or _implied_mark(notes) or passing
    mark = mark and mark.completed_from(map(declared_by, evidence.knowledge.definitions))
    mark_in_comment = bool(mark and passing and passing.stack == mark.stack)
    spellings = _spellings(evidence, mark)

    labelled = [
        _labelled(row, note, evidence, mark, spellings, just_created=mark_in_comment and not written)
        for row, note in zip(evidence.versions, notes, strict=True)
    ]
    position = [row.number for row in evidence.versions].index(evidence.default_row.number)
    live = _live(evidence, labelled[position], labelled[-1], spellings)
    versions = history.told([replace(each, spec=each.spec.joined_with([live])) for each in labelled], mark)
    default, last = versions[position], versions[-1]
    live_state = _live_state(evidence, live, default, last)

    ours = [*spellings, *(each.claimed for each in (default, last))]
    strange = [each for each in (live, default.spec, last.spec) if each and not any(map(each.matches, ours))]
    return Picture(
        versions=tuple(versions),
        default=default,
        default_setting=evidence.default,
        live_state=live_state,
        live=live,
        described=KnownSpec.of(evidence.described),
        properties={**evidence.properties, COMMENT.key: comment} if mark_in_comment else evidence.properties,
        owner=evidence.owner,
        created_on=evidence.created_on,
        mark=mark,
        written_mark=written and mark,
        mark_in_comment=mark_in_comment,
        pending=mark.pending if mark and mark.pending and mark.pending.version == last.number else None,
        rollback=history.standing_rollback(versions, evidence.knowledge),
        unfinished_rollback=history.unfinished_rollback(versions, mark),
        unread=_unread(evidence, live, live_state, default, last),
        needs_spellings=bool(strange) or (last.kind == Kind.UNFINISHED and live.differs_from(last.claimed)),
        wants_live_file=evidence.has_live and last.number > 1 and not evidence.lists_specs,
        evidence=evidence,
    )


def _implied_mark(notes: list[Note | None]) -> Mark | None:
    """If the mark was dropped with its version or edited away, the newest finished note stands in for it."""
    finished = (note for note in reversed(notes) if note and note.stack and note.progress == Progress.FINISHED)
    return next((Mark(note.stack, note.stack_name) for note in finished), None)


def _spellings(evidence: Evidence, mark: Mark | None) -> list[KnownSpec]:
    known = [*evidence.knowledge.specs]
    if mark and not mark.stack_name and evidence.described is not None:
        # Labels of format 1, which name no stack, do not say how the account spells a spec either.
        essence = fields.essence(evidence.described)
        alike = (each for each in known if each.data is not None and fields.essence(each.data) == essence)
        known += [each | KnownSpec.of(evidence.described) for each in alike]
    return known


def _labelled(
    row: VersionRow,
    note: Note | None,
    evidence: Evidence,
    mark: Mark | None,
    spellings: list[KnownSpec],
    *,
    just_created: bool,
) -> Version:
    """A version as its own label and its own spec show it. LIVE and the other versions have more to say."""
    base = mark.base if mark and mark.base and mark.base.version == row.number else None
    if note:
        kind, description = _FINISHED[note.origin]
        description = description.format(version_name(note.returns_to))
        if note.progress == Progress.UNDONE or (note.progress == Progress.UNFINISHED and kind != Kind.KEPT_DRAFT):
            kind = Kind.UNDONE if note.progress == Progress.UNDONE else Kind.UNFINISHED
            description = f"{description}, {note.progress}"
    elif base and mark and mark.adopted:
        kind, description = Kind.TAKEN_OVER, "taken over"
    elif base:
        kind, description = Kind.UNFINISHED if just_created else Kind.RELEASED, "release"
    else:
        kind, description = Kind.FOREIGN, "made by hand"

    label = note or base
    claimed = KnownSpec.of(None, spec_digest_of(label.spec_id), label.respelled) if label else KnownSpec()
    claimed = claimed.joined_with(spellings)
    spec = KnownSpec.of(row.spec)
    if not evidence.has_live and row.number == evidence.default_row.number:
        spec = KnownSpec.of(evidence.described) | spec
    # A label is believed unread only if we committed the version and have read it back.
    doubtful = kind == Kind.UNFINISHED or (kind == Kind.TAKEN_OVER and not note)
    if not doubtful or claimed.matches(spec):
        spec |= claimed

    caught = kind == Kind.KEPT_DRAFT and note is not None and note.progress == Progress.UNFINISHED
    answered = bool(note and note.answered) or (kind == Kind.ROLLBACK and row.number == evidence.knowledge.accepted)
    return Version(
        number=row.number,
        kind=kind,
        spec_id=label.spec_id if label else "",
        spec=spec.joined_with(spellings),
        claimed=claimed,
        is_edit=kind == Kind.FOREIGN or caught,
        by_hand=kind == Kind.FOREIGN or caught or bool(note and note.hand_made and not answered),
        accepted=kind in (Kind.RELEASED, Kind.TAKEN_OVER) or answered,
        description=description,
        comment=row.comment,
        created_on=row.created_on,
        note=note,
    )


def _live(evidence: Evidence, default: Version, last: Version, spellings: list[KnownSpec]) -> KnownSpec:
    """From its own file or column if that was read, and otherwise from DESCRIBE."""
    if not evidence.has_live:
        return KnownSpec()
    live = KnownSpec.of(evidence.live_spec)
    if evidence.described is not None and (not live or last.number == 1):
        live = KnownSpec.of(evidence.described)
    elif live.matches(default.spec) and not live.matches(default.claimed):
        live = KnownSpec.of(evidence.described) | live  # DESCRIBE shows this spec, whichever of the two it shows.
    return live.joined_with([*spellings, last.claimed, last.spec, default.spec])


def _live_state(evidence: Evidence, live: KnownSpec, default: Version, last: Version) -> Live:
    if not evidence.has_live:
        return Live.ABSENT
    only_described = evidence.live_spec is None and last.number > 1
    if not live or (only_described and not live.differs_from(default.spec)):
        return Live.HIDDEN
    saved = live.matches(default.spec) and default is not last
    return Live.DRAFT if live.differs_from(last.spec | last.claimed) and not saved else Live.SAME_AS_A_VERSION


def _unread(evidence: Evidence, live: KnownSpec, state: Live, default: Version, last: Version) -> tuple[str, ...]:
    """The versions whose files would settle what LIVE and the default version hold. LIVE comes first, alone."""
    if evidence.has_live and evidence.described is None:
        return ()  # A secure agent hides its files too.
    if state == Live.HIDDEN:
        return (LIVE,)
    read = {row.number for row in evidence.versions if row.spec is not None}
    wanted = (each for each in (default, last) if each.number not in read and not each.spec.matches(live))
    return tuple(dict.fromkeys(each.name for each in wanted))
