"""Undoing a release that failed after its first write."""

from dataclasses import replace
from typing import NamedTuple

from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.existing import Existing
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.note import Origin, Progress
from agent_provider.planning.planner import Goal
from agent_provider.planning.record import Record, Snapshot
from agent_provider.planning.undo import Undo
from agent_provider.release.editor import Editor

_SETTLE = "The next `pulumi up` settles it, also if you revert the files first."


class Aftermath(NamedTuple):
    # Whether users have what they had, but for what somebody else has changed meanwhile.
    undone: bool
    message: str
    # The agent as the undo left it, if nobody else has touched it.
    seen: Snapshot | None = None


def undo(
    editor: Editor, goal: Goal, before: Existing | None, record: Record | None, *, may_still_run: bool
) -> Aftermath:
    """`may_still_run` says that a statement got no answer in time, and so may yet take effect."""
    try:
        outcome = _drop_new_agent(editor, goal) if before is None else _put_back(editor, goal, before, record)
    except AgentError as error:
        return Aftermath(False, f"Undoing the release failed too, so users may have part of it: {error}\n{_SETTLE}")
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


def _put_back(editor: Editor, goal: Goal, before: Existing, record: Record | None) -> Aftermath:
    note = before.default_version.note
    unfinished = note is not None and (note.origin, note.progress) == (Origin.RELEASE, Progress.UNFINISHED)
    # An earlier run left a spec that no probe has passed. Going back to that would undo nothing.
    left_over = unfinished or bool(record and record.failure and not record.failure.undone)
    finished = record.definition if record and record.current else None
    stale = (
        finished
        and left_over
        and before.served.matches(goal.definition.spec_digest)
        and finished.spec_id != goal.definition.spec_id
    )
    planner = Undo(
        goal,
        before,
        touched_live=any(isinstance(step, steps.WritesSpec | steps.AddLive) for step in editor.sent),
        replaced=any(isinstance(step, steps.Create) for step in editor.sent),
        fallback=finished if stale else None,
    )
    first = editor.look_again()
    if planner.is_another_agent(first):
        return Aftermath(False, "Nothing was undone, because the agent is no longer the one that the release found.")
    familiar = before.live | before.served | KnownSpec.of(goal.definition.spec)
    if any(each.differs_from(familiar) for each in (first.live, first.spec_of(first.last))):
        first = editor.with_spellings(first)

    def spec_steps(now: Existing) -> steps.Plan:
        return planner.restore_spec(now) if (now.last.number, now.created_on) == start else []

    start = (first.last.number, first.created_on)
    now = first
    if planned := spec_steps(first):
        editor.carry_out(planned, lambda: spec_steps(editor.look_again()))
        now = editor.look_again()
    if planned := planner.restore_rest(now, first):
        editor.carry_out(planned, lambda: planner.restore_rest(editor.look_again(), first))
        now = editor.look_again()

    if edits := planner.other_edits(first):
        drafted = " Callers who get LIVE get that draft." if planner.has_new_draft(first) else ""
        return Aftermath(True, f"The release was undone. Meanwhile {'; '.join(edits)}, which was kept.{drafted}")
    if planner.is_still_served(now) or (record is not None and record.current is None):
        return Aftermath(False, f"Users still get this release's spec, as there is no other to go back to. {_SETTLE}")
    seen = Snapshot.of(before)
    if not planner.other_edits(now):
        seen = replace(seen, live=seen.live | now.live.digests)
    return Aftermath(not left_over or bool(stale), "The release was undone, and users have what they had.", seen)
