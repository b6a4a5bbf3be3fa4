"""The two rules by which a golden set is judged. They decide what to ask next, and are given the means to ask.

A model is not deterministic. "All must pass" would block good releases, and "retry until it passes" would let bad
ones through. So the share of answers that pass must be high enough, and no case may go from working to never working.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from agent_provider.definition.cases import Case, GoldenSet
from agent_provider.evaluation.verdict import Result, Verdict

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
            return Standing.PASSED if all(attempt.passed for attempt in self.attempts) else Standing.FLAKY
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

    @property
    def asked(self) -> int:
        """The answers that the first rule pools. The second rule's are left out: it picks cases that missed."""
        return self.rounds * len(self.trials)

    @property
    def right(self) -> int:
        return sum(attempt.passed for trial in self.trials for attempt in trial.attempts[: self.rounds])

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
ForEach = Callable[[Callable[[Trial], None], Sequence[Trial]], object]


def judge_set(evals: GoldenSet, ask: Ask, ask_deployed: Ask | None, for_each: ForEach) -> SetOutcome:
    """`for_each` may work on the trials all at once."""
    trials = [Trial(case) for case in evals.cases]
    for rounds in range(1, MAX_ROUNDS + 1):
        for_each(lambda trial: trial.attempts.append(ask(trial.case)), trials)
        outcome = SetOutcome(trials, evals.pass_rate, rounds)
        if any(trial.is_broken for trial in trials) or not outcome.too_close_to_call:
            break
    if ask_deployed and outcome.passed:
        for_each(lambda trial: _look_into(trial, ask, ask_deployed), outcome.standing(Standing.MISSED))
    return outcome


def _look_into(trial: Trial, ask: Ask, ask_deployed: Ask) -> None:
    def settled_within(tries: int) -> bool:
        while len(trial.attempts) < tries and not (trial.has_passed or trial.is_broken):
            trial.attempts.append(ask(trial.case))
        return trial.has_passed or trial.is_broken

    if settled_within(TRIES):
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
    elif not settled_within(2 * TRIES):
        trial.finding = Standing.REGRESSED


def gate_runs(smoke: Sequence[Case], evals: GoldenSet, *, deployed: bool) -> tuple[int, int]:
    """The runs of a gate in which every answer passes, and a number that no gate exceeds. Each turn is a run."""
    count, rate = len(evals.cases), Fraction(str(evals.pass_rate))
    # Even a clean sweep of a very small set is too close to call.
    rounds = next((each for each in range(1, MAX_ROUNDS) if (1 - rate) * count * each >= rate or rate == 1), MAX_ROUNDS)
    turns = sum(len(case.turns) for case in evals.cases)
    least = sum(len(case.turns) for case in smoke) + turns * rounds
    most = sum(len(case.turns) * case.attempts for case in smoke) + turns * MAX_ROUNDS
    if deployed:  # The second rule applies only once the rate is reached, so few cases can have missed every time.
        longest = sorted((len(case.turns) for case in evals.cases), reverse=True)[: int(count * (1 - rate))]
        most += sum(longest) * (3 * TRIES - MAX_ROUNDS)
    return least, most
