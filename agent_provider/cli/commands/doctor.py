"""`cortex-agents doctor`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from agent_provider.cli import options
from agent_provider.cli.connecting import connection_for
from agent_provider.cli.output import say
from agent_provider.cli.project import open_project
from agent_provider.cli.pulumi_config import find_pulumi
from agent_provider.definition.spec import mapping
from agent_provider.doctor import report
from agent_provider.doctor.examination import Examination
from agent_provider.doctor.findings import Health
from agent_provider.doctor.needs import needs_of
from agent_provider.doctor.scratch import Scratch
from agent_provider.doctor.tools import tool_checks
from agent_provider.snowflake.account import Account


@click.command("doctor")
@options.one_stack
@options.json_file
def command(stack: str, json_file: Path | None) -> None:
    """Check the account's set-up, and test what we assume about Snowflake on scratch agents."""
    project = open_project()
    loaded = project.load(stack)
    loaded.problems.raise_errors()
    settings = loaded.config.settings
    agents = [agent.definition for agent in loaded.agents.values()]
    needs = needs_of((settings.database or "", settings.schema_ or ""), agents, settings.judge_model)
    runtime = mapping(project.project_file and project.project_file.plain(), "runtime", "options")
    connection = connection_for(loaded.config)

    with Account(connection, say) as account:
        examination = Examination(Scratch(account, connection, needs), tool_checks(find_pulumi(), runtime))
        say(examination.announcement())
        if sys.stdin.isatty():
            click.confirm("Go on?", default=True, abort=True, err=True)
        _examine(examination)

    emulated = connection.is_emulator
    if not options.is_stdout(json_file):
        click.echo(report.as_text(examination, emulated=emulated))
    if advice := report.advice(examination):
        say(advice)
    options.write_json(json_file, report.as_json(examination, emulated=emulated))
    sys.exit(int(any(finding.health == Health.FAILED for _, finding in examination.findings)))


def _examine(examination: Examination) -> None:
    try:
        with _on_signals(signal.default_int_handler):
            examination.run()
    except BaseException:
        with _on_signals(signal.SIG_IGN):
            say("Stopping. The scratch agents are dropped first.")
            for drop in examination.clean_up().advice:
                say(f"a scratch agent may be left. Run: {drop}", "error")
        raise
    with _on_signals(signal.SIG_IGN):
        examination.clean_up()


@contextmanager
def _on_signals(handler: Any) -> Iterator[None]:
    """A CI job is cancelled with SIGTERM, and a person presses Ctrl-C more than once."""
    earlier = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)
