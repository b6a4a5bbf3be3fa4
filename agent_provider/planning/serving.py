"""The steps that put a spec in front of every caller. A release, an undo and a rollback all use them."""

from collections.abc import Iterator

from agent_provider.definition.spec import Json
from agent_provider.planning import steps
from agent_provider.planning.existing import LAST, Existing, Version, version_name
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.mark import Mark, with_mark
from agent_provider.planning.note import Note, with_note
from agent_provider.planning.steps import Step


def _recheck(existing: Existing, live: KnownSpec, *, download: bool) -> steps.Recheck:
    return steps.Recheck(existing.last.number, existing.default, live, KnownSpec.of(existing.described), download)


def recheck_unchanged(existing: Existing) -> steps.Recheck:
    return _recheck(existing, existing.live if existing.has_live else existing.spec_of(existing.last), download=True)


def overwrite_live(existing: Existing, spec: Json) -> Iterator[Step]:
    if not existing.has_live:
        yield steps.AddLive()
    yield recheck_unchanged(existing)
    yield steps.ModifyLive(spec)


def serve_new_version(existing: Existing, spec: Json, note: Note) -> Iterator[Step]:
    """Sources disagree on whether callers get LIVE or the default version, so both end up with the spec."""
    yield from overwrite_live(existing, spec)
    yield _recheck(existing, KnownSpec.of(spec), download=False)
    yield steps.Commit(note.label)
    if existing.default != LAST:
        yield steps.SetDefault(LAST)
    yield steps.AddLive()


def serve_last(existing: Existing) -> Iterator[Step]:
    if not existing.serves_last:
        yield steps.SetDefault(LAST)
    if not existing.has_live:
        yield steps.AddLive()


def surprises(expected: steps.Recheck, now: Existing) -> list[str]:
    """What somebody else did since the plan was made."""
    hidden = now.live_is_assumed and now.live.matches(expected.described)
    found = {
        f"{now.last.name} was published": now.last.number > expected.last,
        f"{version_name(expected.last)} was dropped": now.last.number < expected.last,
        f"the default was set to {now.default}": now.default != expected.default,
        "a draft was saved": now.live.differs_from(expected.live) and not hidden,
    }
    return [what for what, happened in found.items() if happened]


def write_labels(existing: Existing, mark: Mark | None, notes: dict[int, Note] | None = None) -> Iterator[Step]:
    """Bring the mark and these versions' notes up to date. The mark comes last, as it says that work is under way."""

    def comment(version: Version) -> str:
        note, text = (notes or {}).get(version.number), version.comment
        if note and note != version.note:
            text = with_note(text, note)
        return with_mark(text, mark) if version is existing.versions[0] and mark != existing.written_mark else text

    for version in reversed(existing.versions):
        if (text := comment(version)) != version.comment:
            yield steps.SetVersionComment(version.number, text)
