"""One release of one agent: look, check references, gate, look again, write, read back and probe.

A create, a take-over, an update and the recovery from a failed run are all this.
"""

import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.references import references
from agent_provider.errors import AgentError
from agent_provider.evaluation.tester import GateReport, Tester
from agent_provider.evaluation.verdict import Result
from agent_provider.planning import gating, ownership, planner, steps
from agent_provider.planning.existing import Existing
from agent_provider.planning.gating import Callees, Choice, Move, OnFailure
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.mark import Claim
from agent_provider.planning.note import Note, Origin, Progress
from agent_provider.planning.properties import TAGS, declared_by
from agent_provider.planning.property_kinds import Source
from agent_provider.planning.record import Failure, Record, Snapshot, cases_digest
from agent_provider.planning.steps import Plan
from agent_provider.release import probing, undoing
from agent_provider.release.deployment import Deployment, Reporter
from agent_provider.release.editor import Editor
from agent_provider.release.failures import ProbeUnanswered, ReleaseFailed, TestsFailed, as_agent_error
from agent_provider.release.provenance import releaser
from agent_provider.release.refreshing import require_gone
from agent_provider.snowflake import catalog, looking, sql
from agent_provider.snowflake.concurrency import map_at_once, together
from agent_provider.snowflake.copies import Copies
from agent_provider.snowflake.session import Refused, TimedOut


@dataclass(frozen=True)
class Request:
    definition: Definition
    options: Options
    claim: Claim
    # The account in which the stack started.
    account: str
    # The release id of each agent that this one calls.
    callees: Mapping[str, str]


class Released(NamedTuple):
    record: Record
    # Of the smoke cases that were asked. A later result of the same case comes later.
    results: Sequence[Result]
    evals: dict[str, Any] | None


