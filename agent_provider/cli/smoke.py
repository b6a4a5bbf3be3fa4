"""`cortex-agents smoke`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from agent_provider.cli import reports
from agent_provider.cli.connecting import open_account, progress
from agent_provider.cli.output import say
from agent_provider.cli.project import valid_stack
from agent_provider.definition.agent import Definition
from agent_provider.definition.names import spell
from agent_provider.definition.spec import analyst_tools
from agent_provider.errors import AgentError, one_line, printable
from agent_provider.planning.verdict import NO_CASES, Result, Verdict
from agent_provider.release import gate
from agent_provider.release.smoke import OnResult, ask_deployed, could_not_run
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import each
from agent_provider.snowflake.session import LoginFailed

_COLOURS = {Verdict.PASSED: "green", Verdict.FAILED: "red", Verdict.ERROR: "red"}


def run(
    stack_name: str, wanted: tuple[str, ...], candidate: bool, json_file: Path | None, junit_file: Path | None
) -> int:
    stack = valid_stack(stack_name)
    agents = [agent.definition for agent in stack.select(wanted)]
    reveal = stack.config.settings.reveal_answers
    files = [(file, write) for file, write in ((json_file, reports.as_json), (junit_file, reports.as_junit)) if file]
    for file, _ in files:
        file.parent.mkdir(parents=True, exist_ok=True)  # Better to fail here than after the runs are paid for.

    total = sum(len(agent.cases) for agent in agents)
    with open_account(stack.config) as account, progress("Asking cases", total) as done:
        outcomes = each(lambda agent: _test(account, agent, candidate, lambda _: done()), agents)
    results = {agent.name: outcome for agent, outcome in zip(agents, outcomes, strict=True)}

    for file, write in files:
        file.write_text(write(results, reveal), encoding="utf-8")
    _show(results, reveal)
    return 1 if any(result.blocks for outcome in outcomes for result in outcome) else 0


def _test(account: Account, agent: Definition, candidate: bool, on_result: OnResult) -> list[Result]:
    if not agent.cases:
        return [NO_CASES]
    try:
        if candidate:
            with ThreadPoolExecutor() as tidy:
                gate.require_intact_dollars(account, agent, tidy)
                return gate.try_spec(account, agent, tidy, on_result)
        return ask_deployed(account, agent.name, analyst_tools(agent.spec), agent.cases, on_result)
    except LoginFailed:
        raise
    except AgentError as error:
        return could_not_run(agent.cases, error)


def _show(results: reports.Results, reveal: bool) -> None:
    texts = (Column(title, overflow="fold") for title in ("Agent", "Case", "Verdict", "Tools"))
    table = Table(
        *texts, Column("Seconds", justify="right"), Column("Tokens", justify="right"), box=None, pad_edge=False
    )
    details = []
    for agent, outcome in results.items():
        for result in outcome:
            name, case, tools = (
                Text(one_line(text)) for text in (spell(agent.name), result.case, ", ".join(result.tools))
            )
            verdict = Text(result.verdict, _COLOURS.get(result.verdict, "yellow"))
            table.add_row(name, case, verdict, tools, f"{result.seconds:.1f}", f"{result.tokens:,}")
            if result.reasons or (reveal and result.answer):
                details.append(f"\n{agent}: {result.explain(reveal_answer=reveal)}")
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)
    for detail in details:
        click.echo(printable(detail))
    verdicts = [result.verdict for outcome in results.values() for result in outcome]
    say("\n" + ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in Verdict if verdict in verdicts))
