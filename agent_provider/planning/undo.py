"""Putting back what a failed release found, without overwriting what anyone else has done meanwhile.

`choose_undo` compares the agent before the release with the agent after its failure, and names one case for the
default version and one for LIVE. The steps then come in three phases, with a new look after each.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from agent_provider.definition.agent import Definition, spec_digest_of
from agent_provider.definition.properties import ALIAS, COMMENT, SHARED, WHOLE, declared_by
from agent_provider.definition.spec import Json, digest
from agent_provider.deployed.edits import (
    Draft,
    Edit,
    EntryChanged,
    Pinned,
    PropertyChanged,
    Published,
    RolledBack,
    SpecEdit,
    edits,
)
from agent_provider.deployed.evidence import LAST
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.note import Note, Origin, Progress, Provenance
from agent_provider.deployed.picture import Kind, Live, Picture, Version
from agent_provider.deployed.seen import Seen
from agent_provider.planning import planner, serving, steps
from agent_provider.planning.planner import Goal
from agent_provider.planning.steps import Step


class ForDefault(Enum):
    # It is not the release's version.
    LEAVE = auto()
    # The release replaced the agent.
    CREATE_AGAIN = auto()
    # The earlier spec becomes the newest version, so that the default can go on following that.
    COMMIT_AGAIN = auto()
    # The default was pinned before, somebody's edit must not be buried, or the earlier spec cannot be written.
    PIN = auto()


class ForLive(Enum):
    # It holds what it should, or somebody's draft.
    LEAVE = auto()
    # Our COMMIT closed it, and the newest version holds what it should.
    REOPEN = auto()
    REWRITE = auto()
    # We have nothing that we could write there. With no LIVE at all, every caller gets the default version.
    CLOSE = auto()


@dataclass(frozen=True)
class Undo:
    goal: Goal
    before: Picture
    failed: Picture
    # What others did meanwhile, and the versions that the release committed or took on unfinished.
    theirs: list[Edit]
    ours: list[int]
    # The version that users should get, its spec with its id, and what LIVE should hold.
    version: Version
    spec: KnownSpec
    spec_id: str
    live: KnownSpec
    for_default: ForDefault
    for_live: ForLive

    @property
    def left_a_draft(self) -> bool:
        """In LIVE, or in a version of ours whose COMMIT caught it."""
        return any(
            isinstance(each, Draft) or (isinstance(each, Published) and each.version.kind != Kind.FOREIGN)
            for each in self.theirs
        )

    @property
    def properties(self) -> dict[str, Any]:
        """As the release found them, with what others have changed since. Creating the agent again would lose that."""
        found = dict(self.before.properties)
        for edit in self.theirs:
            if isinstance(edit, PropertyChanged):
                found[edit.row.key] = edit.value
            elif isinstance(edit, EntryChanged) and edit.row is not ALIAS:
                found[edit.row.key] = {**found[edit.row.key], edit.entry: edit.value}
        return found

    def surprises(self, now: Picture) -> list[Edit]:
        """What somebody has done since this undo was chosen, for which it must be chosen again."""
        seen = Seen.of(self.failed).with_specs(*self.spec.digests, *self.live.digests)
        found = edits(seen, now, stack=self.goal.claim.stack)
        found = [each for each in found if not (isinstance(each, Pinned) and now.default.number == self.version.number)]
        return [each for each in found if isinstance(each, SpecEdit) and each not in self.theirs]

    def restore_default(self, now: Picture) -> list[Step]:
        # Where LIVE has just been made or opened, a draft goes back into it with no look.
        draft = [steps.ModifyLive(_data(self.live))] if self.for_live == ForLive.REWRITE else []
        match self.for_default:
            case ForDefault.CREATE_AGAIN if now.created_on == self.failed.created_on:
                return [*planner.create(_data(self.spec), self.properties, self.before.mark, replacing=True), *draft]
            case ForDefault.COMMIT_AGAIN if now.last.number > self.failed.last.number and not now.last.is_unpublished:
                return list(serving.serve_last(now))
            case ForDefault.COMMIT_AGAIN:
                return [*serving.serve_new_version(now, _data(self.spec), self._note_of_copy), *draft]
            case ForDefault.PIN if now.default_setting != self.version.name:
                return [steps.SetDefault(self.version.name)]
        return []

    def restore_live(self, now: Picture) -> list[Step]:
        by, hidden = self.goal.note.provenance.by, now.live_state == Live.HIDDEN
        match self.for_live:
            case ForLive.REOPEN if not now.has_live:
                return [steps.AddLive()]
            case ForLive.REWRITE if not now.live.matches(self.live) or (
                hidden and self.for_default != ForDefault.COMMIT_AGAIN
            ):
                return list(serving.overwrite_live(now, _data(self.live), by))
            case ForLive.CLOSE if now.has_live:
                progress = Progress.FINISHED if hidden else Progress.UNDONE
                return list(serving.shelve_live(now, by, progress))
        return []

    def restore_rest(self, now: Picture) -> list[Step]:
        before, desired = self.before, self.goal.definition
        planned: list[Step] = []
        for row in WHOLE:
            was, found = before.properties[row.key], now.properties[row.key]
            if found != was and row.same(row.of(desired), found):
                planned.append(steps.SetProperty(row.key, was))
        # A mark that only the notes stood in for has no tokens, and is not written.
        mark = before.written_mark or (before.mark if before.mark and before.mark.tokens else None)
        if mark and now.unfinished_rollback:
            mark = replace(mark, rollback=now.unfinished_rollback)
        planned += [*self._entries(now), *serving.write_labels(now, mark, dict(self._notes(now)))]
        if now.mark_in_comment and self.for_default == ForDefault.CREATE_AGAIN:
            planned.append(steps.SetProperty(COMMENT.key, self.properties[COMMENT.key]))
        return planned

    def is_still_served(self, now: Picture) -> bool:
        """Whether some caller gets the failed spec from us, who should not."""
        failed_spec = self.goal.definition.spec_digest
        if now.created_on != self.before.created_on and self.for_default == ForDefault.LEAVE:
            return True
        served = now.default.number in self.ours and now.default.kind != Kind.RESTORED
        return not (self.spec | self.live).matches(failed_spec) and (served or now.live.matches(failed_spec))

    @property
    def _note_of_copy(self) -> Note:
        # After a failed take-over the agent is not ours, so the note names whoever had it.
        mark = self.before.mark
        stack, stack_name = (mark.stack, mark.stack_name) if mark and not mark.is_taking_over else ("", "")
        note = Note(Origin.UNDO, self.spec_id or digest(self.spec.data), stack=stack, stack_name=stack_name)
        by_hand = not self.spec_id or self.version.by_hand
        provenance = self.version.provenance._replace(by=self.goal.note.provenance.by, tests="")
        return replace(note, provenance=provenance, hand_made=by_hand)

    def _notes(self, now: Picture) -> Iterator[tuple[int, Note | None]]:
        if now.unfinished_rollback:
            return
        draft = Note(Origin.DRAFT, provenance=Provenance(by=self.goal.note.provenance.by))
        yield from ((each.number, each.note) for each in self.before.versions if each.number not in self.ours)
        for version in now.versions:
            is_copy = version.number > self.failed.last.number and version.kind == Kind.UNFINISHED
            if not is_copy and version.number not in self.ours:
                continue
            holds_ours = version.spec_id == self.goal.definition.spec_id and not version.spec.differs_from(
                version.claimed
            )
            if version.is_edit or (self.left_a_draft and not version.spec):
                yield version.number, draft
            elif holds_ours and not is_copy:
                yield version.number, replace(self.goal.note.in_place_of(version.note), progress=Progress.UNDONE)
            elif version is now.default and (is_copy or version.spec.matches(self.spec)):
                note = self._note_of_copy
                # With a draft in LIVE, only the earlier version's label tells how the account spells the spec.
                sent = spec_digest_of(note.spec_id)
                respelled = now.respelled(sent) or min(
                    self.version.claimed.digests & self.spec.digests - {sent}, default=""
                )
                yield version.number, replace(note, progress=Progress.FINISHED, respelled=respelled)
            else:
                yield version.number, replace(draft, progress=Progress.UNDONE)

    def _entries(self, now: Picture) -> Iterator[Step]:
        """An entry is put back only if it is as the release made it, or was lost in the making."""
        before, desired = self.before, self.goal.definition
        unwanted = planner.current_mark(self.goal, before).declared - declared_by(desired)
        replaced = now.created_on != before.created_on
        for row in (each for each in reversed(SHARED) if each.key in before.properties and each.key in now.properties):
            was, found = self.properties[row.key], now.properties[row.key]
            lost = replaced and not row.survives_replace
            made = {entry: None for entry in was if lost or row.id_of(entry) in unwanted}
            made |= row.declared_in(desired)
            if row is ALIAS:
                yield from steps.set_entries(row, found, self._aliases(made, now))
                continue
            ours = (entry for entry, value in made.items() if found.get(entry) in ((value, None) if lost else (value,)))
            yield from steps.set_entries(row, found, {entry: was.get(entry) for entry in ours})

    def _aliases(self, touched: Iterable[str], now: Picture) -> dict[str, str | None]:
        was, found = self.before.properties[ALIAS.key], now.properties[ALIAS.key]
        rollback = next((each.version for each in self.theirs if isinstance(each, RolledBack)), None)
        if now.unfinished_rollback:
            return {}  # It is about to move the alias.
        names = {each.name for each in now.versions}
        # Ours is on no version for a moment while it moves, and goes to whichever is the newest.
        ours = {None, *(each.name for each in now.newer_than(self.before.last.number - 1) if each.kind != Kind.FOREIGN)}
        ours.add(self.before.last.name)
        back = {alias: was.get(alias) for alias in touched if found.get(alias) in ours}
        back = {alias: rollback.name if rollback and at else at for alias, at in back.items()}
        return {alias: at if at is None or at in names else now.default.name for alias, at in back.items()}


def choose_undo(
    goal: Goal, before: Picture, failed: Picture, last_finished: Definition | None, unwritable: KnownSpec
) -> Undo:
    """`last_finished` is given if an earlier run had left the failed spec in `before`, which is then no way back.

    `unwritable` are the specs that this account would not store as they are.
    """
    desired, resumed = goal.definition, last_finished is not None
    theirs = edits(Seen.of(before), failed, [desired], goal.claim.stack)
    made = failed.newer_than(before.last.number - resumed)
    ours = [
        each.number
        for each in made
        if each.kind == Kind.UNFINISHED or (each.kind == Kind.RELEASED and each.spec_id == desired.spec_id)
    ]
    target = _target(before, failed, made, ours, last_finished)
    undo = Undo(goal, before, failed, theirs, ours, *target, ForDefault.LEAVE, ForLive.LEAVE)
    if failed.unfinished_rollback:
        return undo  # It is about to write both.

    def can_write(spec: KnownSpec) -> bool:
        return spec.data is not None and not spec.matches(unwritable)

    if failed.created_on != before.created_on:
        live = failed.live if undo.left_a_draft else undo.live  # Creating the agent again would lose their draft.
        if not (failed.never_committed and can_write(undo.spec) and can_write(live)):
            return undo
        for_live = ForLive.REWRITE if undo.left_a_draft else ForLive.LEAVE
        return replace(undo, live=live, for_default=ForDefault.CREATE_AGAIN, for_live=for_live)
    undo = replace(undo, for_default=_for_default(undo, can_write=can_write(undo.spec), resumed=resumed))
    return replace(undo, for_live=_for_live(undo, can_write=can_write(undo.live), resumed=resumed))


def _target(
    before: Picture, failed: Picture, made: list[Version], ours: list[int], last_finished: Definition | None
) -> tuple[Version, KnownSpec, str, KnownSpec]:
    """The version that users should get, its spec with its id, and what LIVE should hold."""
    if theirs := [each for each in made if each.kind in (Kind.FOREIGN, Kind.ROLLBACK)]:
        return theirs[-1], theirs[-1].spec, theirs[-1].spec_id, theirs[-1].spec
    earlier = (each for each in failed.versions if each.number <= before.default.number or each.kind == Kind.TAKEN_OVER)
    version = [failed.default, *(each for each in earlier if each.number not in ours)][-1]
    if last_finished:
        return version, KnownSpec.of(last_finished.spec), last_finished.spec_id, KnownSpec.of(last_finished.spec)
    spec_id = "" if before.never_committed and before.draft else before.default.spec_id
    return version, before.served, spec_id, before.live or before.served


def _for_default(undo: Undo, *, can_write: bool, resumed: bool) -> ForDefault:
    before, failed, default = undo.before, undo.failed, undo.failed.default
    edited = any(isinstance(each, SpecEdit) for each in undo.theirs)
    committed = undo.ours or any(each.kind == Kind.KEPT_DRAFT for each in failed.newer_than(before.last.number))
    followed_last = resumed or before.default_setting == LAST or before.never_committed
    if committed and followed_last and can_write and not edited:
        return ForDefault.COMMIT_AGAIN
    if default.spec.matches(undo.spec) and default.spec.differs_from(default.claimed):
        return ForDefault.LEAVE  # Our COMMIT caught what a rollback had just put in LIVE.
    if undo.version.kind == Kind.ROLLBACK and default.number == before.default.number != undo.version.number:
        return ForDefault.PIN  # An earlier try of this undo pinned the default just after the rollback.
    if any(isinstance(each, Pinned) for each in undo.theirs):
        return ForDefault.LEAVE
    unpinned = failed.default_setting == LAST != before.default_setting and default.number != undo.version.number
    return ForDefault.PIN if default.number in undo.ours or unpinned else ForDefault.LEAVE


def _for_live(undo: Undo, *, can_write: bool, resumed: bool) -> ForLive:
    before, failed, last = undo.before, undo.failed, undo.failed.last
    if undo.left_a_draft:
        return ForLive.REOPEN if last.number in undo.ours else ForLive.LEAVE
    if undo.for_default == ForDefault.COMMIT_AGAIN:
        return ForLive.REWRITE if can_write and undo.live.differs_from(undo.spec) else ForLive.LEAVE

    we_committed = last.number > before.last.number and last.kind not in (Kind.FOREIGN, Kind.ROLLBACK)
    if not failed.has_live:
        if we_committed and last.number not in undo.ours:
            return ForLive.REOPEN  # From the draft that we kept.
        return ForLive.REWRITE if we_committed and before.has_live and can_write else ForLive.LEAVE
    if failed.live_state == Live.HIDDEN:
        # We write to a hidden LIVE only after keeping it, and never after our own COMMIT.
        untouched = before.live_state == Live.HIDDEN and last.number == before.last.number and not resumed
        is_ours = not untouched and (we_committed or not undo.ours or resumed)
    else:
        opened = last.number > before.last.number or not before.has_live
        holds_ours = opened or failed.live.matches(undo.goal.definition.spec_digest)
        is_ours = holds_ours and not failed.live.matches(undo.live)
    if not is_ours:
        return ForLive.LEAVE
    return ForLive.REWRITE if can_write else ForLive.CLOSE


def _data(spec: KnownSpec) -> Json:
    assert spec.data is not None
    return spec.data