class Release:
    """`record` is what state remembers of the agent, and None on a create."""

    def __init__(self, deployment: Deployment, request: Request, record: Record | None, reporter: Reporter) -> None:
        self._deployment = deployment
        self._account = account = deployment.account
        self._request = request
        self._desired = desired = request.definition
        self._options = request.options
        self._record = record
        self._reporter = reporter
        self._seen = record.seen if record else None
        # What may be in the agent from earlier runs: the last release, and one that failed since.
        self._earlier = [record.definition, *([record.failure.attempted] if record.failure else [])] if record else []
        self._copies = Copies(account)
        sources = looking.sources_for(desired, *self._earlier)
        sources |= {Source.LISTING} if self._options.strategy == "replace" else set()
        self._editor = Editor(account, self._copies, desired.name, sources, reporter.warn)
        specs = {agent.spec_digest: KnownSpec.of(agent.spec) for agent in (desired, *self._earlier)}
        if record:
            specs[record.definition.spec_digest] = record.spec  # State also knows how the account spells this one.
        for spec in specs.values():
            self._editor.know(spec)
        self._tests_outcome = "untested"
        self._shown = ""

    def run(self) -> Released:
        with self._deployment.locks[self._desired.name], self._copies:
            self._deployment.require_not_cancelled()
            found, planned = self._decide(together(self._first_look, self._prefetch)[0])
            choice = self._choose(found, planned)
            self._check_spec(choice.move)
            report = self._gate(found) if choice.gate else None
            if report:
                found, planned = self._decide(self._editor.look())  # The gate is slow, and people work meanwhile.
            self._deployment.require_not_cancelled()
            try:
                after = self._write(found, planned, just_looked=choice.gate)
                after, results = self._probe_and_finish(after, choice)
            except Exception as error:  # A mistake of our own must not leave a release half done either.
                # With no write of its own, a release can still be probing what an earlier one left unfinished.
                probed = isinstance(error, TestsFailed | ProbeUnanswered) and choice.on_failure == OnFailure.UNDO
                if not (self._editor.sent or (probed and self._record)):
                    raise
                raise self._failed(as_agent_error(error), found, choice) from None
        record = self._record_of(after, choice, results)
        return Released(
            record, [*(report.smoke if report else ()), *results], report.evals_summary() if report else None
        )

    # Before the first write

    def _first_look(self) -> Existing | None:
        if self._record is None and not catalog.is_visible(self._account, self._desired.name):
            return None
        return self._editor.look()

    def _prefetch(self) -> None:
        """Start on what the release will need while the first look is under way."""
        is_new = self._record is None or self._record.definition.spec_id != self._desired.spec_id
        roles = {case.role for case in self._desired.cases if case.role and is_new and self._options.gate}
        chores: list[Callable[[], object]] = [
            lambda: self._account.require(self._request.account),
            self._deployment.checkout,
            *([self._missing_objects] if is_new else []),
            *(partial(self._log_in_early, role) for role in roles),
        ]
        map_at_once(lambda chore: chore(), chores)

    def _log_in_early(self, role: str) -> None:
        with suppress(AgentError):  # Whoever needs the session is told again. A way back does not need it.
            self._account.session().login()  # If a run's first login is refused, no other is tried.
            self._account.session(role).login()

    @property
    def _goal(self) -> planner.Goal:
        claim, identity, checkout = self._request.claim, self._account.identity, self._deployment.checkout()
        note = Note(Origin.RELEASE, self._desired.spec_id, shown=self._shown, tests=self._tests_outcome)
        note = replace(note, stack=claim.stack, stack_name=claim.stack_name, by=releaser(identity.user))
        return planner.Goal(
            self._desired,
            claim,
            replace(note, commit=checkout.commit, dirty=checkout.dirty),
            identity.role if self._options.strategy == "replace" else None,
            frozenset().union(*map(declared_by, self._earlier)),
        )

    def _decide(self, existing: Existing | None) -> tuple[Existing | None, Plan]:
        desired, record = self._desired, self._record
        if existing is None:
            if record:
                require_gone(self._account, record)
                raise AgentError(
                    "the agent was dropped since Pulumi last saw it, or this role can no longer see it. Run "
                    "`pulumi up --refresh` to create it anew, or first bring it back with its history: "
                    f"{sql.undrop(desired.name)};"
                )
            return None, planner.plan(self._goal, None)
        if record is None and existing.live.differs_from(desired.spec_digest):
            existing = self._editor.with_spellings(existing)
        try:
            self._require_right_to_change(existing)
        except AgentError:
            self._require_right_to_change(existing := self._editor.with_spellings(existing))
        self._seen = self._seen or Snapshot.of(existing)
        if planner.would_replace(self._goal, existing) and TAGS.key not in existing.properties:
            with suppress(Refused):  # An agent whose tags cannot be read is altered, which keeps them.
                existing = self._editor.also_read(existing, Source.TAGS)
        return existing, planner.plan(self._goal, existing)

    def _require_right_to_change(self, existing: Existing) -> None:
        desired, adoption, claim = self._desired, self._options.adoption, self._request.claim
        ownership.require_ownership(desired, existing, claim, adoption)
        ownership.require_no_ban(desired, existing)
        if self._seen:
            ownership.require_no_unseen_edit(self._seen, existing, desired, self._record)
        elif existing.belongs_to(claim.stack):
            ownership.require_no_edit(desired, existing, adoption)

    def _choose(self, found: Existing | None, planned: Plan) -> Choice:
        record, now = self._record, self._request.callees
        writes_spec = any(isinstance(step, steps.ChangesAnswers) for step in planned)
        if writes_spec and found and found.live_is_assumed and self._account.lookups.downloads_blocked.is_set():
            self._reporter.warn("the agent's files cannot be downloaded, so an unpublished draft may have gone unseen")
        move = gating.choose_move(self._desired, record, found, writes_spec=writes_spec)
        known = record.callees if record else {}
        released = tuple(name for name, release_id in now.items() if known.get(name, release_id) != release_id)
        callees = Callees(released, not self._deployment.ways_back.isdisjoint(now.values()))
        if move == Move.WAY_BACK:
            self._tests_outcome = "passed before"
        return gating.choose_tests(move, self._desired, self._options, record.asked if record else "", callees)

    def _missing_objects(self) -> list[str]:
        if self._options.references == "skip":
            return []
        targets = sorted(set(references(self._desired.name, self._desired.spec).values()))
        found = map_at_once(lambda target: catalog.exists(self._account, target), targets)
        return [str(target) for target, present in zip(targets, found, strict=True) if not present]

    def _check_spec(self, move: Move) -> None:
        desired = self._desired
        if move in (Move.NEW_SPEC, Move.WAY_BACK) and (missing := self._missing_objects()):
            problem = f"role {self._account.identity.role} cannot find the {', the '.join(missing)}"
            if self._options.references == "error" and move == Move.NEW_SPEC:
                advice = "Correct the name or grant access, or set `cortex-agents:references` to warn"
                raise AgentError(f"{problem}. Nothing was changed. {advice}")
            self._reporter.warn(problem)
        if move == Move.NEW_SPEC:
            self._copies.require_intact_dollars(desired.name, desired.spec)
            if not (desired.cases or desired.evals.cases):
                self._reporter.warn("the agent is untested. Add cases under `smoke`")

    def _tester(self, stage: str) -> Tester:
        def before_run() -> None:
            self._account.before_write()  # A run costs money, and its tools may write.
            if not self._editor.sent:
                self._deployment.require_not_cancelled()

        def progress(text: str) -> None:
            self._reporter.status(f"{stage}: {text}")

        self._reporter.status(stage)
        stack = self._request.claim.stack_name.partition("/")[2]
        return Tester(self._account, self._copies, self._options, stack, before_run, progress)

    def _gate(self, found: Existing | None) -> GateReport:
        report = self._tester("gate").gate(self._desired, deployed=found is not None)
        if not report.passed:
            reasons = report.explain(reveal_answers=self._options.reveal_answers)
            raise AgentError(f"the gate stopped this release, and users keep what they had.\n{reasons}")
        for warning in report.warnings:
            self._reporter.warn(warning)
        self._tests_outcome = report.outcome
        return report

    # From the first write on

    def _write(self, found: Existing | None, planned: Plan, *, just_looked: bool) -> Existing:
        editor = self._editor
        if planned:
            self._reporter.status("writing")
            commits = any(isinstance(step, steps.Commit) for step in planned)
            if commits and (keeping := planner.plan_keeping_live(self._goal, found)):
                editor.carry_out(keeping, lambda: planner.plan_keeping_live(self._goal, editor.look()))
                planned = self._decide(editor.look())[1]
            editor.carry_out(planned, lambda: self._decide(editor.look())[1], just_looked=just_looked)
        after = found if found and not editor.sent else editor.look_again(download=False)
        marks = (self._request.claim.stack, found and found.mark and found.mark.stack)
        replaced = found and found.created_on != after.created_on and not after.mark
        if replaced or (after.mark.stack not in marks if after.mark else found is None):
            raise AgentError("somebody replaced the agent, or took it over, during its release.")
        goal = self._goal
        after = editor.confirm(
            after, lambda each: planner.read_back_faults(goal, each), "the agent did not read back as it was written"
        )
        self._shown = after.shown_digest(self._desired.spec_id)
        return after

    def _probe_and_finish(self, after: Existing, choice: Choice) -> tuple[Existing, list[Result]]:
        def probe() -> list[Result]:
            return probing.probe(self._tester("live, probing"), self._desired, choice, after.last.name, self._reporter)

        if not choice.probe:
            return self._write_labels(after, Progress.FINISHED), []
        if choice.on_failure != OnFailure.UNDO:
            return self._write_labels(after, Progress.FINISHED), probe()
        after = self._write_labels(after, Progress.UNFINISHED)
        results = probe()
        if not choice.gate:
            self._tests_outcome = f"no gate, smoke {len(results)}/{len(results)}"
        return self._write_labels(after, Progress.FINISHED), results

    def _write_labels(self, existing: Existing, progress: Progress) -> Existing:
        def plan_again() -> Plan:
            return planner.plan_labels(self._goal, self._editor.look_again(download=False), progress)

        planned = planner.plan_labels(self._goal, existing, progress)
        self._editor.carry_out(planned, plan_again)
        return planner.with_comments(existing, planned)

    def _record_of(self, after: Existing, choice: Choice, results: Sequence[Result]) -> Record:
        record, desired = self._record, self._desired
        passed = not any(result.blocks for result in results)
        current, previous = gating.shipped_after(choice, desired, record, probe_passed=passed)
        same_answers = record is not None and choice.move in (Move.SAME_SPEC, Move.CATCH_UP)
        release_id = record.release_id if record and same_answers else secrets.token_hex(4)
        if choice.move in (Move.WAY_BACK, Move.CATCH_UP):
            self._deployment.ways_back.add(release_id)
        asked = choice.gate or choice.probe or choice.move == Move.CATCH_UP
        return replace(
            self._first_record(Snapshot.of(after), after.last.number),
            release_id=release_id,
            shown=self._shown,
            current=current,
            previous=previous,
            asked=cases_digest(desired) if asked else record.asked if record and same_answers else "",
        )

    def _first_record(self, seen: Snapshot, version: int) -> Record:
        request, role = self._request, self._account.identity.role
        return Record(self._desired, request.claim, request.account, role, seen, version, "", callees=request.callees)

    def _failed(self, error: AgentError, found: Existing | None, choice: Choice) -> ReleaseFailed:
        """Undo what can be undone, and work out what state must remember so that the next run settles the rest."""
        record, desired = self._record, self._desired
        taking_over = record is None and found is not None and not found.belongs_to(self._request.claim.stack)
        if isinstance(error, TestsFailed) and choice.on_failure == OnFailure.FAIL:
            outcome = undoing.Aftermath(False, "The other changes to the agent were made.")
        elif isinstance(error, ProbeUnanswered) and not taking_over:
            outcome = undoing.Aftermath(False, "Nothing was undone. The next `pulumi up` tests the agent again.")
        else:
            self._reporter.status("undoing")
            outcome = undoing.undo(self._editor, self._goal, found, record, may_still_run=isinstance(error, TimedOut))
        failure = Failure(desired, outcome.settled)
        seen = outcome.seen or (Snapshot.of(found, self._seen) if found else Snapshot.of_new(desired))
        if record:
            record = replace(record, claim=self._request.claim, seen=seen, failure=failure)
            if choice.move != Move.SAME_SPEC:
                current, previous = gating.shipped_after_failure(desired, record)
                record = replace(record, current=current, previous=previous)
        elif not (outcome.settled or taking_over):
            record = replace(self._first_record(seen, seen.last), failure=failure)
        return ReleaseFailed(error, outcome.message, record, taking_over=taking_over and not outcome.settled)
