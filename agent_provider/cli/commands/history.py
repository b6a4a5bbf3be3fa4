"""`cortex-agents history`."""

from pathlib import Path
from typing import Any

import click

from agent_provider.cli import options
from agent_provider.cli.connecting import open_account
from agent_provider.cli.naming import VERSION, named_agent
from agent_provider.cli.output import say
from agent_provider.cli.tables import Cell, show_table
from agent_provider.cli.versions import UNKNOWN, commit_text, show_difference, spec_difference, version_facts
from agent_provider.definition.names import Name
from agent_provider.errors import AgentError
from agent_provider.planning.existing import Existing, version_name
from agent_provider.planning.history import rolled_back_versions
from agent_provider.release.surveying import read_agent
from agent_provider.snowflake import versions
from agent_provider.snowflake.account import Account


@click.command("history")
@options.one_stack
@click.argument("agent")
@click.option("--diff", "number", type=VERSION, help="Show what this version changed.")
@options.json_file
def command(stack: str, agent: str, number: int | None, json_file: Path | None) -> None:
    """List an agent's versions, newest first. Changes nothing."""
    named = named_agent(stack, agent)
    with open_account(named.config) as account:
        existing = read_agent(account, named.name)
        if existing is None:
            raise AgentError(f"{named.name} does not exist, or this role cannot see it. Check its name, and the stack")
        if number is None:
            _list(existing, json_file)
        else:
            _diff(account, named.name, existing, number, json_file)


def _list(existing: Existing, json_file: Path | None) -> None:
    rolled_back = rolled_back_versions(existing)
    facts: list[dict[str, Any]] = [
        version_facts(existing, each) | {"rolledBack": each.number in rolled_back}
        for each in reversed(existing.versions)
    ]
    options.write_json(json_file, {"versions": facts, "draft": bool(existing.draft)})
    if options.is_stdout(json_file):
        return
    rows: list[list[Cell]] = [
        [
            (f"{each['version']} (served)", "green") if each["served"] else each["version"],
            each["time"],
            each["what"] + (", rolled back" if each["rolledBack"] and each["what"] == "release" else ""),
            commit_text(each),
            each["by"] or UNKNOWN,
            each["tests"] or "",
            ", ".join(each["aliases"]),
            each["comment"][:60],
        ]
        for each in facts
    ]
    show_table(["Version", "Time", "What", "Commit", "By", "Tests", "Alias", "Comment"], rows)
    if existing.draft:
        say("the agent also has a draft that no version holds, and some callers may get that", "warning")


def _diff(account: Account, name: Name, existing: Existing, number: int, json_file: Path | None) -> None:
    if existing.version(number) is None:
        raise AgentError(f"{name} has no {version_name(number)}. Leave out --diff to list its versions")
    numbers = [each.number for each in existing.versions if each.number <= number][-2:]
    existing = versions.with_specs(account, name, existing, *map(version_name, numbers))
    specs = [existing.spec_of(each).data for each in existing.versions if each.number in numbers]
    old, new = [{}, *specs][-2:]
    if old is None or new is None:
        raise AgentError(
            "this account does not show a version's spec, and its file cannot be downloaded. "
            "Try from a network that reaches Snowflake's storage, as the agent's owner if it is secure"
        )
    lines = spec_difference(old, new)
    earlier = version_name(numbers[0]) if len(numbers) == 2 else None
    options.write_json(json_file, {"version": version_name(number), "since": earlier, "diff": lines})
    if not options.is_stdout(json_file):
        click.echo(f"{version_name(number)}, compared with {earlier or 'nothing'}:{'' if lines else ' the same spec'}")
        show_difference(lines)
