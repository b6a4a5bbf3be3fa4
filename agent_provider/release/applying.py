"""The second half of a release: write, read back, probe and look once more. A failure here is undone."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from agent_provider.deployed.edits import describe, edits
from agent_provider.deployed.note import Progress
from agent_provider.deployed.picture import Picture
from agent_provider.deployed.seen import Seen
from agent_provider.errors import AgentError
from agent_provider.evaluation.gate_report import tally
from agent_provider.evaluation.verdict import Result
from agent_provider.planning import gating, planner
from agent_provider.planning.drift import drifted_values, spec_shortfalls
from agent_provider.planning.gating import Move
from agent_provider.planning.planner import Goal
from agent_provider.planning.record import Failure, Record, Shipped, cases_digest
from agent_provider.planning.steps import Plan
from agent_provider.release import probing, undoing
from agent_provider.release.deployment import Deployment, Reporter
from agent_provider.release.editor import ChangedMeanwhile
from agent_provider.release.failures import ProbeUnanswered, ReleaseFailed, as_agent_error
from agent_provider.release.preparing import Prepared, look_for_edits, prepare
from agent_provider.release.request import Request, Tools
from agent_provider.snowflake.copies import Copies
from agent_provider.snowflake.session import TimedOut


class Released(NamedTuple):
    record: Record
    # Of the smoke cases that were asked. A later result of the same case comes later.
    results: Sequence[Result]
    evals: dict[str, Any] | None


def release(request: Request, deployment: Deployment, reporter: Reporter) -> Released:
    with deployment.locks[request.definition.name], Copies(deployment.account) as copies:
        tools = Tools(deployment, copies, reporter)
        try:
            deployment.require_not_cancelled()
            prepared = prepare(request, tools)
        except AgentError as error:
            if ahead := _views_that_went_ahead(request, deployment):
                raise AgentError(f"{error}{ahead}") from None
            raise
        return apply(prepared, tools)


def _views_that_went_ahead(request: Request, deployment: Deployment) -> str:
    now, before = request.definition.views, request.record.definition.views if request.record else {}
    differing = {view for view in now.keys() & before.keys() if now[view] != before[view]}
    changed = [view for view in sorted(now | before) if deployment.views.get(view) or view in differing]
    if not changed:
        return ""
    return (
        f"\nBut {' and '.join(map(str, changed))}, which it reads, has changed already, and stays so. "
        "To go back, `git revert` that change and run `pulumi up`. To go on, correct the cause and run it again."
    )


def apply(prepared: Prepared, tools: Tools) -> Released:
    tools.deployment.require_not_cancelled()
    planned, report = planner.plan(prepared.goal, prepared.picture), prepared.report
    try:
        after, results = _write_and_probe(prepared, planned, tools)
    except Exception as error:  # A mistake of our own must not leave a release half done either.
        raise _failed(prepared, planned, as_agent_error(error), tools) from None
    record = _record_of(prepared, after, results)
    if prepared.choice.move in (Move.WAY_BACK, Move.CATCH_UP):
        tools.deployment.ways_back.add(record.release_id)
    return Released(record, [*(report.smoke if report else ()), *results], report.evals_summary() if report else None)


def _write_and_probe(prepared: Prepared, planned: Plan, tools: Tools) -> tuple[Picture, list[Result]]:
    request, goal, editor = prepared.request, prepared.goal, prepared.editor
    before, choice = prepared.picture, prepared.choice
    if planned:
        tools.reporter.status("writing")
        editor.carry_out(
            planned, lambda: planner.plan(goal, look_for_edits(request, editor, before)), just_looked=choice.gate
        )
    after = _read_back(prepared, is_last=not choice.probe) if planned or before is None else before
    results = []
    if choice.probe:
        _write_labels(prepared, goal, after, Progress.UNFINISHED)
        tester = tools.tester(request.claim.stack_name, request.options, "live, probing", may_cancel=not planned)
        results = probing.probe(tester, goal.definition, choice, after.last.name, tools.reporter)
        if not (choice.gate or choice.excused or goal.definition.name in tools.deployment.gated):
            goal = goal.noting(tests=f"no gate, {tally(results)}")
        after = _read_back(prepared, is_last=True, like=after)
    if goal.definition.views:  # Their release has no agent's state, and must tell a way back by the note.
        goal = goal.noting(passed=_shipped(prepared, results)[0].for_note)
    _write_labels(prepared, goal, after, Progress.FINISHED)
    editor.tell_of_kept_drafts(before, after)
    return after, results


def _read_back(prepared: Prepared, *, is_last: bool, like: Picture | None = None) -> Picture:
    """Only the last look pays for LIVE's file. LIVE was opened from the new version, so it tells of that one too."""
    desired, before = prepared.goal.definition, prepared.picture
    now = prepared.editor.look_again(download=is_last, only_live=True, like=like or before)
    seen = Seen.of(before) if before else Seen.of_new(desired)
    if found := edits(seen, now, [desired], prepared.goal.claim.stack):
        raise ChangedMeanwhile(describe(found))
    if faults := spec_shortfalls(desired, now) + [f"`{row.key}` differs" for row in drifted_values(desired, now)]:
        raise AgentError(f"the agent did not read back as it was written: {'; '.join(faults)}.")
    return now


