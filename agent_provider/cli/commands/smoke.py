"""`cortex-agents smoke`."""

import sys
from collections.abc import Callable
from pathlib import Path

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from agent_provider.cli import options
from agent_provider.cli.connecting import open_account, progress
from agent_provider.cli.output import say
from agent_provider.cli.project import valid_stack
from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.names import spell
from agent_provider.errors import AgentError, one_line, printable
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import each
from agent_provider.snowflake.copies import Copies
from agent_provider.snowflake.session import LoginFailed
from agent_provider.testing import reports
from agent_provider.testing.asking import could_not_run
from agent_provider.testing.tester import Tester
from agent_provider.testing.verdict import NO_CASES, Result, Verdict

_COLOURS = {Verdict.PASSED: "green", Verdict.FAILED: "red", Verdict.ERROR: "red"}


@click.command("smoke")
@options.one_stack
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option("--candidate", is_flag=True, help="Try the files as they are, on temporary agents.")
@click.option("--json", "json_file", type=options.FILE, help="Also write the results here, as JSON.")
@click.option("--junit", "junit_file", type=options.FILE, help="Also write the results here, as JUnit XML.")
def command(
    stack: str, agents: tuple[str, ...], candidate: bool, json_file: Path | None, junit_file: Path | None
) -> None:
    """Ask the deployed agents their cases. Changes nothing."""
    sys.exit(_run(stack, agents, candidate, json_file, junit_file))


def _run(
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


def _test(account: Account, agent: Definition, candidate: bool, progress: Callable[[str], None]) -> list[Result]:
    if not agent.cases:
        return [NO_CASES]
    try:
        with Copies(account) as copies:
            tester = Tester(account, copies, Options(), progress=progress)
            if candidate:
                copies.require_intact_dollars(agent.name, agent.spec)
                return list(tester.gate(agent, deployed=False).smoke)
            return tester.ask_deployed(agent.name, agent.spec, agent.cases)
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
