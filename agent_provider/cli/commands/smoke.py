"""`cortex-agents smoke`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click
from rich.table import Column, Table
from rich.text import Text

from agent_provider.cli import bench, options, pointing
from agent_provider.cli.output import count, say
from agent_provider.cli.project import open_project, valid_stack
from agent_provider.definition.names import Name, spell
from agent_provider.errors import AgentError, one_line, printable
from agent_provider.evaluation import reports
from agent_provider.evaluation.asking import could_not_run
from agent_provider.evaluation.verdict import NO_CASES, ONLY_RAN, Result, Verdict
from agent_provider.loading.agents import LoadedAgent
from agent_provider.snowflake.concurrency import map_at_once
from agent_provider.snowflake.session import LoginFailed

_COLOURS = {Verdict.PASSED: "green", Verdict.FAILED: "red", Verdict.ERROR: "red", Verdict.BROKEN: "red"}


@click.command("smoke")
@options.one_stack
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option("--candidate", is_flag=True, help="Try the files as they are, on temporary copies.")
@bench.role_option
@bench.case_option
@bench.reveal_option
@options.json_file
@bench.junit_option
def command(
    stack: str,
    agents: tuple[str, ...],
    candidate: bool,
    role: str | None,
    texts: tuple[str, ...],
    reveal: bool,
    json_file: Path | None,
    junit_file: Path | None,
) -> None:
    """Ask the deployed agents their smoke cases. Changes nothing."""
    quiet = bench.prepare_reports(json_file, junit_file)
    loaded = valid_stack(open_project(), stack)
    chosen = bench.choose_cases(loaded.select(agents), role, texts, evals=False)
    reveal = reveal or loaded.config.settings.reveal_answers

    total = sum(len(agent.definition.cases) for agent in chosen)
    with bench.open_bench(loaded, f"Asking {count(total, 'case')}") as place:
        stand_ins = pointing.prepare(place, loaded, [each.definition for each in chosen if candidate], {})
        outcomes = map_at_once(lambda agent: _test(place, agent, candidate, stand_ins), chosen)
    results = {agent.definition.name: outcome for agent, outcome in zip(chosen, outcomes, strict=True)}

    for file, render in ((json_file, reports.as_json), (junit_file, reports.as_junit)):
        if file:
            options.write_report(file, render({str(name): outcome for name, outcome in results.items()}, reveal))
    if not quiet:
        _show(results, reveal)
    every = [result for outcome in outcomes for result in outcome]
    labels = [result.label for result in every]
    counts = ", ".join(f"{labels.count(label)} {label}" for label in (*Verdict, ONLY_RAN) if label in labels)
    say(f"\n{counts}" + "".join({f". The judge was {result.judge}." for result in every if result.judge}))
    sys.exit(1 if any(result.blocks for outcome in outcomes for result in outcome) else 0)


def _test(place: bench.Bench, loaded: LoadedAgent, candidate: bool, stand_ins: Mapping[Name, Name]) -> list[Result]:
    agent, tester = loaded.definition, place.tester(loaded)
    if not agent.cases:
        return [NO_CASES]
    try:
        if candidate:
            place.copies.require_intact_dollars(agent.name, agent.spec)
            return tester.gate(agent, deployed=False, stand_ins=stand_ins).smoke
        return tester.ask_deployed(agent.name, agent.spec, agent.cases)
    except LoginFailed:
        raise
    except AgentError as error:
        return could_not_run(agent.cases, error)


def _show(results: Mapping[Name, Sequence[Result]], reveal: bool) -> None:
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
            verdict = Text(result.label, _COLOURS.get(result.verdict, "yellow"))
            table.add_row(name, case, verdict, tools, f"{result.seconds:.1f}", f"{result.tokens:,}")
            if result.reasons or (reveal and result.answer):
                details.append(f"\n{agent}: {result.explain(reveal_answer=reveal)}")
    bench.wide_console().print(table)
    for detail in details:
        click.echo(printable(detail))
