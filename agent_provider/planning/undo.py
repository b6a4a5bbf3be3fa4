"""Putting back what a failed release found, without overwriting what anyone else has done meanwhile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent_provider.definition.agent import Definition
from agent_provider.definition.spec import digest
from agent_provider.planning import labels, planner, serving, steps
from agent_provider.planning.existing import LAST, Existing, Version
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.mark import Mark
from agent_provider.planning.note import Note, Origin, Progress
from agent_provider.planning.planner import Goal
from agent_provider.planning.properties import ALIAS, SHARED, WHOLE, declared_by
from agent_provider.planning.steps import Step


@dataclass(frozen=True)
class Undo:
    """Each method plans from the agent as it is `now`. `restore_spec` comes first, and the rest after a new look."""

    goal: Goal
    # What the release found before its first write.
    before: Existing
    # Whether the release may have opened or written LIVE, and whether it may have replaced the agent.
    touched_live: bool
    replaced: bool = False
    # The last release that finished, if the first look found an unfinished one of ours in its place.
    fallback: Definition | None = None

    @property
    def earlier(self) -> KnownSpec:
        """The spec that was published."""
        return KnownSpec.of(self.fallback.spec) if self.fallback else self.before.served

    def _ours(self, now: Existing) -> list[Version]:
        """The versions that this release committed, or took on unfinished."""
        first = self.before.last.number + (self.fallback is None)
        spec_id = self.goal.definition.spec_id
        noted = (each for each in now.versions if each.number >= first and each.note)
        return [
            each for each in noted if each.note and (each.note.origin, each.note.spec_id) == (Origin.RELEASE, spec_id)
        ]

    def _theirs(self, now: Existing) -> list[Version]:
        return [each for each in now.versions if each.number > self.before.last.number and not each.note]

    def _live_is_ours(self, now: Existing) -> bool:
        if not now.has_live or not (self.touched_live or self.fallback):
            return False
        if not now.live or now.live.matches(self.goal.definition.spec_digest):
            return True
        if not self.before.has_live and not self._ours(now) and not now.live.differs_from(now.spec_of(now.last)):
            return True  # We opened it.
        # DESCRIBE may be showing the default version, and then says nothing of what we wrote to LIVE.
        return now.live_is_assumed and any(map(now.live.matches, (KnownSpec.of(self.before.described), self.earlier)))

    def has_new_draft(self, now: Existing) -> bool:
        known = self.before.live | self.earlier
        for version in self._theirs(now):
            known |= now.spec_of(version)
        return bool(now.live) and not self._live_is_ours(now) and not now.live.matches(known)

    def other_edits(self, now: Existing) -> list[str]:
        """What somebody else did to the spec during the release. It is left as it is."""
        moved = now.default not in (LAST, self.before.default, self.before.default_version.name)
        moved &= now.default_version not in self._theirs(now)
        return [
            *(f"{each.name} was published" for each in self._theirs(now)),
            *([f"the default was set to {now.default}"] if moved else []),
            *(["a draft was saved"] if self.has_new_draft(now) else []),
        ]

    def is_another_agent(self, now: Existing) -> bool:
        """Somebody replaced it, or took it over."""
        marks = (self.goal.claim.stack, self.before.mark and self.before.mark.stack)
        replaced = now.created_on != self.before.created_on
        return (replaced and not (self.replaced and now.mark)) or (now.mark is not None and now.mark.stack not in marks)

    def is_still_served(self, now: Existing) -> bool:
        """Whether some caller gets the failed spec, who did not before."""
        failed = self.goal.definition.spec_digest
        had_it = any(each.matches(failed) for each in (self.before.live, self.before.served)) and not self.fallback
        return not had_it and (now.default_version in self._ours(now) or now.live.matches(failed))

    def restore_spec(self, now: Existing) -> list[Step]:
        """Serve the earlier spec as the newest version, where that publishes nothing that was not published."""
        before, earlier = self.before, self.earlier
        if earlier.data is None or self.other_edits(now):
            return []
        if now.created_on != before.created_on:
            return [] if now.live.differs_from(self.goal.definition.spec_digest) else [self._create_again(earlier)]
        # Pinning the earlier default instead would change what callers get on some accounts, if there was a draft.
        if now.last not in self._ours(now) or not (self.fallback or before.default == LAST or before.never_committed):
            return []
        version = before.default_version
        named = before.spec_id_of(version) if not (before.never_committed and before.draft) else ""
        spec_id = self.fallback.spec_id if self.fallback else named or digest(earlier.data)
        note = replace(self.goal.note, origin=Origin.UNDO, spec_id=spec_id, shown="", tests="", commit="", dirty=False)
        return list(serving.serve_new_version(now, earlier.data, note))

    def _create_again(self, spec: KnownSpec) -> Step:
        assert spec.data is not None and self.before.mark is not None
        found = self.before.properties
        comment = labels.append(found["comment"], self.before.mark.label)
        return steps.Create(spec.data, comment, found["profile"], found["secure"], copy_grants=True)

    def restore_rest(self, now: Existing, first: Existing) -> list[Step]:
        """`first` is the look that came before `restore_spec`."""
        if now.created_on != self.before.created_on:
            return list(self._after_replace(now, again=now.created_on != first.created_on))
        notes = dict(self._notes(now, first))
        return [
            *self._default_and_live(now, first),
            *self._whole_properties(now),
            *self._shared_properties(now, first),
            *serving.write_labels(now, self.before.written_mark or self._mark_in_passing(), notes),
        ]

    def _mark_in_passing(self) -> Mark | None:
        mark = self.before.mark
        return mark if mark and mark.tokens else None

    def _default_and_live(self, now: Existing, first: Existing) -> Iterator[Step]:
        before, theirs = self.before, self._theirs(now)
        restored = now.last.number > first.last.number and now.last.note is not None
        default = now.default_version
        if default in self._ours(now) or (now.default == LAST != before.default and not theirs and not restored):
            older = [each for each in now.versions if each.number <= before.default_version.number]
            default = next(reversed([each for each in older + theirs if each not in self._ours(now)]), default)
            if default is not now.default_version or now.default == LAST:
                yield steps.SetDefault(default.name)

        if self.has_new_draft(first):
            if not now.has_live and now.last in self._ours(now):
                yield steps.AddLive()  # We committed their draft, and this opens it again.
            return
        if not (self._live_is_ours(first) or (before.has_live and not first.has_live and not theirs)):
            return
        had_live = before.live and not self.fallback and not theirs
        wanted = before.live if had_live else self.earlier if not theirs else now.spec_of(default)
        if restored and wanted.matches(self.earlier):
            return
        if wanted.data is not None:
            if not now.has_live:
                yield steps.AddLive()
            if now.live_is_assumed or not now.live.matches(wanted):
                yield steps.ModifyLive(wanted.data)
        elif now.has_live and (now.live.matches(self.goal.definition.spec_digest) or default is not now.last):
            # There is nothing readable to write there. With no LIVE at all, every caller gets the default version.
            yield steps.SetDefault(default.name)
            yield steps.Commit(replace(self.goal.note, origin=Origin.DRAFT, spec_id="", progress=Progress.UNDONE).label)

    def _notes(self, now: Existing, first: Existing) -> Iterator[tuple[int, Note]]:
        for version in self._ours(now):
            assert version.note is not None
            spec = now.spec_of(version)
            if not spec.matches(self.goal.definition.spec_digest) and (spec or self.has_new_draft(first)):
                yield version.number, replace(version.note, origin=Origin.DRAFT, spec_id="", shown="", tests="")
            else:
                yield version.number, replace(self.goal.note, progress=Progress.UNDONE)
        note = now.last.note
        if note and note.origin == Origin.UNDO and now.live.matches(self.earlier):
            yield now.last.number, replace(note, progress=Progress.FINISHED, shown=now.shown_digest(note.spec_id))

    def _whole_properties(self, now: Existing) -> Iterator[Step]:
        for each in WHOLE:
            was, found = self.before.properties[each.key], now.properties[each.key]
            if found != was and each.same(each.of(self.goal.definition), found):
                yield each.step(was)

    def _shared_properties(self, now: Existing, first: Existing) -> Iterator[Step]:
        desired = self.goal.definition
        unwanted = planner.current_mark(self.goal, self.before).declared - declared_by(desired)
        version = next(reversed(self._ours(first)), self.before.last)
        for each in reversed(SHARED):
            if each.key not in self.before.properties or each.key not in now.properties:
                continue
            was, found = self.before.properties[each.key], now.properties[each.key]
            planned = {entry: None for entry in was if each.mark_key(entry) in unwanted}
            planned |= each.entries(each.of(desired), version.name)
            # An alias is on no version for a moment while it moves.
            changed = (
                entry for entry, to in planned.items() if to != was.get(entry) and found.get(entry) in (to, None)
            )
            back = {entry: was.get(entry) for entry in changed}
            if each is ALIAS:
                back = {alias: at for alias, at in back.items() if at is None or at in (v.name for v in now.versions)}
            # A version holds one alias, so the new one comes off before the old one goes back.
            yield from each.changes(found, {entry: value for entry, value in back.items() if value is None})
            yield from each.changes(found, {entry: value for entry, value in back.items() if value is not None})

    def _after_replace(self, now: Existing, *, again: bool) -> Iterator[Step]:
        """A replace loses all but the grants, so everything else is given back whole."""
        before, desired = self.before, self.goal.definition
        if again:
            yield steps.SetVersionComment(1, before.versions[0].comment)
            yield steps.SetComment(before.properties["comment"])
        for each in (each for each in SHARED if each.key in before.properties):
            added = dict.fromkeys(each.entries(each.of(desired), LAST))
            found = now.properties.get(each.key, {})
            yield from each.changes(found, added | dict(before.properties[each.key]))
