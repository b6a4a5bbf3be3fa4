"""Undoing a release that failed after its first write."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.planning import steps
from agent_provider.planning.existing import Existing
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.note import Origin, Progress
from agent_provider.planning.planner import Goal
from agent_provider.planning.record import Record, Snapshot
from agent_provider.planning.undo import Undo
from agent_provider.release.editor import Editor
from agent_provider.release.failures import as_agent_error

_SETTLE = "The next `pulumi up` settles it, also if you revert the files first."


class Aftermath(NamedTuple):
    # Whether users have what they had, but for what somebody else has changed meanwhile.
    settled: bool
    message: str
    # The agent as the undo left it, if nobody else has touched it.
    seen: Snapshot | None = None


def undo(
    editor: Editor, goal: Goal, before: Existing | None, record: Record | None, *, may_still_run: bool
) -> Aftermath:
    """`may_still_run` says that a statement got no answer in time, and so may yet take effect."""
    try:
        outcome = _drop_new_agent(editor, goal) if before is None else _put_back(editor, goal, before, record)
    except Exception as error:
        problem = f"Undoing the release failed too, so users may have part of it: {as_agent_error(error)}"
        return Aftermath(False, f"{problem}\n{_SETTLE}")
    if may_still_run:
        return Aftermath(False, f"{outcome.message} A statement that got no answer may still take effect. {_SETTLE}")
    return outcome


def _drop_new_agent(editor: Editor, goal: Goal) -> Aftermath:
    def is_ours(now: Existing | None) -> bool:
        return now is not None and now.mark is not None and goal.claim.token in now.mark.tokens

    now = editor.look()
    if now is None or not is_ours(now):
        return Aftermath(True, "Nothing of this release is left.")
    spec_digest = goal.definition.spec_digest
    if now.live.differs_from(spec_digest):
        now = editor.with_spellings(now)
    if not now.never_committed or now.live.differs_from(spec_digest):
        return Aftermath(False, "The new agent was kept, because somebody has edited it already.")
    editor.carry_out([steps.Drop()], lambda: [steps.Drop()] if is_ours(editor.look()) else [])
    return Aftermath(True, "The new agent was dropped again.")


def _last_finished(goal: Goal, before: Existing, record: Record | None) -> Definition | None:
    """If the failed spec was already there, left by a run that was killed or could not probe it."""
    if record is None or record.current is None or record.definition.spec_id == goal.definition.spec_id:
        return None
    note = before.default_version.note
    unfinished = note is not None and (note.origin, note.progress) == (Origin.RELEASE, Progress.UNFINISHED)
    was_ours = unfinished or (record.failure is not None and not record.failure.settled)
    return record.definition if was_ours and before.served.matches(goal.definition.spec_digest) else None


def _put_back(editor: Editor, goal: Goal, before: Existing, record: Record | None) -> Aftermath:
    sent, failed = tuple(editor.sent), editor.look_again()
    familiar = before.live | before.served | KnownSpec.of(goal.definition.spec)
    if any(each.differs_from(familiar) for each in (failed.live, failed.spec_of(failed.last))):
        failed = editor.with_spellings(failed)
    unwritable = KnownSpec()
    for spec in (before.live, before.served):
        if spec.data is not None and not editor.can_write(spec.data):
            unwritable |= spec
    undo = Undo(goal, before, failed, sent, _last_finished(goal, before, record), unwritable)
    if undo.is_another_agent:
        return Aftermath(False, "Nothing was undone, because the agent is no longer the one that the release found.")

    now = failed
    for phase in (undo.restore_spec, undo.restore_rest):
        if planned := phase(now):
            editor.carry_out(planned, partial(_plan_again, editor, phase))
            now = editor.look_again()

    if edits := undo.other_edits(failed):
        drafted = " Callers who get LIVE get that draft." if undo.has_new_draft(failed) else ""
        return Aftermath(True, f"The release was undone. Meanwhile {'; '.join(edits)}, which was kept.{drafted}")
    if undo.is_still_served(now) or (record is not None and record.current is None):
        return Aftermath(False, f"Users still get this release's spec, as there is no other to go back to. {_SETTLE}")
    seen = Snapshot.of(before)
    if not undo.other_edits(now):
        seen = replace(seen, live=seen.live | now.live.digests)
    if record and record.failure and not record.failure.settled and not undo.last_finished:
        return Aftermath(False, f"This release was undone, and part of the one before it may remain. {_SETTLE}", seen)
    return Aftermath(True, "The release was undone, and users have what they had.", seen)


def _plan_again(editor: Editor, phase: Callable[[Existing], steps.Plan]) -> steps.Plan:
    return phase(editor.look_again())
