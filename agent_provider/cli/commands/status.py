"""`cortex-agents status`."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from agent_provider.cli import options
from agent_provider.cli.connecting import open_account
from agent_provider.cli.naming import project_name, stack_label
from agent_provider.cli.output import count, say
from agent_provider.cli.project import open_project, valid_stack
from agent_provider.cli.tables import Cell, show_table
from agent_provider.cli.versions import UNKNOWN, commit_text, version_facts
from agent_provider.definition.names import Name, spell
from agent_provider.definition.urns import unprotect_line, urn_of
from agent_provider.deployed.mark import Mark
from agent_provider.errors import one_line
from agent_provider.snowflake.properties import grant_statement
from agent_provider.snowflake.views import view_grant_statement
from agent_provider.status.assessment import State, Status
from agent_provider.status.surveying import Surveyed, survey
from agent_provider.views.assessment import ViewState, ViewStatus

_COLOURS = {State.IN_SYNC: "green", State.HELD: "blue", State.DIFFERENT: "yellow", ViewState.UNKNOWN: "yellow"}
_ABANDONED = (
    "this stack's take-over of {} stopped half way, and no file describes it now. Users may have part of that "
    "release, and no `pulumi up` changes or drops it. Bring back its file and its `adopt` entry, with the spec that "
    "users should get, and run `pulumi up`. `cortex-agents history` shows what it held"
)


@click.command("status")
@options.one_stack
@click.option("--check", is_flag=True, help="Exit with 1 unless every agent and view is in sync or held.")
@options.json_file
def command(stack: str, check: bool, json_file: Path | None) -> None:
    """Show what is live, and how it differs from the files. Changes nothing."""
    project = open_project()
    loaded = valid_stack(project, stack)
    label = stack_label(project, stack)
    with open_account(loaded.config) as account:
        found = survey(account, loaded, label)

    agents = {str(agent.name): _facts(agent) for agent in found.agents}
    views = {str(name): _view_facts(name, each) for name, each in found.views.items()}
    warnings = [
        f"{agent.name} calls {callee}, which does not exist or cannot be seen"
        for agent in found.agents
        for callee in agent.missing_callees
    ]
    urns = {name: urn_of(project_name(project), stack, name) for name in found.undescribed}
    abandoned = found.abandoned(label)
    others = ((name, mark) for name, mark in found.undescribed.items() if name not in abandoned)
    warnings += [_undescribed(name, mark, label, urns[name]) for name, mark in others]
    errors = [_ABANDONED.format(name) for name in abandoned]
    undescribed = list(map(str, found.undescribed))
    options.write_json(
        json_file,
        {"agents": agents, "undescribed": undescribed, "warnings": warnings, "errors": errors, "views": views},
    )
    if not options.is_stdout(json_file):
        _show(found.agents, agents)
        _show_views(views)
    for warning in warnings:
        say(warning, "warning")
    for error in errors:
        say(error, "error")
    statuses: list[Status | ViewStatus] = [*(agent.status for agent in found.agents), *found.views.values()]
    say(_tally("agent", State, [agent.status.state for agent in found.agents]))
    if found.views:
        say(_tally("view", ViewState, [each.state for each in found.views.values()]))
    sys.exit(1 if check and (errors or not all(each.is_fine for each in statuses)) else 0)


def _tally(noun: str, order: Iterable[str], states: Sequence[str]) -> str:
    return f"{count(len(states), noun)}: " + ", ".join(
        f"{states.count(each)} {each}" for each in order if each in states
    )


def _view_facts(name: Name, status: ViewStatus) -> dict[str, Any]:
    revoke = [f"{view_grant_statement(name, grant, granted=False)};" for grant in status.forbidden]
    return {"state": status.state.value, "details": status.details, "revoke": revoke}


def _facts(agent: Surveyed) -> dict[str, Any]:
    picture, status = agent.picture, agent.status
    mark = picture.mark if picture else None
    return {
        "state": status.state.value,
        "stack": mark and (mark.stack_name or UNKNOWN),
        "served": picture and version_facts(picture, picture.default),
        "fields": status.fields,
        "details": status.details,
        "reads": [
            {"objects": list(map(str, each.objects)), "state": "changed" if each.changed else UNKNOWN}
            for each in agent.doubts
        ],
        "revoke": [f"{grant_statement(agent.name, grant, granted=False)};" for grant in status.forbidden],
    }


def _undescribed(name: Name, mark: Mark | None, label: str, urn: str) -> str:
    if mark is None or mark.stack_name not in ("", label):
        return f"no file describes {name}" + (f", which belongs to the stack {mark.stack_name}" if mark else "")
    whose = "this stack deployed" if mark.stack_name else "a stack of unknown name deployed, perhaps this one"
    return (
        f"no file describes {name}, which {whose}. The next `pulumi up` drops it. "
        f"If it is protected, this must come first:\n  {unprotect_line(urn)}"
    )


def _show(agents: list[Surveyed], facts: dict[str, dict[str, Any]]) -> None:
    one_schema = len({agent.name[:2] for agent in agents}) == 1
    rows: list[list[Cell]] = []
    details = {}
    for agent in agents:
        name, each = spell(agent.name.name) if one_schema else str(agent.name), facts[str(agent.name)]
        served = each["served"]
        origin = (
            [served["version"], commit_text(agent.picture.default), served["by"] or UNKNOWN, served["time"]]
            if agent.picture
            else [""] * 4
        )
        rows.append([name, _state(each), *origin])
        lines = [
            *each["details"],
            *([f"it differs from its file in {', '.join(each['fields'])}"] if each["fields"] else []),
        ]
        lines += [f"since {served['version']} was tested, {doubt}" for doubt in agent.doubts]
        details[name] = [*lines, *_revocations(each)]
    _show_table(["Agent", "State", "Serves", "Commit", "By", "Since"], rows, details)


def _show_views(facts: dict[str, dict[str, Any]]) -> None:
    if facts:
        rows: list[list[Cell]] = [[name, _state(each)] for name, each in facts.items()]
        _show_table(
            ["View", "State"], rows, {name: each["details"] + _revocations(each) for name, each in facts.items()}
        )


def _state(facts: dict[str, Any]) -> Cell:
    return facts["state"], _COLOURS.get(facts["state"], "red")


def _revocations(facts: dict[str, Any]) -> list[str]:
    return [f"policy forbids a grant that it has. To revoke it: {statement}" for statement in facts["revoke"]]


def _show_table(titles: list[str], rows: list[list[Cell]], details: dict[str, list[str]]) -> None:
    show_table(titles, rows)
    for name, lines in details.items():
        if lines:
            click.echo("\n".join([f"\n{one_line(name)}", *(f"  {one_line(line)}" for line in lines)]))
    click.echo()