def _write_labels(prepared: Prepared, goal: Goal, picture: Picture, progress: Progress) -> None:
    prepared.editor.carry_out(
        planner.plan_labels(goal, picture, progress),
        lambda: planner.plan_labels(goal, _read_back(prepared, is_last=False), progress),
    )


def _new_record(prepared: Prepared, seen: Seen) -> Record:
    request, role = prepared.request, prepared.editor.account.identity.role
    return Record(
        request.definition, request.claim, request.account, role, seen, seen.last, "", callees=request.callees
    )


def _shipped(prepared: Prepared, results: Sequence[Result]) -> tuple[Shipped, Shipped | None]:
    passed = not any(result.blocks for result in results)
    return gating.shipped_after(prepared.choice, prepared.goal.definition, prepared.request.record, probe_passed=passed)


def _record_of(prepared: Prepared, after: Picture, results: Sequence[Result]) -> Record:
    choice, desired, record = prepared.choice, prepared.goal.definition, prepared.request.record
    current, previous = _shipped(prepared, results)
    same_answers = record if choice.move in (Move.SAME_SPEC, Move.CATCH_UP) else None
    asked = choice.gate or choice.probe or not desired.cases or current.passed == cases_digest(desired)
    return replace(
        _new_record(prepared, replace(Seen.of(after), stack=prepared.goal.claim.stack)),
        release_id=same_answers.release_id if same_answers else secrets.token_hex(4),
        respelled=after.respelled(desired.spec_digest),
        current=current,
        previous=previous,
        asked=cases_digest(desired) if asked else same_answers.asked if same_answers else "",
    )


def _failed(prepared: Prepared, planned: Plan, error: AgentError, tools: Tools) -> AgentError:
    """Undo what can be undone, and work out what state must remember so that the next run settles the rest."""
    request, before = prepared.request, prepared.picture
    desired, record = request.definition, request.record
    taking_over = record is None and before is not None and not before.belongs_to(request.claim.stack)
    if isinstance(error, ProbeUnanswered) and not taking_over:
        if not planned and prepared.choice.move != Move.NEW_SPEC:
            return error
        outcome = undoing.Aftermath(False, "Nothing was undone. The next `pulumi up` tests the agent again.")
    else:
        tools.reporter.status("undoing")
        outcome = undoing.undo(
            prepared.editor, prepared.goal, before, record, may_still_run=isinstance(error, TimedOut)
        )
    failure, seen = Failure(desired, outcome.settled), Seen.of(before) if before else Seen.of_new(desired)
    if outcome.settled and not outcome.wrote:
        record = None
    elif record:
        # What an earlier failure left behind is in `before`, and state is about to forget whose it is.
        seen = seen if record.left_behind else record.seen
        seen = replace(seen, created_on=outcome.created_on or seen.created_on)
        record = replace(record, claim=request.claim, seen=seen, failure=failure)
        if prepared.choice.move != Move.SAME_SPEC:
            current, previous = gating.shipped_after_failure(desired, record)
            record = replace(record, current=current, previous=previous)
    elif not (outcome.settled or taking_over):
        record = replace(_new_record(prepared, seen), failure=failure)
    message = outcome.message + _views_that_went_ahead(request, tools.deployment)
    return ReleaseFailed(error, message, record, taking_over=taking_over and not outcome.settled)
