"""How the commands show an agent's versions, and the difference between two specs."""

from typing import Any

import click

from agent_provider.cli.tables import Cell, coloured, show_table
from agent_provider.definition import fields
from agent_provider.definition.properties import ALIAS
from agent_provider.definition.spec import Json
from agent_provider.definition.text import difference_lines
from agent_provider.deployed.note import without_labels
from agent_provider.deployed.picture import Kind, Picture, Version, Withdrawal
from agent_provider.errors import one_line

UNKNOWN = "unknown"


def version_facts(picture: Picture, version: Version) -> dict[str, Any]:
    """None for what a version made by hand, or by version 0.1.0, does not say."""
    provenance = version.provenance
    return {
        "version": version.name,
        "time": version.created_on,
        "what": version.description,
        "commit": provenance.commit or None,
        "dirty": provenance.dirty,
        "by": provenance.by or None,
        "tests": provenance.tests or None,
        "aliases": _aliases(picture, version),
        "served": version is picture.default,
        "comment": without_labels(version.comment),
        "rolledBack": version.withdrawn == Withdrawal.ROLLED_BACK,
        "reverted": version.withdrawn == Withdrawal.REVERTED,
    }


def _aliases(picture: Picture, version: Version) -> list[str]:
    return [alias for alias, at in picture.properties[ALIAS.key].items() if at == version.name]


def commit_text(version: Version) -> str:
    commit, dirty = version.provenance[:2]
    return f"{commit[:8]}{' (dirty)' if dirty else ''}" if commit else UNKNOWN


def show_versions(picture: Picture, *, err: bool = False) -> None:
    rows: list[list[Cell]] = [
        [
            (f"{each.name} (served)", "green") if each is picture.default else each.name,
            each.created_on,
            each.description + (f", later {each.withdrawn}" if each.withdrawn and each.kind == Kind.RELEASED else ""),
            commit_text(each),
            each.provenance.by or UNKNOWN,
            each.provenance.tests,
            ", ".join(_aliases(picture, each)),
            without_labels(each.comment)[:60],
        ]
        for each in reversed(picture.versions)
    ]
    show_table(["Version", "Time", "What", "Commit", "By", "Tests", "Alias", "Comment"], rows, err=err)


def spec_difference(old: Json, new: Json) -> list[str]:
    return difference_lines(fields.labelled(old), fields.labelled(new))


def show_difference(lines: list[str], *, err: bool = False) -> None:
    for line in lines:
        colour = {"  -": "red", "  +": "green"}.get(line[:3])
        click.echo(f"  {coloured(one_line(line), colour)}", err=err)
