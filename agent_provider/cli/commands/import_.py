"""`cortex-agents import`."""

import sys
from pathlib import Path

import click

from agent_provider.cli import options
from agent_provider.cli.connecting import open_account, progress
from agent_provider.cli.output import count, say, show_problem
from agent_provider.cli.project import open_project
from agent_provider.definition.names import Name, parse_parts
from agent_provider.errors import AgentError, one_line
from agent_provider.importing import from_account
from agent_provider.importing.importer import FILE_SUFFIXES, add_to_project, read_file
from agent_provider.loading.problems import Problems
from agent_provider.snowflake.concurrency import each


@click.command("import")
@options.one_stack
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
def command(stack: str, sources: tuple[str, ...]) -> None:
    """Write agent files for agents that already exist.

    A SOURCE is DB.SCHEMA, DB.SCHEMA.AGENT, or a .sql, .yaml or .json file. The agents are added to the stack's
    `adopt`. Snowflake is only read, and no file is overwritten.
    """
    sys.exit(_run(stack, sources))


def _run(stack_name: str, sources: tuple[str, ...]) -> int:
    project = open_project()
    problems = Problems()
    config = project.config(stack_name, problems)
    problems.raise_errors()
    stack = project.load_with(config, problems)
    if not (config.settings.database and config.settings.schema_):
        problems.raise_errors()
    home = Name(config.settings.database or "", config.settings.schema_ or "", "")

    files = [source for source in sources if source.lower().endswith(FILE_SUFFIXES)]
    containers = [_name_parts(source) for source in sources if source not in files]
    found = [agent for file in files for agent in read_file(file, home)]
    if containers:
        with open_account(config) as account:
            listed = each(lambda parts: from_account.names_in(account, parts), containers)
            names = list(dict.fromkeys(name for names in listed for name in names))
            with progress("Reading agents", len(names)) as done:
                found += from_account.read_agents(account, names, done)
    if not found:
        raise AgentError(
            "the role sees no agent there. Check the schema's name, or grant the role MODIFY on its agents"
        )

    outcome = add_to_project(Path(), project, stack, found)
    for name, path in outcome.written.items():
        click.echo(one_line(f"{path}  {name}"))
    for note in outcome.notes:
        say(note, "warning")
    for source, reason in outcome.skipped:
        say(f"{source}: not imported: {reason}", "error")
    written = set(outcome.written.values())
    errors = [problem for problem in open_project().load(stack_name).problems.errors if problem.place.path in written]
    for problem in errors:
        show_problem(problem)
    advice = f" {'Correct the errors above, then run' if errors else 'Next:'} `pulumi up --stack {stack_name}`"
    say(f"Wrote {count(len(written), 'agent file')}.{advice if written else ''}")
    return 1 if outcome.skipped or errors else 0


def _name_parts(source: str) -> tuple[str, ...]:
    try:
        parts = parse_parts(source)
    except ValueError:
        parts = ()
    if len(parts) < 2:
        kinds = 'DB.SCHEMA, DB.SCHEMA.AGENT (quote a part as "My Agent"), or a .sql, .yaml or .json file'
        raise click.BadParameter(f"{source!r} is not {kinds}", param_hint="SOURCE")
    return parts
