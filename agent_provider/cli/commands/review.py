"""`cortex-agents review`."""

import gc
from pathlib import Path

import click

from agent_provider.cli import options
from agent_provider.cli.project import open_project
from agent_provider.review.comparison import compare
from agent_provider.review.git import BaseProject, CommitFiles, Repository
from agent_provider.review.render import render
from agent_provider.review.reverts import History


@click.command("review")
@click.option("--base", required=True, metavar="REF", help="The git ref to compare with, such as origin/main.")
@options.some_stacks
def command(base: str, stacks: tuple[str, ...]) -> None:
    """Print what a change does to each stack, as Markdown. Needs no login."""
    # A fleet, loaded twice for each stack, is millions of objects with no cycles. Collecting took a tenth of the time.
    gc.disable()
    try:
        click.echo(_comment(base, stacks), nl=False)
    finally:
        gc.enable()


def _comment(base: str, stacks: tuple[str, ...]) -> str:
    head = open_project()
    with Repository(Path(), base) as repository:
        files = CommitFiles(repository, repository.base)
        comparison = compare(BaseProject(files, head), head, stacks, History(repository))
    comparison.out_of_reach = files.out_of_reach
    return render(comparison, base)
