"""Asking the real agent its cases, and what a failure then means."""

from collections.abc import Sequence
from dataclasses import replace

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.cases import Expectation, Turn
from agent_provider.errors import AgentError
from agent_provider.evaluation.asking import explain_failures
from agent_provider.evaluation.tester import Tester
from agent_provider.evaluation.verdict import Result, Verdict
from agent_provider.planning.gating import Choice, Move
from agent_provider.release.deployment import Deployment, Reporter
from agent_provider.release.failures import ProbeUnanswered, TestsFailed
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.copies import Copies
from agent_provider.snowflake.session import Interrupted


def probe(tester: Tester, agent: Definition, choice: Choice, version: str, reporter: Reporter) -> list[Result]:
    try:
        results = tester.ask_deployed(agent.name, agent.spec, choice.probe)
    except AgentError as error:
        if choice.excused:
            reporter.warn(f"after going back, with {version} live, its cases could not be asked: {error}")
            return [Result(case.name, Verdict.ERROR, [str(error)]) for case in choice.probe]
        if isinstance(error, Interrupted):
            raise ProbeUnanswered(f"{version} is live, and its cases could not be asked: {error}") from None
        raise

    def explain(these: Sequence[Result], *, reveal: bool = tester.options.reveal_answers) -> str:
        return explain_failures(these, reveal_answers=reveal)

    if not any(result.blocks for result in results):
        return results
    if choice.excused:
        reporter.warn(f"after going back, with {version} live, {explain(results)}")
        return results
    # A model is not deterministic, so one wrong answer says little about a case that has just passed the gate.
    if choice.gate and all(each.verdict == Verdict.FAILED and not each.forbidden for each in results if each.blocks):
        reporter.warn(f"{version} passed the gate and stays live, but afterwards {explain(results)}")
        return results
    problem = f"{version} failed its probe."
    if choice.move != Move.NEW_SPEC:
        cause = f" since the release of {', '.join(choice.callees)}, which it calls" if choice.callees else ""
        problem = f"{version} stays live, and fails its smoke cases{cause}."
    revealed = explain(results) if tester.options.reveal_answers else ""
    raise TestsFailed(f"{problem} {explain(results, reveal=False)}", revealed)


def smoke_test(
    deployment: Deployment,
    agent: Definition,
    options: Options,
    version: str,
    release_ids: Sequence[str],
    reporter: Reporter,
) -> list[Result]:
    """The cases of a SmokeTest, after the releases with these ids."""
    choice = Choice(move=Move.SAME_SPEC, probe=agent.cases, excused=not deployment.ways_back.isdisjoint(release_ids))
    tester = Tester(deployment.account, Copies(deployment.account), options, before_run=deployment.before_run)
    return probe(tester, agent, choice, version, reporter)


def why_it_cannot_run(account: Account, agent: Definition, options: Options) -> str:
    """Asks the first question of its first smoke case. The expectations may be for another spec, so none is checked."""
    case = agent.cases[0]
    may_fail = [tool for turn in case.turns for tool in turn.expect.may_fail]
    question = replace(case, turns=(Turn(case.turns[0].ask, Expectation(may_fail=may_fail)),))
    try:
        (result,) = Tester(account, Copies(account), options).ask_deployed(agent.name, agent.spec, [question])
    except AgentError as error:
        raise AgentError(f"{agent.name} went back, and could not be asked a question: {error}") from None
    return "; ".join(result.reasons) if result.blocks else ""
