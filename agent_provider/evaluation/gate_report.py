"""What a gate found, in the words and the data that a release shows and stores."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent_provider.definition.spec import Json
from agent_provider.evaluation.asking import FEWER_RUNS, explain_failures
from agent_provider.evaluation.rules import SetOutcome, Standing, Trial
from agent_provider.evaluation.verdict import ONLY_RAN, Result, Verdict, shortened

_MAX_NAMED = 10
_SUMMARY_KEYS = {
    Standing.BROKEN: "broken",
    Standing.REGRESSED: "regressed",
    Standing.MISSED: "missed",
    Standing.STILL_FAILING: "stillFailing",
    Standing.FLAKY: "flaky",
}


def _names(trials: Sequence[Trial]) -> list[str]:
    return [shortened(trial.case.name, 100) for trial in trials[:_MAX_NAMED]]


def _listed(trials: Sequence[Trial]) -> str:
    rest = f" and {len(trials) - _MAX_NAMED:,} more" if len(trials) > _MAX_NAMED else ""
    return ", ".join(map(repr, _names(trials))) + rest


def rate_of(evals: SetOutcome) -> str:
    # Rounded down, so that a rate that falls short never looks like one that does not.
    percent = evals.right * 1000 // evals.asked / 10
    needed = f"`pass_rate` is {evals.pass_rate * 100:g}%"
    return f"{evals.right:,} of {evals.asked:,} {evals.what_counts} ({percent:g}%), and {needed}"


def _best(trial: Trial) -> Result:
    return max(trial.attempts, key=lambda each: each.passed)


def tally(smoke: Sequence[Result], evals: Sequence[Result] = ()) -> str:
    """Counts cases, as in "smoke 3/3, evals 38/40, 2 only ran"."""
    checked = {
        kind: [each for each in results if not each.only_ran] for kind, results in (("smoke", smoke), ("evals", evals))
    }
    parts = [f"{kind} {sum(each.passed for each in these)}/{len(these)}" for kind, these in checked.items() if these]
    only_ran = sum(each.only_ran for each in (*smoke, *evals))
    return ", ".join([*parts, *([f"{only_ran} {ONLY_RAN}"] if only_ran else [])]) or "untested"


@dataclass(frozen=True)
class GateReport:
    smoke_trials: Sequence[Trial] = ()
    evals: SetOutcome | None = None
    # For the command that a stopped release suggests.
    agent: str = "AGENT"
    stack: str = ""
    # What it means here that a case has regressed.
    regression: str = "The deployed agent passes, and the new spec never does"

    @property
    def smoke(self) -> list[Result]:
        return [Result.of(trial.attempts) for trial in self.smoke_trials]

    @property
    def trials(self) -> list[Trial]:
        return [*self.smoke_trials, *(self.evals.trials if self.evals else ())]

    @property
    def passed(self) -> bool:
        return not any(result.blocks for result in self.smoke) and (self.evals is None or self.evals.passed)

    @property
    def outcome(self) -> str:
        return tally(self.smoke, [_best(trial) for trial in self.evals.trials] if self.evals else ())

    @property
    def _attempts(self) -> list[Result]:
        return [each for trial in self.trials for each in (*trial.attempts, *trial.deployed)]

    @property
    def only_ran(self) -> int:
        return sum(trial.has_passed and trial.case.expects_nothing for trial in self.trials)

    @property
    def judge(self) -> str:
        return next((each.judge for each in self._attempts if each.judge), "")

    @property
    def timeouts(self) -> list[str]:
        count = sum(each.timed_out for each in self._attempts)
        return [f"{count:,} of the runs timed out. {FEWER_RUNS}."] if count else []

    @property
    def warnings(self) -> list[str]:
        flaky = (result for result in self.smoke if result.verdict == Verdict.FLAKY)
        found = [f"in the gate, {result.explain(reveal_answer=False)}" for result in flaky]
        if self.evals and (failing := self.evals.standing(Standing.STILL_FAILING)):
            found.append(f"these evals are still failing, as they do on the deployed agent: {_listed(failing)}")
        if self.evals and self.evals.passed and (missed := self.evals.standing(Standing.MISSED)):
            found.append(f"these evals missed, and there was no deployed agent to compare with: {_listed(missed)}")
        return found + self.timeouts

    def evals_summary(self) -> Json | None:
        """Counts, and the first few names of the cases that did not simply pass."""
        if (evals := self.evals) is None:
            return None
        attempts = [each for trial in evals.trials for each in (*trial.attempts, *trial.deployed)]
        only_ran = sum(_best(trial).only_ran for trial in evals.trials)
        groups = {key: evals.standing(standing) for standing, key in _SUMMARY_KEYS.items()}
        return {
            "verdict": "passed" if evals.passed else "failed",
            "cases": len(evals.trials),
            "passed": evals.right,
            "asked": evals.asked,
            "passRate": evals.pass_rate,
            "attempts": sum(each.attempts for each in attempts),
            "tokens": sum(each.tokens for each in attempts),
            **({"onlyRan": only_ran} if only_ran else {}),
            **({"judge": self.judge} if self.judge else {}),
        } | {key: {"count": len(trials), "cases": _names(trials)} for key, trials in groups.items() if trials}

    def broken_rules(self) -> Iterator[tuple[str, list[Trial]]]:
        """Each reason for which the evals stop a release, with the cases that it is about."""
        if (evals := self.evals) is None:
            return
        if broken := evals.standing(Standing.BROKEN):
            yield f"The evals cannot be judged, because {len(broken):,} of their tests cannot run", broken
        elif evals.margin < 0:
            yield (
                f"The evals fail rule 1, the rate: {rate_of(evals)}",
                evals.standing(Standing.MISSED) + evals.standing(Standing.FLAKY),
            )
        if regressed := evals.standing(Standing.REGRESSED):
            found = f"{len(regressed):,} regressed. {self.regression}"
            yield f"The evals fail rule 2, no case breaks: {found}", regressed

    def explain(self, *, reveal_answers: bool) -> str:
        """Why the gate stopped the release."""
        if self.passed:
            return ""
        lines = list(filter(None, [explain_failures(self.smoke, reveal_answers=reveal_answers)]))
        culprits = [result.case for result in self.smoke if result.blocks]
        for heading, trials in self.broken_rules():
            lines.append(f"{heading}:")
            for trial in trials[:_MAX_NAMED]:
                result = replace(trial.decisive_attempt, attempts=sum(each.attempts for each in trial.attempts))
                lines.append(f"  {result.explain(reveal_answer=reveal_answers)}")
            if rest := trials[_MAX_NAMED:]:
                lines.append(f"  and {len(rest):,} more: {_listed(rest)}")
            culprits += [trial.case.name for trial in trials]
        command = ["cortex-agents", "eval", self.agent, "--stack", self.stack or "STACK", "--compare", "--reveal"]
        if len(culprits) == 1 and culprits[0].isprintable():
            command += ["--case", culprits[0]]
        lines += self.timeouts if self.evals else ()  # Each smoke case is listed, and says so itself.
        return "\n".join([*lines, "To see the answers beside the deployed agent's, run:", f"  {shlex.join(command)}"])
