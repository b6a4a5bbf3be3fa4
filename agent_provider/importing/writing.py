"""A definition as the agent file that a person would have written, and its entry in the stack's `adopt`."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress

from pydantic import ValidationError

from agent_provider.definition import fields
from agent_provider.definition.agent import PRIVILEGES, Definition
from agent_provider.definition.names import Name, spell
from agent_provider.definition.properties import whole_values
from agent_provider.definition.spec import Json, compact, digest
from agent_provider.definition.text import to_yaml
from agent_provider.importing.variables import Variables
from agent_provider.loading import documents
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import InvalidInput, Place, Problems
from agent_provider.loading.spec_model import Spec
from agent_provider.loading.stack_config import StackConfig
from agent_provider.loading.stack_keys import NAMESPACE
from agent_provider.loading.substitution import escape

SCHEMA_LINK = "# yaml-language-server: $schema=../agent.schema.json\n"

_ADOPT = f"{NAMESPACE}adopt"
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def file_stem(name: Name, taken: Collection[str], kind: str = "agent") -> str:
    """Safe on any file system, and not among the lower-case stems that are `taken`."""
    plain = unicodedata.normalize("NFKD", name.name).encode("ascii", "ignore").decode().lower()
    stem = re.sub(r"[^a-z0-9_]+", "_", plain).strip("_")[:80] or kind
    if _RESERVED_ON_WINDOWS.fullmatch(stem):
        stem += f"_{kind}"
    while stem in taken:
        stem = f"{stem}_{digest(name)[:6]}"
    return stem


def agent_file(agent: Definition, stem: str, config: StackConfig) -> tuple[str, list[str]]:
    """The file, and what in it is still specific to this stack's environment."""
    name, variables = agent.name, Variables(config.variables)
    data: Json = {}
    if name.name != stem.upper() or spell(name.name) != name.name:
        data["name"] = escape(spell(name.name))
    if name.database != config.settings.database:
        data["database"] = variables.name(spell(name.database), "database")
    if name.schema != config.settings.schema_:
        data["schema"] = variables.name(spell(name.schema), "schema")
    data |= escape(whole_values(agent))
    data["spec"] = variables.spec(name, in_order(agent.spec))
    data |= {"grants": variables.grants(agent.grants, PRIVILEGES), "intelligence": agent.intelligence}
    # A key cannot hold a var, so a tag of the agent's own database is named without it, and follows the stack.
    data["tags"] = escape({spell(*tag[tag.database == name.database :]): value for tag, value in agent.tags.items()})
    data = {key: value for key, value in data.items() if value or key == "spec"}

    texts = {key: data.get(key) for key in ("comment", "profile")} | fields.labelled(data["spec"])
    in_text = [
        f"{mentioned} in the text of {field}"
        for field, value in texts.items()
        for mentioned in variables.mentioned_in(value)
    ]
    return SCHEMA_LINK + to_yaml(data), [*sorted(set(variables.literals)), *in_text]


def in_order(spec: Json) -> Json:
    """The same spec, with its keys in the order in which people write them."""
    with suppress(ValidationError):
        ordered = Spec.model_validate(spec).model_dump(exclude_unset=True)
        return ordered if digest(ordered) == digest(spec) else spec
    return spec


def adopt_lines(entries: Sequence[str], indent: str) -> str:
    return "".join(f"{indent}- {_on_one_line(entry)}\n" for entry in entries)


def _on_one_line(entry: str) -> str:
    return compact(entry) if "\n" in entry else to_yaml([entry], inline=True).strip()[1:-1]


def with_adoptions(text: str, entries: Sequence[str]) -> str | None:
    """The stack's file with these entries added and every other line as it was, or None if we cannot see how."""
    try:
        root = _parse(text)
        edited = _insert(text if text.endswith("\n") else f"{text}\n", root["config"], entries)
        expected = root.plain()
        expected["config"][_ADOPT] = [*entries, *(expected["config"].get(_ADOPT) or ())]
        return edited if _parse(edited).plain() == expected else None
    except InvalidInput:
        return None


def _parse(text: str) -> Node:
    return documents.parse(text, Place(""), Problems())


def _insert(text: str, config: Node, entries: Sequence[str]) -> str:
    lines = text.split("\n")
    adopt = config.entries.get(_ADOPT)
    if adopt is None:
        indent = " " * (config.place.column - 1)
        lines[config.heading.line] = (
            f"{indent}{_ADOPT}:\n{adopt_lines(entries, indent + '  ')}{lines[config.heading.line]}"
        )
        return "\n".join(lines)
    key, value = adopt.heading, adopt.place
    opening = lines[value.line - 1][value.column - 1 :]
    if adopt.items and opening.startswith("["):
        added = "".join(f"{_on_one_line(entry)}, " for entry in entries)
        lines[value.line - 1] = lines[value.line - 1][: value.column] + added + opening[1:]
    else:
        indent = " " * (value.column - 1 if adopt.items else key.column + 1)
        lines[key.line - 1] = re.sub(r':\s+(\[\s*\]|""|null|~)', ":", lines[key.line - 1], count=1)
        lines[key.line] = adopt_lines(entries, indent) + lines[key.line]
    return "\n".join(lines)
