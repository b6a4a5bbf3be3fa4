"""`cortex-agents pull`."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from agent_provider.cli import options
from agent_provider.cli.connecting import open_account
from agent_provider.cli.naming import one_agent, stack_label
from agent_provider.cli.output import say, show_problem
from agent_provider.cli.project import open_project, valid_stack
from agent_provider.cli.versions import show_difference
from agent_provider.definition.agent import Definition
from agent_provider.errors import AgentError
from agent_provider.planning.edits import holds_an_edit
from agent_provider.planning.existing import Existing, Version
from agent_provider.planning.note import Progress
from agent_provider.planning.properties import WHOLE, edited_keys, with_edited_properties
from agent_provider.pulling.git import has_uncommitted_changes
from agent_provider.pulling.puller import pull
from agent_provider.release.rolling_back import require_this_stacks
from agent_provider.release.surveying import read_agent
from agent_provider.snowflake import versions
from agent_provider.snowflake.account import Account


@click.command("pull")
@options.one_stack
@click.argument("agent")
@options.json_file
def command(stack: str, agent: str, json_file: Path | None) -> None:
    """Write what was edited in Snowflake into the agent's file."""
    project = open_project()
    loaded = valid_stack(project, stack)
    chosen = one_agent(loaded, agent)
    file = Path(chosen.node.place.path)
    with open_account(loaded.config) as account:
        before, edited = _read(account, chosen.definition, stack_label(project, stack))
    pulled = pull(project, loaded, chosen, before, edited)

    if pulled.changed:
        if has_uncommitted_changes(file):
            raise AgentError(f"{file} has changes that are not committed. Nothing was written. Commit or stash them")
        file.write_bytes(pulled.text.encode())
        say(f"Wrote {', '.join(pulled.changed)} into {file}. Next: review it, commit it and run `pulumi up`.")
    elif not pulled.declined:
        say(f"{file} already holds every edit that can be seen.")
    for each in pulled.declined:
        say(f"{each.place}: {each.field} was not written, because {each.reason}. Make this edit there:", "warning")
        show_difference([f"  {line}" for line in each.diff], err=True)
    for problem in pulled.errors:
        show_problem(problem)
    declined = [
        {"field": each.field, "place": str(each.place), "reason": each.reason, "diff": each.diff}
        for each in pulled.declined
    ]
    options.write_json(json_file, {"file": str(file), "written": pulled.changed, "notWritten": declined})
    sys.exit(1 if pulled.declined or pulled.errors else 0)


def _was_released(version: Version, existing: Existing) -> bool:
    undone = version.note is not None and version.note.progress == Progress.UNDONE
    return not (undone or holds_an_edit(version, existing))


def _read(account: Account, agent: Definition, label: str) -> tuple[Definition, Definition]:
    """The agent before and after the edit. Both specs come from the account, so that its spelling is no edit."""
    existing = require_this_stacks(agent.name, read_agent(account, agent.name, {each.source for each in WHOLE}), label)
    edited = with_edited_properties(agent, existing)
    if edited != agent and not (existing.mark and existing.mark.values):
        keys = ", ".join(edited_keys(agent, existing))
        say(
            f"{keys} differs and was left alone: the agent's mark does not say if that is an edit. Copy it if so",
            "warning",
        )
        edited = agent
    ours = next((each for each in reversed(existing.versions) if _was_released(each, existing)), None)
    untouched = existing.default_version is ours and not existing.draft and not holds_an_edit(existing.last, existing)
    latest = existing.draft or (existing.live if existing.serves_last and existing.live else existing.served)
    if untouched:
        return agent, edited
    if latest.data is None:
        raise AgentError(
            f"the spec of {agent.name} cannot be read: it is secure, or its version's file cannot be downloaded. "
            "Connect as its owner, from a network that reaches Snowflake's storage"
        )
    released = None
    if ours and (ours.note or not (existing.mark and existing.mark.adopted)):
        existing = versions.with_specs(account, agent.name, existing, ours.name)
        released = existing.spec_of(existing.version(ours.number) or ours).data
    return agent if released is None else replace(agent, spec=released), replace(edited, spec=latest.data)
