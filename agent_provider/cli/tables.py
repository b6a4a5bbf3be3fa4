"""Plain columns of text, in which nothing that a user wrote can act as markup."""

import os
from collections.abc import Sequence

import click

from agent_provider.errors import one_line

# Text, or text and its colour.
Cell = str | tuple[str, str]


def coloured(text: str, colour: str | None) -> str:
    return click.style(text, fg=colour) if colour and not os.environ.get("NO_COLOR") else text


def show_table(titles: Sequence[str], rows: Sequence[Sequence[Cell]], *, err: bool = False) -> None:
    """A column with nothing in it is left out."""
    cells = [
        [(one_line(c), None) if isinstance(c, str) else (one_line(c[0]), c[1]) for c in row] for row in (titles, *rows)
    ]
    used = [column for column in range(len(titles)) if any(row[column][0] for row in cells[1:])]
    widths = {column: max(len(row[column][0]) for row in cells) for column in used}
    for row in cells:
        line = (coloured(*row[column]) + " " * (width - len(row[column][0])) for column, width in widths.items())
        click.echo("  ".join(line).rstrip(), err=err)
