"""What a release and the commands ask of this folder: the gate, and cases asked of a deployed agent."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.cases import Case, GoldenSet
from agent_provider.definition.names import Name, spell
from agent_provider.definition.references import pointed_at
from agent_provider.definition.spec import Json
from agent_provider.evaluation.asking import Asker
from agent_provider.evaluation.gate_report import GateReport as GateReport
from agent_provider.evaluation.rules import Ask, Baseline, Trial, judge_set
from agent_provider.evaluation.targets import CandidateAgent, DeployedAgent, Respondent
from agent_provider.evaluation.verdict import Result
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import map_at_once, once, together
from agent_provider.snowflake.copies import Copies

# A case counts as fixed only if the deployed agent misses it this often, since one miss can be chance.
_COMPARED_TRIES = 3


class _Tally:
    def __init__(self, total: int, progress: Callable[[str], None]) -> None:
        self._total = total
        self._progress = progress
        self._passed: set[int] = set()
        self._lock = threading.Lock()

    def count(self, case: Case, result: Result) -> Result:
        with self._lock:
            if result.passed:
                self._passed.add(id(case))  # A smoke case and an eval may have the same name.
            self._progress(f"{len(self._passed)} of {self._total} passed")
        return result


@dataclass(frozen=True)
class Tester:
    """Trouble with the connection is raised as `Interrupted`, not judged: it says nothing about the agent."""

    __test__ = False

    account: Account
    copies: Copies
    options: Options
    # The stack's name, for the commands that a message suggests.
    stack: str = ""
    # Called before each run, reference query and judge call, which cost money. It may raise to stop the tests.
    before_run: Callable[[], None] = lambda: None
    # Told how far the tests have come, such as "3 of 8 passed".
    progress: Callable[[str], None] = lambda _: None

    def gate(
        self, agent: Definition, *, deployed: bool, compare: bool = False, stand_ins: Mapping[Name, Name] = {}
    ) -> GateReport:
        """Try a spec on temporary copies. `deployed` says whether the real agent exists.

        With `compare`, the real agent is asked every case too, which changes no verdict. The copies read the
        semantic views that `stand_ins` gives, in place of those that the spec names.
        """
        asker = self._asker()
        find_real = once(lambda: DeployedAgent.find(self.account, agent.name, agent.spec))

        def ask_real(case: Case) -> Result:
            return asker.attempt(find_real() or DeployedAgent(self.account, agent.name, agent.spec), case)

        cases = [*agent.cases, *self._evals(agent).cases] if compare and deployed else []
        spec = pointed_at(agent.name, agent.spec, stand_ins)
        with CandidateAgent(self.copies, agent.name, spec) as candidate:
            report, firsts = together(
                lambda: self._test(asker, candidate, agent, ask_real if deployed else None),
                lambda: map_at_once(ask_real, cases),
            )

        def complete(trial: Trial, first: Result) -> None:
            trial.deployed.insert(0, first)
            while trial.has_passed and len(trial.deployed) < _COMPARED_TRIES and not trial.deployed[-1].passed:
                trial.deployed.append(ask_real(trial.case))

        map_at_once(lambda pair: complete(*pair), zip(report.trials, firsts, strict=False))
        on_other_views = "The deployed agent passes, and with the changed view it never does"
        return report if spec == agent.spec else replace(report, regression=on_other_views)

    def audit(self, agent: Definition, real: DeployedAgent, baseline: Baseline | None = None) -> GateReport:
        """Hold the deployed agent to the gate's standard. Rule 2 applies only if there is a baseline."""
        report = self._test(self._asker(), real, agent, baseline)
        return replace(report, regression="The agent passed in the baseline, and now never does")

    def ask_deployed(self, agent: Name, spec: Json, cases: Sequence[Case]) -> list[Result]:
        """Only the spec's tools, their resources and its MCP servers are looked at."""
        real, tally = DeployedAgent(self.account, agent, spec), _Tally(len(cases), self.progress)
        return [Result.of(trial.attempts) for trial in map_at_once(partial(_smoke, self._asker(), real, tally), cases)]

    def _asker(self) -> Asker:
        return Asker(self.account, self.options, self.before_run)

    def _evals(self, agent: Definition) -> GoldenSet:
        return agent.evals if self.options.evals else GoldenSet()

    def _test(self, asker: Asker, tested: Respondent, agent: Definition, before: Ask | Baseline | None) -> GateReport:
        evals = self._evals(agent)
        tally = _Tally(len(agent.cases) + len(evals.cases), self.progress)

        def ask(case: Case) -> Result:
            return tally.count(case, asker.attempt(tested, case))

        smoke, outcome = together(
            lambda: map_at_once(partial(_smoke, asker, tested, tally), agent.cases),
            lambda: judge_set(evals, ask, before, map_at_once) if evals.cases else None,
        )
        return GateReport(smoke, outcome, spell(agent.name.name), self.stack)


def _smoke(asker: Asker, tested: Respondent, tally: _Tally, case: Case) -> Trial:
    attempts = asker.until_passed(tested, case)
    tally.count(case, attempts[-1])
    return Trial(case, attempts)
