"""Asking the real agent its cases, and what a failure then means."""

from collections.abc import Sequence

from agent_provider.definition.agent import Definition, Options
from agent_provider.errors import AgentError
from agent_provider.evaluation.asking import explain_failures
from agent_provider.evaluation.tester import Tester
from agent_provider.evaluation.verdict import Result, Verdict
from agent_provider.planning.gating import Choice, Move, OnFailure
from agent_provider.release.deployment import Deployment, Reporter
from agent_provider.release.failures import ProbeUnanswered, TestsFailed
from agent_provider.snowflake.copies import Copies
from agent_provider.snowflake.session import Interrupted


def probe(tester: Tester, agent: Definition, choice: Choice, version: str, reporter: Reporter) -> list[Result]:
    excused = choice.on_failure == OnFailure.WARN
    try:
        results = tester.ask_deployed(agent.name, agent.spec, choice.probe)
    except AgentError as error:
        if excused:
            reporter.warn(f"after going back, with {version} live, its cases could not be asked: {error}")
            return [Result(case.name, Verdict.ERROR, [str(error)]) for case in choice.probe]
        if isinstance(error, Interrupted):
            raise ProbeUnanswered(f"{version} is live, and its cases could not be asked: {error}") from None
        raise

    def explain(these: Sequence[Result], *, reveal: bool = tester.options.reveal_answers) -> str:
        return explain_failures(these, reveal_answers=reveal)

    if not any(result.blocks for result in results):
        return results
    if excused:
        reporter.warn(f"after going back, with {version} live, {explain(results)}")
        return results
    # A model is not deterministic, so one wrong answer says little about a case that has just passed the gate.
    if choice.gate and all(each.verdict == Verdict.FAILED and not each.forbidden for each in results if each.blocks):
        reporter.warn(f"{version} passed the gate and stays live, but afterwards {explain(results)}")
        return results
    problem = f"{version} failed its probe."
    if choice.on_failure == OnFailure.FAIL:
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

    def before_run() -> None:
        deployment.account.before_write()
        deployment.require_not_cancelled()

    on_failure = OnFailure.FAIL if deployment.ways_back.isdisjoint(release_ids) else OnFailure.WARN
    tester = Tester(deployment.account, Copies(deployment.account), options, before_run=before_run)
    return probe(tester, agent, Choice(Move.SAME_SPEC, False, agent.cases, on_failure), version, reporter)
