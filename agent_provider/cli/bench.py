"""What `smoke`, `eval` and `ask` share: their options, their choice of cases, and the line that shows progress."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from agent_provider.cli import options
from agent_provider.cli.connecting import open_account
from agent_provider.cli.output import say
from agent_provider.definition.agent import Definition
from agent_provider.definition.cases import Case
from agent_provider.definition.names import parse_identifier, spell
from agent_provider.errors import AgentError, one_line
from agent_provider.evaluation.tester import Tester
from agent_provider.loading.agents import LoadedAgent
from agent_provider.loading.problems import suggest
from agent_provider.loading.stack import Stack
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.copies import Copies
from agent_provider.views.scratch import COMMAND, ScratchViews


def _role(_context: click.Context, _parameter: click.Parameter, text: str | None) -> str | None:
    try:
        return None if text is None else parse_identifier(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


role_option = click.option("--role", metavar="ROLE", callback=_role, help="Ask as this role, whatever the files say.")
case_option = click.option(
    "--case", "texts", multiple=True, metavar="TEXT", help="Only cases whose name or question holds this. Repeatable."
)
reveal_option = click.option("--reveal", is_flag=True, help="Show answers, SQL, tool errors and the judge's reasons.")
junit_option = click.option(
    "--junit", "junit_file", type=options.FILE, help="Also write the result here, as JUnit XML."
)


def choose_cases(
    agents: Sequence[LoadedAgent], role: str | None, texts: Sequence[str], *, evals: bool
) -> list[LoadedAgent]:
    """With `texts`, an agent none of whose cases match is left out."""

    def chosen(cases: Sequence[Case]) -> tuple[Case, ...]:
        return tuple(replace(case, role=role or case.role) for case in cases if not texts or _matches(case, texts))

    def narrowed(agent: LoadedAgent) -> LoadedAgent:
        old = agent.definition
        golden_set = replace(old.evals, cases=chosen(old.evals.cases) if evals else ())
        return replace(agent, definition=replace(old, cases=chosen(old.cases), evals=golden_set))

    kept = [agent for agent in map(narrowed, agents) if not texts or _all_cases(agent.definition)]
    if texts and not kept:
        names = (case.name for agent in agents for case in _all_cases(agent.definition, evals))
        raise AgentError(
            f"no case has {texts[0]!r} in its name or question. {suggest(texts[0], names, 'Try less of it')}"
        )
    return kept


def _all_cases(agent: Definition, evals: bool = True) -> tuple[Case, ...]:
    return agent.cases + (agent.evals.cases if evals else ())


def _matches(case: Case, texts: Sequence[str]) -> bool:
    written = [case.name, *(turn.ask for turn in case.turns)]
    return any(text.casefold() in each.casefold() for text in texts for each in written)


def prepare_reports(*files: Path | None) -> bool:
    """Better to fail here than after the runs are paid for. Returns whether a report takes standard output."""
    printed = sum(map(options.is_stdout, files))
    if printed > 1:
        raise click.UsageError("only one report can go to standard output. Give the others a file")
    for file in filter(None, files):
        file.parent.mkdir(parents=True, exist_ok=True)
    return bool(printed)


def wide_console() -> Console:
    """A log has no width to fit."""
    console = Console(highlight=False, markup=False, emoji=False)
    return console if console.is_terminal else Console(width=200, highlight=False, markup=False, emoji=False)


@dataclass
class Bench:
    """The account on which a command tests its agents."""

    account: Account
    copies: Copies
    scratch: ScratchViews
    stack: str
    show: Callable[[str], None]
    interrupted: threading.Event = field(default_factory=threading.Event)

    def before_run(self) -> None:
        if self.interrupted.is_set():
            raise click.Abort

    def tester(self, agent: LoadedAgent) -> Tester:
        name = spell(agent.definition.name.name)
        return Tester(
            self.account,
            self.copies,
            agent.options,
            self.stack,
            self.before_run,
            lambda text: self.show(f"{name}: {text}"),
        )


@contextmanager
def open_bench(stack: Stack, doing: str) -> Iterator[Bench]:
    """Shows a clock on a terminal, and one line in a log. After Ctrl-C no further run is started."""
    console = Console(stderr=True)
    if not console.is_terminal:
        say(doing)
    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with (
        open_account(stack.config) as account,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as line,
        Copies(account) as copies,
        ScratchViews(account, COMMAND, partial(say, severity="warning")) as scratch,
    ):
        task = line.add_task(one_line(doing))
        bench = Bench(
            account, copies, scratch, stack.config.name, lambda text: line.update(task, description=one_line(text))
        )

        def interrupt(*_: object) -> None:
            bench.interrupted.set()
            bench.show("Stopping when the runs under way have ended")
            raise KeyboardInterrupt

        # A CI job is cancelled with SIGTERM, and scratch copies of views outlive their session.
        before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield bench
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
