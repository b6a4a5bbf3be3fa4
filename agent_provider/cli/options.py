"""The options that commands share."""

import json
from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)

one_stack = click.option("--stack", "-s", required=True, metavar="NAME", help="The stack, such as dev.")
some_stacks = click.option(
    "--stack", "-s", "stacks", multiple=True, metavar="NAME", help="Only this stack. Repeatable."
)
json_file = click.option(
    "--json", "json_file", type=FILE, help="Also write the result here, as JSON. `-` prints only the JSON."
)


def is_stdout(file: Path | None) -> bool:
    return file == Path("-")


def write_report(file: Path, text: str) -> None:
    if is_stdout(file):
        click.echo(text, nl=False)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


def write_json(file: Path | None, report: object) -> None:
    if file:
        write_report(file, json.dumps(report, indent=2) + "\n")
