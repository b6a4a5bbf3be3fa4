"""`cortex-agents eval`."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from agent_provider.cli import bench, options, pointing
from agent_provider.cli.output import count, say, show_problem
from agent_provider.cli.project import open_project, valid_stack
from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.definition.references import views_read
from agent_provider.definition.spec import mapping
from agent_provider.deployed.edits import edits
from agent_provider.deployed.picture import Picture
from agent_provider.deployed.seen import Seen
from agent_provider.errors import AgentError, one_line, printable
from agent_provider.evaluation import reports
from agent_provider.evaluation.baseline import read_baselines
from agent_provider.evaluation.comparison import MARKS_LEGEND, SIDE_COLUMNS, AgentOutcome, CaseRow, marks
from agent_provider.evaluation.gate_report import GateReport
from agent_provider.evaluation.html_report import as_html
from agent_provider.evaluation.rules import Baseline
from agent_provider.evaluation.targets import DeployedAgent
from agent_provider.loading.agents import LoadedAgent
from agent_provider.planning.record import knowledge_of
from agent_provider.review.markdown import code
from agent_provider.snowflake import fingerprints, looking
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import map_at_once
from agent_provider.snowflake.session import Interrupted, LoginFailed

_MAX_SHOWN = 30


@click.command("eval")
@options.one_stack
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option("--deployed", is_flag=True, help="Ask the deployed agents, and not the files.")
@click.option("--compare", is_flag=True, help="Ask both every case, and show what the files fix and break.")
@click.option("--model", metavar="MODEL", help="Try the files with this model, beside the deployed agents.")
@click.option(
    "--baseline",
    "baseline_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="With --deployed: an earlier --json report. What passed there must still pass.",
)
@pointing.view_option
@bench.role_option
@bench.case_option
@bench.reveal_option
@options.json_file
@bench.junit_option
@click.option("--markdown", "markdown_file", type=options.FILE, help="Also write a pull request's comment here.")
@click.option("--html", "html_file", type=options.FILE, help="Also write the result here, as one web page.")
def command(
    stack: str,
    agents: tuple[str, ...],
    deployed: bool,
    compare: bool,
    model: str | None,
    baseline_file: Path | None,
    pairs: list[pointing.Pair],
    role: str | None,
    texts: tuple[str, ...],
    reveal: bool,
    json_file: Path | None,
    junit_file: Path | None,
    markdown_file: Path | None,
    html_file: Path | None,
) -> None:
    """Run the gate on the files as they are, and exit as it would decide. Releases nothing."""
    if deployed and (compare or model or pairs):
        raise click.UsageError(
            "--deployed asks only the deployed agents, so it cannot go with --compare or --model, or with --view"
        )
    if baseline_file and not deployed:
        raise click.UsageError("the files are compared with the deployed agents. To use --baseline, add --deployed")
    baselines = read_baselines(baseline_file) if baseline_file else None
    quiet = bench.prepare_reports(json_file, junit_file, markdown_file, html_file)
    loaded = valid_stack(open_project(), stack)
    for problem in loaded.problems.warnings:
        show_problem(problem)
    settings = loaded.config.settings
    reveal = reveal or settings.reveal_answers
    selected = loaded.select(agents)
    if stand_ins := pointing.stand_ins(selected, pairs):
        selected = [
            each for each in selected if stand_ins.keys() & views_read(each.definition.name, each.definition.spec)
        ]
    if not settings.evals and any(agent.definition.evals.cases for agent in selected):
        say("`cortex-agents:evals` is false in this stack, so only smoke cases are asked, as in its gate", "warning")
    chosen = bench.choose_cases(selected, role, texts, evals=settings.evals)
    total = sum(len(agent.definition.cases) + len(agent.definition.evals.cases) for agent in chosen)

    with bench.open_bench(loaded, f"Asking {count(total, 'case')}") as place:
        if deployed:
            outcomes = map_at_once(partial(_audit, place, baselines), chosen)
        else:
            stand_ins = pointing.prepare(place, loaded, [each.definition for each in chosen], stand_ins)
            outcomes = map_at_once(partial(_gate, place, stand_ins, compare or bool(model), model), chosen)

    writers: list[tuple[Path | None, Callable[[], str]]] = [
        (json_file, lambda: reports.eval_json(outcomes, reveal)),
        (junit_file, lambda: reports.eval_junit(outcomes, reveal)),
        (markdown_file, lambda: reports.eval_markdown(outcomes, reveal, code)),
        (html_file, lambda: as_html(outcomes, reveal, loaded.config.name)),
    ]
    for outcome in () if quiet else outcomes:
        _show(bench.wide_console(), outcome, reveal, every_case=bool(texts))
    for file, render in writers:
        if file:
            options.write_report(file, render())
    failed = sum(not outcome.passed for outcome in outcomes)
    scope = " Only the chosen cases were asked, so the gate may decide otherwise." if texts else ""
    hint = " Add --reveal to see the answers." if failed and not reveal else ""
    say(f"Tested {count(len(outcomes), 'agent')}: {failed} failed.{scope}{hint}")
    sys.exit(1 if failed else 0)


def _outcome(agent: Definition, tested: str, test: Callable[[AgentOutcome], AgentOutcome]) -> AgentOutcome:
    outcome = AgentOutcome(str(agent.name), GateReport(), tested)
    try:
        return test(outcome) if agent.cases or agent.evals.cases else outcome
    except (LoginFailed, Interrupted):
        raise
    except AgentError as error:
        return outcome._replace(error=str(error))


def _gate(
    place: bench.Bench, stand_ins: Mapping[Name, Name], compare: bool, model: str | None, loaded: LoadedAgent
) -> AgentOutcome:
    agent = loaded.definition
    if model:
        agent = replace(agent, spec=agent.spec | {"models": mapping(agent.spec, "models") | {"orchestration": model}})

    def test(outcome: AgentOutcome) -> AgentOutcome:
        deployed = DeployedAgent.find(place.account, agent.name, agent.spec) is not None
        if compare and not deployed:
            say(f"{agent.name} is not deployed, or this role cannot see it, so there is nothing to compare", "warning")
        place.copies.require_intact_dollars(agent.name, agent.spec)
        report = place.tester(loaded).gate(agent, deployed=deployed, compare=compare, stand_ins=stand_ins)
        swapped = sorted(stand_ins.keys() & views_read(agent.name, agent.spec))
        remarks = [f"It read {stand_ins[view]} in place of {view}." for view in swapped]
        return outcome._replace(report=report, compared=compare and deployed, remarks=remarks)

    return _outcome(agent, model or "new spec", test)


def _audit(place: bench.Bench, baselines: Mapping[str, Baseline] | None, loaded: LoadedAgent) -> AgentOutcome:
    agent, account = loaded.definition, place.account
    baseline = None if baselines is None else baselines.get(str(agent.name), {})

    def test(outcome: AgentOutcome) -> AgentOutcome:
        real = DeployedAgent.find(account, agent.name, agent.spec)
        if real is None:
            raise AgentError("the agent is not deployed, or this role cannot see it. Leave out --deployed")
        report, remarks = place.tester(loaded).audit(agent, real, baseline), []
        if baseline is not None and (new := sum(case.id not in baseline for case in agent.evals.cases)):
            remarks.append(f"The baseline lacks {count(new, 'eval')}, which only the rate can judge.")
        if not report.passed and (picture := looking.look(account, agent.name, (), knowledge_of(None, agent))):
            remarks += _suspects(account, agent, picture)
        return outcome._replace(report=report, remarks=remarks)

    return _outcome(agent, "deployed", test)


def _suspects(account: Account, agent: Definition, picture: Picture) -> list[str]:
    """What has changed since the release."""
    served = picture.default
    found = [*edits(Seen.as_released(picture), picture), *fingerprints.doubts_about(account, agent.name, served)]
    if found:
        return [f"Since {(picture.last_accepted or served).name} was tested, {'; '.join(map(str, found))}."]
    same = f"Its views and files are as when {served.name} was tested, so look at the data and the model."
    return [same] if served.provenance.reads else []


def _show(console: Console, outcome: AgentOutcome, reveal: bool, *, every_case: bool) -> None:
    colour = {"passed": "green", "failed": "red"}.get(outcome.verdict, "yellow")
    console.print(Text.assemble((one_line(outcome.name), "bold"), ": ", (outcome.verdict, f"bold {colour}")))
    for finding in outcome.findings:
        _indented(console, finding, 2)
    if outcome.sides:
        figures = (Column(title, justify="right") for title in SIDE_COLUMNS[1:])
        table = Table(SIDE_COLUMNS[0], *figures, box=None, pad_edge=False)
        for side in outcome.sides:
            table.add_row(*(Text(one_line(cell)) for cell in side.cells))
        console.print("", Padding(table, (0, 0, 0, 2), expand=False), "", sep="")
    rows = [row for row in outcome.rows if row.notable or every_case]
    for row in rows[:_MAX_SHOWN]:
        _show_case(console, row, reveal)
    if len(rows) > _MAX_SHOWN:
        _indented(console, f"and {len(rows) - _MAX_SHOWN:,} more. --html and --json have every case.", 2)
    if rows:
        console.print(Text(f"\n  {MARKS_LEGEND}\n", "dim"))


def _show_case(console: Console, row: CaseRow, reveal: bool) -> None:
    trial = row.trial
    colour = "red" if row.stops else "green" if row.label in ("passed", "fixed") else "yellow"
    before = f"  deployed {marks(trial.deployed)}" if trial.deployed else ""
    name = f" {row.kind}: {one_line(trial.case.name)}  {marks(trial.attempts)}{before}"
    console.print(Text.assemble("  ", (row.label, colour), name))
    for note in trial.decisive_attempt.notes(reveal=reveal):
        _indented(console, note, 6)
    if reveal and trial.deployed and trial.deployed[-1].answer:
        _indented(console, f"deployed answer: {trial.deployed[-1].answer}", 6)


def _indented(console: Console, text: str, columns: int) -> None:
    console.print(Padding(Text(printable(text)), (0, 0, 0, columns), expand=False))
