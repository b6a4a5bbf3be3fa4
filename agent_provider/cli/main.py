"""Arguments and exit codes. Each command imports what it needs when it runs, so that `check` starts fast."""

import sys
from pathlib import Path
from typing import Any

import click

from agent_provider.errors import AgentError, printable

_FILE = click.Path(dir_okay=False, path_type=Path)
_one_stack = click.option("--stack", "-s", required=True, metavar="NAME", help="The stack, such as dev.")
_some_stacks = click.option(
    "--stack", "-s", "stacks", multiple=True, metavar="NAME", help="Only this stack. Repeatable."
)


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (AgentError, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise
            from agent_provider.cli.output import show_error

            show_error(error)
            sys.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="pulumi-cortex-agents")
def main() -> None:
    """Check, review, test and import Snowflake Cortex Agents. Run it in the project's folder.

    \b
    Exit codes:
      0  done, perhaps with warnings
      1  an error in the files, a case that did not pass, or a failure to finish
      2  a mistake in the command line
    """


@main.command()
@_some_stacks
@click.option("--format", "style", type=click.Choice(["text", "json", "github"]), default="text", show_default=True)
def check(stacks: tuple[str, ...], style: str) -> None:
    """Validate every agent for every stack. Needs no login."""
    from agent_provider.cli.check import run

    sys.exit(run(stacks, style))


@main.command()
@click.option("--base", required=True, metavar="REF", help="The git ref to compare with, such as origin/main.")
@_some_stacks
def review(base: str, stacks: tuple[str, ...]) -> None:
    """Print what a change does to each stack, as Markdown. Needs no login."""
    from agent_provider.cli.project import open_project
    from agent_provider.loading.project import Project
    from agent_provider.review.comparison import compare
    from agent_provider.review.git import Commit
    from agent_provider.review.render import render

    head = open_project()
    with Commit(Path(), base) as commit:
        click.echo(render(compare(Project(commit), head, stacks), base), nl=False)


@main.command()
@_one_stack
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
def sql(stack: str, agents: tuple[str, ...]) -> None:
    """Print the CREATE OR REPLACE statements. Needs no login."""
    from agent_provider.cli.project import valid_stack
    from agent_provider.snowflake.sql import worksheet

    statements = [worksheet(agent.definition) for agent in valid_stack(stack).select(agents)]
    caution = "-- Replacing an agent loses its versions and history, and the mark by which a stack knows it."
    script = "\n\n".join([caution, *statements])
    # SQL cannot escape a character in a name, so a file gets it exactly and a terminal gets it made harmless.
    click.echo(printable(script) if sys.stdout.isatty() else script, color=True)


@main.command()
@_one_stack
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option("--candidate", is_flag=True, help="Try the files as they are, on temporary agents.")
@click.option("--json", "json_file", type=_FILE, help="Also write the results here, as JSON.")
@click.option("--junit", "junit_file", type=_FILE, help="Also write the results here, as JUnit XML.")
def smoke(
    stack: str, agents: tuple[str, ...], candidate: bool, json_file: Path | None, junit_file: Path | None
) -> None:
    """Ask the deployed agents their cases. Changes nothing."""
    from agent_provider.cli.smoke import run

    sys.exit(run(stack, agents, candidate, json_file, junit_file))


@main.command("import")
@_one_stack
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
def import_(stack: str, sources: tuple[str, ...]) -> None:
    """Write agent files for agents that already exist.

    A SOURCE is DB.SCHEMA, DB.SCHEMA.AGENT, or a .sql, .yaml or .json file. The agents are added to the stack's
    `adopt`. Snowflake is only read, and no file is overwritten.
    """
    from agent_provider.cli.importing import run

    sys.exit(run(stack, sources))


@main.command()
def init() -> None:
    """Write an example project into this folder. Overwrites nothing."""
    from agent_provider.cli.init import run

    run(Path())


@main.command()
def schema() -> None:
    """Print the JSON Schema of an agent file."""
    import json

    from agent_provider.loading.agent_model import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


@main.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="A free one by default.")
@click.option("--file", type=_FILE, help="Keep the agents here. In memory by default.")
@click.option("--script", type=_FILE, help="Replies, objects and faults, as YAML.")
def emulator(port: int, file: Path | None, script: Path | None) -> None:
    """Serve the emulator on loopback until interrupted."""
    import threading

    from agent_provider.emulator import Emulator, Script, SetupError

    try:
        with Emulator(Script.load(script) if script else None, file=file, port=port) as running:
            for name, value in (running.connection | {"password": "emulator"}).items():
                click.echo(f"export SNOWFLAKE_{name.upper()}={value}")
            threading.Event().wait()
    except SetupError as error:
        raise AgentError(str(error)) from None
