"""The steps that put a spec in front of every caller. A release, an undo and a rollback all use them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from agent_provider.definition.spec import Json, digest
from agent_provider.deployed.evidence import LAST
from agent_provider.deployed.labels import MAX_COMMENT_BYTES
from agent_provider.deployed.mark import Mark, with_mark
from agent_provider.deployed.note import Note, Origin, Progress, Provenance, with_note
from agent_provider.deployed.picture import Live, Picture
from agent_provider.deployed.seen import Seen
from agent_provider.planning import steps
from agent_provider.planning.steps import Step


def shelve_live(picture: Picture, by: str, progress: Progress = Progress.FINISHED) -> Iterator[Step]:
    """Commit LIVE as it is. The default is pinned first, so that this publishes nothing."""
    served_before = 0 if picture.serves_last else picture.default.number
    if picture.default_setting == LAST:
        yield steps.SetDefault(picture.default.name)
    note = Note(Origin.DRAFT, progress=progress, provenance=Provenance(by=by), served_before=served_before)
    yield steps.Commit(note.label)


def overwrite_live(picture: Picture, spec: Json, by: str, keeping: list[Step] | None = None) -> Iterator[Step]:
    """`keeping` commits what LIVE holds first. A LIVE that cannot be seen is always kept, as it may be a draft."""
    recheck = steps.Recheck(Seen.of(picture), download=True)
    if keeping or picture.live_state == Live.HIDDEN:
        yield from [recheck, *(keeping or shelve_live(picture, by)), steps.AddLive()]
    elif not picture.has_live:
        yield steps.AddLive()
    yield recheck
    yield steps.ModifyLive(spec)


def serve_new_version(picture: Picture, spec: Json, note: Note, keeping: list[Step] | None = None) -> Iterator[Step]:
    """Sources disagree on whether callers get LIVE or the default version, so both end up with the spec."""
    written = list(overwrite_live(picture, spec, note.provenance.by, keeping))
    yield from written
    # DESCRIBE now shows one of these two.
    yield steps.Recheck(Seen.of(picture).with_specs(digest(spec), *picture.served.digests), download=False)
    yield steps.Commit(note.label)
    if picture.default_setting != LAST or any(isinstance(step, steps.SetDefault) for step in written):
        yield steps.SetDefault(LAST)
    yield steps.AddLive()


def serve_last(picture: Picture) -> Iterator[Step]:
    if not picture.serves_last:
        yield steps.SetDefault(LAST)
    if not picture.has_live:
        yield steps.AddLive()


def write_labels(picture: Picture, mark: Mark | None, notes: Mapping[int, Note | None] = {}) -> Iterator[Step]:
    """Bring the mark and these versions' notes up to date. The mark comes last, as it says that work is under way."""
    for version in reversed(picture.versions):
        note = notes.get(version.number, version.note)
        text = version.comment if note == version.note else with_note(version.comment, note)
        if version is picture.versions[0] and (mark != picture.written_mark or text != version.comment):
            text = with_mark(text, mark)
            if note and len(text.encode()) > MAX_COMMENT_BYTES:  # Only with the longest names. The mark matters more.
                plain = note.provenance._replace(reads="", views="", passed="")
                text = with_mark(with_note(text, replace(note, provenance=plain)), mark)
        if text != version.comment:
            yield steps.SetVersionComment(version.number, text)
