"""Serving an earlier version's spec again. LIVE can be reopened only from the last version, so that takes a new one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent_provider.definition.agent import spec_digest_of
from agent_provider.definition.spec import Json, digest
from agent_provider.planning import serving, steps
from agent_provider.planning.existing import LAST, Existing, Version
from agent_provider.planning.history import last_release, rolled_back_specs, rolled_back_versions, unfinished_rollback
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.mark import RollbackIntent
from agent_provider.planning.note import Note, Origin, Progress
from agent_provider.planning.properties import ALIAS
from agent_provider.planning.steps import Step


def candidates(existing: Existing) -> Iterator[Version]:
    """The versions to go back to, newest first. `is_a_target` has the last word, once a version has been read."""
    default = existing.default_version
    rolled_back, bad_specs = rolled_back_versions(existing), rolled_back_specs(existing)
    for version in reversed(existing.versions):
        note = version.note
        sound = note is None or (note.progress == Progress.FINISHED and note.origin != Origin.DRAFT)
        sound &= version.number not in rolled_back and existing.spec_id_of(version) not in bad_specs
        if version.number <= default.number and sound and is_a_target(version, existing):
            yield version


def is_a_target(version: Version, existing: Existing) -> bool:
    spec, spec_id = existing.spec_of(version), existing.spec_id_of(version)
    if spec_id and version.note is None and spec.differs_from(spec_digest_of(spec_id)):
        return False  # The agent was taken over for a LIVE that is newer than this, so users never had it from us.
    if version is existing.default_version and not existing.serves_last:
        return not existing.live.matches(spec)  # A pin has sent only some callers back.
    return not spec.matches(existing.served)


def is_served(spec: KnownSpec, existing: Existing) -> bool:
    return existing.serves_last and existing.live.matches(spec) and not existing.served.differs_from(spec)


@dataclass(frozen=True)
class Rollback:
    intent: RollbackIntent
    spec: Json
    note: Note

    @classmethod
    def to(cls, target: Version, spec: Json, existing: Existing, by: str) -> "Rollback":
        mark = existing.mark
        assert mark is not None
        # With no list of what the file declared, the alias that follows releases is the one on the served version.
        aliases = existing.properties[ALIAS.key].items()
        served = existing.default_version.name
        following = (
            alias
            for alias, at in aliases
            if ALIAS.mark_key(alias) in mark.declared or (not mark.tokens and at == served)
        )
        intent = unfinished_rollback(existing) or RollbackIntent(
            existing.last.number, target.number, next(following, "")
        )
        spec_id = existing.spec_id_of(target)
        spec_id = spec_id if existing.spec_of(target).matches(spec_digest_of(spec_id)) else ""
        left = existing.version(min(existing.default_version.number, intent.last))
        left_ids = (existing.spec_id_of(each) for each in (left, last_release(existing)) if each)
        source = target.note or Note(Origin.RELEASE)
        note = Note(
            Origin.ROLLBACK,
            spec_id or digest(spec),
            stack=mark.stack,
            stack_name=mark.stack_name,
            commit=source.commit,
            dirty=source.dirty,
            by=by,
            hand_made=source.hand_made or not spec_id,
            left=left.number if left else 0,
            left_spec_id=next((each for each in left_ids if each not in ("", spec_id)), ""),
            restored=target.number,
        )
        return cls(intent, spec, note)

    def _is_committed(self, existing: Existing) -> bool:
        last = existing.last
        ours = last.number > self.intent.last and last.note is not None and last.note.origin == Origin.ROLLBACK
        return ours and not (existing.spec_of(last) or existing.live).differs_from(digest(self.spec))

    def has_draft_to_keep(self, existing: Existing) -> bool:
        kept = (existing.spec_of(existing.last), existing.spec_of(existing.default_version), KnownSpec.of(self.spec))
        return bool(existing.live) and not any(map(existing.live.matches, kept))

    def _begin(self, existing: Existing) -> Iterator[Step]:
        """The mark says first where the rollback is going, so that running it again finishes the same one."""
        assert existing.mark is not None
        return serving.write_labels(existing, replace(existing.mark, rollback=self.intent))

    def keep_draft(self, existing: Existing) -> list[Step]:
        """The default is pinned first, so that committing the draft does not publish it."""
        if not self.has_draft_to_keep(existing):
            return []
        pin = [steps.SetDefault(existing.default_version.name)] if existing.default == LAST else []
        note = Note(Origin.DRAFT, progress=Progress.FINISHED, by=self.note.by)
        return [*self._begin(existing), *pin, steps.Commit(note.label)]

    def serve(self, existing: Existing) -> list[Step]:
        committed = self._is_committed(existing)
        planned = (
            serving.serve_last(existing) if committed else serving.serve_new_version(existing, self.spec, self.note)
        )
        alias = ALIAS.entries(self.intent.alias, existing.last.name if committed else LAST)
        return [*self._begin(existing), *planned, *ALIAS.changes(existing.properties[ALIAS.key], alias)]

    def faults(self, existing: Existing) -> list[str]:
        served = self._is_committed(existing) and is_served(KnownSpec.of(self.spec), existing)
        return [] if served else ["it does not serve the earlier spec"]

    def finish(self, existing: Existing) -> list[Step]:
        note = replace(self.note, progress=Progress.FINISHED, shown=existing.shown_digest(self.note.spec_id))
        return list(serving.write_labels(existing, existing.written_mark, {existing.last.number: note}))
