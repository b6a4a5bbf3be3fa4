"""What a release and the commands ask of this folder: the gate, and cases asked of a deployed agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.cases import Case
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json, analyst_tools
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import each
from agent_provider.snowflake.copies import Copies
from agent_provider.snowflake.session import Login, Session
from agent_provider.testing.asking import Asker, explain_failures
from agent_provider.testing.verdict import Result, Verdict


@dataclass(frozen=True)
class GateReport:
    smoke: Sequence[Result]

    @property
    def passed(self) -> bool:
        return not any(result.blocks for result in self.smoke)

    @property
    def warnings(self) -> list[str]:
        flaky = (result for result in self.smoke if result.verdict == Verdict.FLAKY)
        return [f"in the gate, {result.explain(reveal_answer=False)}" for result in flaky]

    def explain(self, *, reveal_answers: bool) -> str:
        """Why the gate stopped the release."""
        return explain_failures(self.smoke, reveal_answers=reveal_answers)


@dataclass(frozen=True)
class Tester:
    """Trouble with the connection is raised as `Interrupted`, not judged: it says nothing about the agent."""

    __test__ = False

    account: Account
    copies: Copies
    options: Options
    # The stack's name, for the commands that a message suggests.
    stack: str = ""
    # Called before each run, which costs money. It may raise to stop the tests.
    before_run: Callable[[], None] = lambda: None
    # Told how far the tests have come, such as "3 of 8 passed".
    progress: Callable[[str], None] = lambda _: None

    def gate(self, agent: Definition, *, deployed: bool) -> GateReport:
        """Each role asks its cases of a copy in its own session. `deployed` says whether the real agent exists."""

        def as_role(role: str | None) -> list[Result]:
            def ask(login: Login, copy: Name) -> list[Result]:
                cases = (case for case in agent.cases if case.role == role)
                return each(lambda case: self._ask(login, copy, agent.spec, case), cases)

            return self.copies.use(agent.name, agent.spec, role, ask)

        by_role = each(as_role, dict.fromkeys(case.role for case in agent.cases))
        by_case = {result.case: result for results in by_role for result in results}
        return GateReport([by_case[case.name] for case in agent.cases])

    def ask_deployed(self, agent: Name, spec: Json, cases: Sequence[Case]) -> list[Result]:
        """Only the spec's tools, their resources and its MCP servers are looked at."""
        return each(lambda case: self._ask(self.account.session(case.role), agent, spec, case), cases)

    def _ask(self, session: Session | Login, agent: Name, spec: Json, case: Case) -> Result:
        self.before_run()
        result = Asker(self.account, session, agent, analyst_tools(spec)).run(case)
        self.progress(f"{case.name} {result.verdict}")
        return result
