"""`cortex-agents sql`."""

import sys

import click

from agent_provider.cli import options
from agent_provider.cli.project import open_project, valid_stack
from agent_provider.errors import printable
from agent_provider.snowflake.sql import worksheet


@click.command("sql")
@options.one_stack
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
def command(stack: str, agents: tuple[str, ...]) -> None:
    """Print the CREATE OR REPLACE statements. Needs no login."""
    statements = [worksheet(agent.definition) for agent in valid_stack(open_project(), stack).select(agents)]
    caution = "-- Replacing an agent loses its versions and history, and the mark by which a stack knows it."
    script = "\n\n".join([caution, *statements])
    # SQL cannot escape a character in a name, so a file gets it exactly and a terminal gets it made harmless.
    click.echo(printable(script) if sys.stdout.isatty() else script, color=True)
