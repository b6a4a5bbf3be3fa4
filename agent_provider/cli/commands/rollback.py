"""`cortex-agents rollback`."""

import sys
from pathlib import Path

import click

from agent_provider.cli import options
from agent_provider.cli.connecting import open_account
from agent_provider.cli.naming import VERSION, named_agent
from agent_provider.cli.output import say
from agent_provider.cli.versions import commit_text, show_difference, spec_difference, version_facts
from agent_provider.errors import AgentError
from agent_provider.release.rolling_back import Proposal, roll_back


@click.command("rollback")
@options.one_stack
@click.argument("agent")
@click.option("--to", type=VERSION, help="By default, the latest earlier version that has another spec.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@options.json_file
def command(stack: str, agent: str, to: int | None, yes: bool, json_file: Path | None) -> None:
    """Serve an earlier version's spec again, with no test and no Pulumi run."""
    named = named_agent(stack, agent)

    def confirm(proposal: Proposal) -> bool:
        existing, target = proposal.existing, proposal.target
        facts = version_facts(existing, target)
        if proposal.resumed:
            say(f"A rollback of {named.name} to {target.name} did not finish. This finishes that one, and no other.")
        say(f"{named.name} goes back to the spec of {target.name} ({facts['time']}, commit {commit_text(facts)}):")
        left = existing.live if existing.served.matches(proposal.spec) else existing.served
        if left.data is None:
            say("  What it serves now cannot be read.")
        else:
            show_difference(spec_difference(left.data, proposal.spec.data or {}), err=True)
        if proposal.keeps_draft:
            say("Its draft is kept as a version, and is not published.")
        if not yes and not _agrees():
            raise AgentError("nothing was changed. Answer y, or pass --yes")
        return not yes

    with open_account(named.config) as account:
        proposal, version = roll_back(account, named.name, named.stack_label, to, confirm)
    target = proposal.target.name
    options.write_json(json_file, {"agent": str(named.name), "restored": target, "version": version and version.name})
    if version is None:
        say(f"{named.name} already serves the spec of {target}. Nothing was changed.")
    else:
        say(f"{named.name} now serves {version.name}, which has the spec of {target}.")
        say("Next: revert its file, and run `pulumi up`. Until then, no `up` brings the other spec back.")


def _agrees() -> bool:
    try:
        return click.confirm("Roll back?", err=True)
    except click.Abort:
        sys.stderr.write("\n")
        return False
