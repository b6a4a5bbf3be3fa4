"""A gate's report beside the deployed agent's answers: the figures that every form of report shows."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from agent_provider.evaluation.gate_report import GateReport, rate_of
from agent_provider.evaluation.rules import Standing, Trial
from agent_provider.evaluation.verdict import Result


class AgentOutcome(NamedTuple):
    name: str
    report: GateReport
    # What was asked, such as "new spec".
    tested: str
    # Whether the deployed agent was asked every case too.
    compared: bool = False
    # Why there is no report, such as a spec that Snowflake refused.
    error: str = ""
    # What else a reader needs, such as the views that have changed. These can hold users' names.
    remarks: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return self.report.passed and not self.error

    @property
    def verdict(self) -> str:
        return "failed" if not self.passed else "passed" if self.report.trials else "untested"

    @property
    def findings(self) -> list[str]:
        """One sentence for the smoke cases, and one for each rule."""
        report, found = self.report, [self.error] if self.error else []
        if smoke := [each for each in report.smoke if not each.only_ran]:
            found.append(
                f"Smoke cases, which must each pass: {sum(each.passed for each in smoke)} of {len(smoke)} did."
            )
        failures = [f"{heading}." for heading, _ in report.broken_rules()]
        if report.evals and report.evals.margin >= 0 and not report.evals.standing(Standing.BROKEN):
            found.append(f"The evals meet rule 1, the rate: {rate_of(report.evals)}.")
        found += failures
        if report.only_ran:
            cases = "1 case expects" if report.only_ran == 1 else f"{report.only_ran:,} cases expect"
            found.append(f"{cases} nothing, and only ran.")
        found += [*([f"The judge was {report.judge}."] if report.judge else []), *report.timeouts]
        if self.compared:
            changes = [row.change for row in self.rows]
            found.append(
                f"Compared with the deployed agent: {changes.count('fixed')} fixed, {changes.count('broke')} broke."
            )
        return [*found, *self.remarks]

    @property
    def rows(self) -> list["CaseRow"]:
        """Those that need attention come first."""
        report = self.report
        rows = [
            CaseRow("smoke", trial, result.label, result.blocks, self.compared)
            for trial, result in zip(report.smoke_trials, report.smoke, strict=True)
        ]
        stoppers = {id(trial) for _, trials in report.broken_rules() for trial in trials if not trial.has_passed}
        for trial in report.evals.trials if report.evals else ():
            rows.append(CaseRow("eval", trial, trial.standing.value, id(trial) in stoppers, self.compared))
        return sorted(rows, key=lambda row: (not row.stops, row.trial.has_passed, not row.change, not row.notable))

    @property
    def sides(self) -> list["FirstAttempts"]:
        trials = self.report.trials
        sides = [FirstAttempts.of(self.tested, [trial.attempts[0] for trial in trials])] if trials else []
        return sides + (
            [FirstAttempts.of("deployed", [trial.deployed[0] for trial in trials])] if self.compared and trials else []
        )


class FirstAttempts(NamedTuple):
    """Each case's first attempt. Later ones are left out, because only cases that missed have them."""

    name: str
    passed: int
    cases: int
    seconds: float
    tokens: int

    @classmethod
    def of(cls, name: str, firsts: Sequence[Result]) -> "FirstAttempts":
        seconds, tokens = fmean(each.seconds for each in firsts), fmean(each.tokens for each in firsts)
        checked = [each for each in firsts if not each.expects_nothing]
        return cls(name, sum(each.passed for each in checked), len(checked), round(seconds, 2), round(tokens))

    @property
    def cells(self) -> list[str]:
        return [self.name, f"{self.passed:,} of {self.cases:,}", f"{self.seconds:.1f}", f"{self.tokens:,}"]


SIDE_COLUMNS = ("Asked", "Right at first try", "Seconds a case", "Tokens a case")


class CaseRow(NamedTuple):
    kind: str
    trial: Trial
    standing: str
    # This case is a reason why the gate fails.
    stops: bool
    compared: bool

    @property
    def change(self) -> str:
        trial = self.trial
        if not self.compared or trial.is_broken or trial.finding == Standing.STILL_FAILING:
            return ""
        before, now = any(each.passed for each in trial.deployed), trial.has_passed
        return "" if before == now else "fixed" if now else "broke"

    @property
    def label(self) -> str:
        """The change, unless the standing already says more."""
        return self.standing if self.standing == Standing.REGRESSED else self.change or self.standing

    @property
    def notable(self) -> bool:
        return self.label not in (Standing.PASSED, Standing.ONLY_RAN)


def marks(attempts: Sequence[Result]) -> str:
    return "".join("\u2713" if each.passed else "\u2717" if each.verdict == "failed" else "!" for each in attempts)


MARKS_LEGEND = "One mark for each attempt: \u2713 passed, \u2717 wrong answer, ! could not run or be judged."
