"""How the commands show an agent's versions, and the difference between two specs."""

from typing import Any

import click

from agent_provider.cli.tables import coloured
from agent_provider.definition import fields
from agent_provider.definition.spec import Json
from agent_provider.definition.text import difference_lines
from agent_provider.errors import one_line
from agent_provider.planning.existing import Existing, Version, version_name
from agent_provider.planning.note import Origin, Progress, without_labels
from agent_provider.planning.properties import ALIAS

UNKNOWN = "unknown"


def _what(existing: Existing, version: Version) -> str:
    note, mark = version.note, existing.mark
    if note is None:
        if not existing.spec_id_of(version):
            return "made by hand"
        return "taken over" if mark and mark.adopted else "release"
    what = {
        Origin.RELEASE: "release",
        Origin.UNDO: "undo of a failed release",
        Origin.ROLLBACK: f"rollback to {version_name(note.restored)}",
        Origin.FOUND: "as found at the take-over",
        Origin.DRAFT: "kept draft",
    }[note.origin]
    return what if note.progress == Progress.FINISHED or note.origin == Origin.DRAFT else f"{what}, {note.progress}"


def version_facts(existing: Existing, version: Version) -> dict[str, Any]:
    """None for what a version made by hand, or by version 0.1.0, does not say."""
    note = version.note
    return {
        "version": version.name,
        "time": version.created_on,
        "what": _what(existing, version),
        "commit": (note and note.commit) or None,
        "dirty": bool(note and note.dirty),
        "by": (note and note.by) or None,
        "tests": (note and note.tests) or None,
        "aliases": [alias for alias, at in existing.properties[ALIAS.key].items() if at == version.name],
        "served": version is existing.default_version,
        "comment": without_labels(version.comment),
    }


def commit_text(facts: dict[str, Any]) -> str:
    return f"{facts['commit'][:8]}{' (dirty)' if facts['dirty'] else ''}" if facts["commit"] else UNKNOWN


def spec_difference(old: Json, new: Json) -> list[str]:
    return difference_lines(fields.labelled(old), fields.labelled(new))


def show_difference(lines: list[str], *, err: bool = False) -> None:
    for line in lines:
        colour = {"  -": "red", "  +": "green"}.get(line[:3])
        click.echo(f"  {coloured(one_line(line), colour)}", err=err)
