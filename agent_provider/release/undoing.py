"""Undoing a release that failed while it was applied."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.deployed.edits import Replaced, SpecEdit, describe, edits
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.picture import Kind, Picture
from agent_provider.deployed.seen import Seen
from agent_provider.planning import steps
from agent_provider.planning.planner import Goal
from agent_provider.planning.record import Record
from agent_provider.planning.undo import Undo, choose_undo
from agent_provider.release.editor import ChangedMeanwhile, Editor
from agent_provider.release.failures import as_agent_error
from agent_provider.snowflake.session import pauses

_SETTLE = "The next `pulumi up` settles it, also if you revert the files first."
_TRIES = 3


class Aftermath(NamedTuple):
    # Whether users have what they had, but for what somebody else has changed meanwhile.
    settled: bool
    message: str
    # False if the release had left nothing to undo.
    wrote: bool = True
    # When the agent that is now there was created, if that is known.
    created_on: str = ""


def undo(
    editor: Editor, goal: Goal, before: Picture | None, record: Record | None, *, may_still_run: bool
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
    def is_ours(now: Picture | None) -> bool:
        return now is not None and now.mark is not None and goal.claim.token in now.mark.tokens

    now = editor.look()
    if now is None:
        return Aftermath(True, "Nothing of this release is left.")
    if not is_ours(now):
        return Aftermath(True, "An agent of this name is there and bears no mark of this release, so it was left.")
    if any(isinstance(each, SpecEdit) for each in edits(Seen.of_new(goal.definition), now, stack=goal.claim.stack)):
        return Aftermath(False, "The new agent was kept, because somebody has edited it already.")
    editor.carry_out([steps.Drop()], lambda: [steps.Drop()] if is_ours(editor.look()) else [])
    return Aftermath(True, "The new agent was dropped again.")


def _last_finished(goal: Goal, before: Picture, record: Record | None) -> Definition | None:
    """If the failed spec was already there, left by a run that was killed or could not probe it."""
    if record is None or record.current is None or record.definition.spec_id == goal.definition.spec_id:
        return None
    was_ours = before.default.kind == Kind.UNFINISHED or (
        record.left_behind and not before.default.by_hand and not before.rollback
    )
    return record.definition if was_ours and before.served.matches(goal.definition.spec_digest) else None


def _put_back(editor: Editor, goal: Goal, before: Picture, record: Record | None) -> Aftermath:
    last_finished, editor = _last_finished(goal, before, record), editor.knowing(before.live, before.served)
    for tries_left in reversed(range(_TRIES)):
        failed = _look_after_any_rollback(editor)
        unwritable = KnownSpec()
        for spec in (before.live, before.served, failed.draft):
            if spec.data is not None and not editor.copies.keeps_dollars(editor.name, spec.data):
                unwritable |= spec
        undo = choose_undo(goal, before, failed, last_finished, unwritable)
        if Replaced() in undo.theirs:
            return Aftermath(
                False, "Nothing was undone, because the agent is no longer the one that the release found."
            )
        try:
            now = _carry_out(editor.knowing(undo.spec, undo.live), undo)
            break
        except ChangedMeanwhile:
            if not tries_left:
                raise

    editor.tell_of_kept_drafts(before, now)
    wrote, is_first = not (before == undo.failed == now), record is not None and record.current is None
    if now.unfinished_rollback:
        return Aftermath(False, "A rollback has not finished. If it was stopped, run `cortex-agents rollback` again.")
    if is_first or undo.is_still_served(now):
        return Aftermath(False, f"Users still get this release's spec, as there is no other to go back to. {_SETTLE}")
    if record and record.left_behind and not last_finished:
        return Aftermath(False, f"This release was undone, and part of the one before it may remain. {_SETTLE}")
    message = "The release was undone, and users have what they had." if wrote else "Nothing was changed."
    if undo.theirs:
        drafted = " Callers who get LIVE get that draft." if undo.left_a_draft else ""
        message = f"The release was undone. Meanwhile {describe(undo.theirs)}, which was kept.{drafted}"
    return Aftermath(True, message, wrote, now.created_on)


def _look_after_any_rollback(editor: Editor) -> Picture:
    """A rollback takes a few seconds, and two of us must not write at once."""
    for pause in pauses():
        if not (now := editor.look_again()).unfinished_rollback:
            return now
        time.sleep(pause)
    return editor.look_again()


def _carry_out(editor: Editor, undo: Undo) -> Picture:
    def look() -> Picture:
        now = editor.look_again()
        if surprises := undo.surprises(now):
            raise ChangedMeanwhile(describe(surprises))
        return now

    def plan_again(phase: Callable[[Picture], steps.Plan]) -> steps.Plan:
        return phase(look())

    now = undo.failed
    for phase in (undo.restore_default, undo.restore_live, undo.restore_rest):
        if planned := phase(now):
            editor.carry_out(planned, partial(plan_again, phase))
            now = look()
    return now
