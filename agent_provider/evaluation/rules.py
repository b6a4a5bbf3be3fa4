"""The two rules by which a golden set is judged. They decide what to ask next, and are given the means to ask.

A model is not deterministic. "All must pass" would block good releases, and "retry until it passes" would let bad
ones through. So the share of answers that pass must be high enough, and no case may go from working to never working.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

from agent_provider.definition.cases import Case, GoldenSet
from agent_provider.evaluation.verdict import ONLY_RAN, Result, Verdict

MAX_ROUNDS = 3
TRIES = 5
DEPLOYED_PASSES = 3


class Standing(StrEnum):
    """How a case fared over all its attempts. Those that need attention come first."""

    BROKEN = "broken"
    REGRESSED = "regressed"
    MISSED = "missed"  # It never passed, and the second rule did not look into it.
    STILL_FAILING = "still failing"
    FLAKY = "flaky"
    PASSED = "passed"
    ONLY_RAN = ONLY_RAN


@dataclass
class Trial:
    """Every attempt at one case: by the spec that is tested, and by the deployed agent where that was asked too."""

    case: Case
    attempts: list[Result] = field(default_factory=list)
    deployed: list[Result] = field(default_factory=list)
    # The second rule's finding, if it came to one.
    finding: Standing | None = None

    @property
    def has_passed(self) -> bool:
        return any(attempt.passed for attempt in self.attempts)

    @property
    def is_broken(self) -> bool:
        return any(attempt.verdict == Verdict.BROKEN for attempt in self.attempts) or self.finding == Standing.BROKEN

    @property
    def standing(self) -> Standing:
        if self.is_broken:
            return Standing.BROKEN
        if self.has_passed:
            if not all(attempt.passed for attempt in self.attempts):
                return Standing.FLAKY
            return Standing.ONLY_RAN if self.case.expects_nothing else Standing.PASSED
        return self.finding or Standing.MISSED

    @property
    def decisive_attempt(self) -> Result:
        """The attempt that best explains the standing: a broken one, else the last miss, else the last."""
        broken = [
            each for each in (*self.attempts, *self.deployed) if each.verdict == Verdict.BROKEN and self.is_broken
        ]
        return (broken or [each for each in self.attempts if not each.passed] or self.attempts)[-1]


@dataclass(frozen=True)
class SetOutcome:
    trials: Sequence[Trial]
    pass_rate: float
    rounds: int

    def _right_of(self, trials: Sequence[Trial]) -> int:
        return sum(attempt.passed for trial in trials for attempt in trial.attempts[: self.rounds])

    @cached_property
    def pool(self) -> Sequence[Trial]:
        """The cases by which the first rule goes. Those that expect nothing can lower the rate, and never lift it."""
        pools = filter(None, ([each for each in self.trials if not each.case.expects_nothing], self.trials))
        return min(pools, key=lambda pool: Fraction(self._right_of(pool), len(pool)))

    @property
    def what_counts(self) -> str:
        return "runs worked" if all(each.case.expects_nothing for each in self.pool) else "answers passed"

    @property
    def asked(self) -> int:
        """The answers that the first rule pools. The second rule's are left out: it picks cases that missed."""
        return self.rounds * len(self.pool)

    @property
    def right(self) -> int:
        return self._right_of(self.pool)

    @property
    def margin(self) -> Fraction:
        return Fraction(self.right, self.asked) - Fraction(str(self.pass_rate))

    @property
    def too_close_to_call(self) -> bool:
        """Within one standard error of `pass_rate`."""
        rate = Fraction(str(self.pass_rate))
        return self.margin**2 < rate * (1 - rate) / self.asked

    def standing(self, *standings: Standing) -> list[Trial]:
        return [trial for trial in self.trials if trial.standing in standings]

    @property
    def passed(self) -> bool:
        return self.margin >= 0 and not self.standing(Standing.BROKEN, Standing.REGRESSED)


Ask = Callable[[Case], Result]
# By a case's id, whether it passed in an earlier report.
Baseline = Mapping[str, bool]
ForEach = Callable[[Callable[[Trial], None], Sequence[Trial]], object]


def judge_set(evals: GoldenSet, ask: Ask, before: Ask | Baseline | None, for_each: ForEach) -> SetOutcome:
    """`before` tells the second rule what used to work: it asks the deployed agent, or is an earlier report.

    `for_each` may work on the trials all at once.
    """
    trials = [Trial(case) for case in evals.cases]
    for rounds in range(1, MAX_ROUNDS + 1):
        for_each(lambda trial: trial.attempts.append(ask(trial.case)), trials)
        outcome = SetOutcome(trials, evals.pass_rate, rounds)
        if any(trial.is_broken for trial in trials) or not outcome.too_close_to_call:
            break
    missed, passed = outcome.standing(Standing.MISSED), outcome.passed
    if isinstance(before, Mapping):
        # Once the set has failed, more tries would cost runs and change no verdict.
        for_each(lambda trial: _hold_to(before, trial, ask, 2 * TRIES if passed else 0), missed)
    elif before and passed:
        for_each(lambda trial: _look_into(trial, ask, before), missed)
    return outcome


def _settled_within(tries: int, trial: Trial, ask: Ask) -> bool:
    while len(trial.attempts) < tries and not (trial.has_passed or trial.is_broken):
        trial.attempts.append(ask(trial.case))
    return trial.has_passed or trial.is_broken


def _hold_to(baseline: Baseline, trial: Trial, ask: Ask, tries: int) -> None:
    passed = baseline.get(trial.case.id)
    if passed is False:
        trial.finding = Standing.STILL_FAILING
    elif passed and not _settled_within(tries, trial, ask):
        trial.finding = Standing.REGRESSED


def _look_into(trial: Trial, ask: Ask, ask_deployed: Ask) -> None:
    if _settled_within(TRIES, trial, ask):
        return
    passes = 0
    while passes < DEPLOYED_PASSES and len(trial.deployed) - passes <= TRIES - DEPLOYED_PASSES:
        trial.deployed.append(ask_deployed(trial.case))
        passes += trial.deployed[-1].passed
        if trial.deployed[-1].verdict == Verdict.BROKEN:
            trial.finding = Standing.BROKEN
            return
    if passes < DEPLOYED_PASSES:
        trial.finding = Standing.STILL_FAILING
    elif not _settled_within(2 * TRIES, trial, ask):
        trial.finding = Standing.REGRESSED


def gate_cost(
    smoke: Sequence[Case], evals: GoldenSet, cost_of: Callable[[Case], int], *, deployed: bool
) -> tuple[int, int]:
    """For a gate in which every answer passes, and a number that no gate exceeds. `cost_of` is for one attempt."""
    count, rate = len(evals.cases), Fraction(str(evals.pass_rate))
    pooled = sum(not case.expects_nothing for case in evals.cases) or count
    # Even a clean sweep of a very small set is too close to call.
    rounds = next(
        (each for each in range(1, MAX_ROUNDS) if (1 - rate) * pooled * each >= rate or rate == 1), MAX_ROUNDS
    )
    one_round = sum(map(cost_of, evals.cases))
    least = sum(map(cost_of, smoke)) + one_round * rounds
    most = sum(cost_of(case) * case.attempts for case in smoke) + one_round * MAX_ROUNDS
    if deployed:  # The second rule applies only once the rate is reached, so few cases can have missed every time.
        dearest = sorted(map(cost_of, evals.cases), reverse=True)[: int(count * (1 - rate))]
        most += sum(dearest) * (3 * TRIES - MAX_ROUNDS)
    return least, most
