"""Putting back what a failed release found, without overwriting what anyone else has done meanwhile.

An undo compares three looks at the agent: `before` the release's first write, `failed` right after its failure, and
`now`. It has two phases, with a new look between them: `restore_spec`, and then `restore_rest`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent_provider.definition.agent import Definition
from agent_provider.definition.spec import Json, digest
from agent_provider.planning import labels, planner, serving, steps
from agent_provider.planning.existing import LAST, Existing, Version
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.note import Note, Origin, Progress
from agent_provider.planning.planner import Goal
from agent_provider.planning.properties import ALIAS, COMMENT, PROFILE, SECURE, SHARED, WHOLE, declared_by
from agent_provider.planning.steps import Step


@dataclass(frozen=True)
class Undo:
    goal: Goal
    before: Existing
    failed: Existing
    # The writes of the release that ran, or may have.
    sent: tuple[steps.Write, ...]
    # Set when an earlier run had left the failed spec in `before`, so that going back to that would undo nothing.
    last_finished: Definition | None
    # Specs that this account would not store as they are.
    unwritable: KnownSpec

    @property
    def published(self) -> KnownSpec:
        """The spec to serve again."""
        return KnownSpec.of(self.last_finished.spec) if self.last_finished else self.before.served

    @property
    def _failed_spec(self) -> str:
        return self.goal.definition.spec_digest

    def _writable(self, spec: KnownSpec) -> Json | None:
        return None if spec.matches(self.unwritable) else spec.data

    # Who did what

    def _ours(self, now: Existing) -> list[Version]:
        """The versions that this release committed, or took on unfinished."""
        oldest = self.before.last.number + (self.last_finished is None)
        ours = (Origin.RELEASE, self.goal.definition.spec_id)
        return [v for v in now.versions if v.number >= oldest and v.note and (v.note.origin, v.note.spec_id) == ours]

    def _theirs(self, now: Existing) -> list[Version]:
        return [each for each in now.versions if each.number > self.before.last.number and not each.note]

    def _live_is_ours(self, now: Existing) -> bool:
        touched = any(isinstance(step, steps.WritesSpec | steps.AddLive) for step in self.sent)
        if not now.has_live or not (touched or self.last_finished):
            return False
        if not now.live or now.live.matches(self._failed_spec):
            return True
        if not self.before.has_live and not self._ours(now) and not now.live.differs_from(now.spec_of(now.last)):
            return True  # We opened it.
        # DESCRIBE may be showing the default version, and then says nothing of what we wrote to LIVE.
        return now.live_is_assumed and now.live.matches(KnownSpec.of(self.before.described) | self.published)

    def has_new_draft(self, now: Existing) -> bool:
        known = self.before.live | self.published
        for version in self._theirs(now):
            known |= now.spec_of(version)
        return bool(now.live) and not self._live_is_ours(now) and not now.live.matches(known)

    def other_edits(self, now: Existing) -> list[str]:
        """What somebody else did to the spec during the release. It is left as it is."""
        pinned_by_them = now.default != LAST and now.default_version not in [*self._theirs(now), *self._kept(now)]
        pinned_by_them &= now.default not in (self.before.default, self.before.default_version.name)
        return [
            *(f"{each.name} was published" for each in self._theirs(now)),
            *([f"the default was set to {now.default}"] if pinned_by_them else []),
            *(["a draft was saved"] if self.has_new_draft(now) else []),
        ]

    def _kept(self, now: Existing) -> list[Version]:
        """The version in which this release kept what the agent had been serving from LIVE."""
        new = (each for each in now.versions if each.number > self.before.last.number)
        return [each for each in new if each.note and each.note.origin == Origin.FOUND]

    @property
    def is_another_agent(self) -> bool:
        """Somebody replaced it, or took it over."""
        mark, stacks = self.failed.mark, (self.goal.claim.stack, self.before.mark and self.before.mark.stack)
        we_replaced = mark is not None and any(isinstance(step, steps.Create) for step in self.sent)
        replaced = self.failed.created_on != self.before.created_on
        return (replaced and not we_replaced) or (mark is not None and mark.stack not in stacks)

    def is_still_served(self, now: Existing) -> bool:
        """Whether some caller gets the failed spec, who did not before."""
        had_it = not self.last_finished and (self.before.live | self.before.served).matches(self._failed_spec)
        return not had_it and (now.default_version in self._ours(now) or now.live.matches(self._failed_spec))

    # The first phase

    def restore_spec(self, now: Existing) -> list[Step]:
        """Serve the earlier spec as the newest version, where that publishes nothing that was not published."""
        before, spec = self.before, self._writable(self.published)
        is_done = (now.last.number, now.created_on) != (self.failed.last.number, self.failed.created_on)
        if is_done or spec is None or self.other_edits(now):
            return []
        if now.created_on != before.created_on:
            return [] if now.live.differs_from(self._failed_spec) else [self._create_again(spec)]
        # Pinning the earlier default instead would change what callers get on some accounts, if there was a draft.
        followed_last = self.last_finished or before.default == LAST or before.never_committed
        if now.last not in self._ours(now) or not followed_last:
            return []
        return list(serving.serve_new_version(now, spec, self._note_for(spec)))

    def _note_for(self, spec: Json) -> Note:
        before = self.before
        spec_id = "" if before.never_committed and before.draft else before.spec_id_of(before.default_version)
        spec_id = self.last_finished.spec_id if self.last_finished else spec_id
        # After a failed take-over the agent is not ours, so the note names whoever had it.
        owner = before.mark if before.mark and not before.mark.is_taking_over else None
        stack, stack_name = (owner.stack, owner.stack_name) if owner else ("", "")
        note = Note(Origin.UNDO, spec_id or digest(spec), stack=stack, stack_name=stack_name, by=self.goal.note.by)
        return replace(note, hand_made=not spec_id)

    def _create_again(self, spec: Json) -> Step:
        found = self.before.properties
        comment = labels.append(found[COMMENT.key], self.before.mark.label if self.before.mark else "")
        return steps.Create(spec, comment, found[PROFILE.key], found[SECURE.key], copy_grants=True)

    # The second phase

    def restore_rest(self, now: Existing) -> list[Step]:
        before = self.before
        if now.created_on != before.created_on:
            return list(self._after_replace(now))
        # A mark that only the notes stood in for has no tokens, and is not written.
        mark = before.written_mark or (before.mark if before.mark and before.mark.tokens else None)
        default = self._default_to_serve(now)
        return [
            *([steps.SetDefault(default.name)] if default else []),
            *self._restore_live(now, default or now.default_version),
            *self._whole_properties(now),
            *self._shared_properties(now),
            *serving.write_labels(now, mark, dict(self._notes(now))),
        ]

    def _spec_is_restored(self, now: Existing) -> bool:
        return now.last.number > self.failed.last.number and now.last.note is not None

    def _default_to_serve(self, now: Existing) -> Version | None:
        """The version to pin, if the first phase could not make the earlier spec the newest."""
        before, ours, theirs = self.before, self._ours(now), self._theirs(now)
        we_unpinned = now.default == LAST != before.default and not theirs and not self._spec_is_restored(now)
        if now.default_version not in ours and not we_unpinned:
            return None
        older = [each for each in now.versions if each.number <= before.default_version.number and each not in ours]
        return next(reversed([*older, *self._kept(now), *theirs]), None)

    def _restore_live(self, now: Existing, default: Version) -> Iterator[Step]:
        before, theirs = self.before, self._theirs(now)
        if self.has_new_draft(self.failed):
            if not now.has_live and now.last in self._ours(now):
                yield steps.AddLive()  # We committed their draft, and this opens it again.
            return
        we_closed_it = before.has_live and not self.failed.has_live and not theirs
        if not (self._live_is_ours(self.failed) or we_closed_it):
            return
        wanted = (
            now.spec_of(default) if theirs else self.published if self.last_finished else before.live or self.published
        )
        if self._spec_is_restored(now) and wanted.matches(self.published):
            return
        if (spec := self._writable(wanted)) is not None:
            if not now.has_live:
                yield steps.AddLive()
            if now.live_is_assumed or not now.live.matches(wanted):
                yield steps.ModifyLive(spec)
        elif now.has_live and (not now.live.differs_from(self._failed_spec) or default is not now.last):
            # We have nothing that we could write there. With no LIVE at all, every caller gets the default version.
            yield steps.SetDefault(default.name)
            yield steps.Commit(Note(Origin.DRAFT, progress=Progress.UNDONE, by=self.goal.note.by).label)

    def _notes(self, now: Existing) -> Iterator[tuple[int, Note]]:
        for version in self._ours(now):
            spec = now.spec_of(version)
            if spec.matches(self._failed_spec) or not (spec or self.has_new_draft(self.failed)):
                yield version.number, replace(self.goal.note, progress=Progress.UNDONE)
            else:
                yield version.number, Note(Origin.DRAFT, by=self.goal.note.by)
        note = now.last.note
        if (
            note
            and note.origin == Origin.UNDO
            and self._spec_is_restored(now)
            and not now.live.differs_from(self.published)
        ):
            yield now.last.number, replace(note, progress=Progress.FINISHED, shown=now.shown_digest(note.spec_id))

    def _whole_properties(self, now: Existing) -> Iterator[Step]:
        for each in WHOLE:
            was, found = self.before.properties[each.key], now.properties[each.key]
            if found != was and each.same(each.of(self.goal.definition), found):
                yield each.step(was)

    def _shared_properties(self, now: Existing) -> Iterator[Step]:
        desired = self.goal.definition
        unwanted = planner.current_mark(self.goal, self.before).declared - declared_by(desired)
        version = next(reversed(self._ours(self.failed)), self.before.last)
        for each in reversed(SHARED):
            if each.key not in self.before.properties or each.key not in now.properties:
                continue
            was, found = self.before.properties[each.key], now.properties[each.key]
            planned = {entry: None for entry in was if each.mark_key(entry) in unwanted}
            planned |= each.entries(each.of(desired), version.name)
            # An alias is on no version for a moment while it moves.
            changed = (e for e, to in planned.items() if to != was.get(e) and found.get(e) in (to, None))
            back = {entry: was.get(entry) for entry in changed}
            if each is ALIAS:
                back = {alias: at for alias, at in back.items() if at is None or at in (v.name for v in now.versions)}
            # A version holds one alias, so the new one comes off before the old one goes back.
            yield from each.changes(found, {entry: value for entry, value in back.items() if value is None})
            yield from each.changes(found, {entry: value for entry, value in back.items() if value is not None})

    def _after_replace(self, now: Existing) -> Iterator[Step]:
        """A replace loses all but the grants, so everything else is given back whole."""
        before, desired = self.before, self.goal.definition
        if now.created_on != self.failed.created_on:
            yield steps.SetVersionComment(1, before.versions[0].comment)
            yield steps.SetComment(before.properties[COMMENT.key])
        for each in (each for each in SHARED if each.key in before.properties):
            added = dict.fromkeys(each.entries(each.of(desired), LAST))
            found = now.properties.get(each.key, {})
            yield from each.changes(found, added | dict(before.properties[each.key]))
