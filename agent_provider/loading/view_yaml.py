"""A view's `.yaml` file. Its text is edited and never dumped again, so that Snowflake reads each value as typed."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import yaml
from pydantic import Field

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name, parse_identifier, parse_parts, spell
from agent_provider.definition.view import View, yaml_entries
from agent_provider.errors import printable
from agent_provider.loading import documents
from agent_provider.loading.loaded_view import LoadedView
from agent_provider.loading.model_types import Identifier, Roles, Strict
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import InvalidInput, Place, Problems, nearest, refuse
from agent_provider.loading.sql_words import NO_TEMPLATES, TEMPLATE, SqlFile
from agent_provider.loading.substitution import PLACEHOLDER, Substituter
from agent_provider.loading.validation import validate
from agent_provider.loading.view_sql import databases_named

_OUR_KEYS = ("database", "schema", "grants")
# Where a piece of text starts and ends, and what takes its place.
Edit = tuple[int, int, str]


class _Grants(Strict):
    select: Roles = []
    references: Roles = []


class _Head(Strict):
    name: Identifier
    database: Identifier | None = None
    schema_name: Identifier | None = Field(None, alias="schema")
    grants: _Grants | None = None


def read_yaml(path: str, text: str, substituter: Substituter, home: Name, problems: Problems) -> LoadedView:
    """`problems` are this file's alone, and the substituter reports there."""
    node = substituter.apply(documents.parse(text, Place(path), problems))
    for key, value in node.entries.items():
        if key not in _OUR_KEYS and (meant := nearest(key, _OUR_KEYS)):
            problems.error(
                value.heading, f"Snowflake would get the key {key!r}, and refuse it. Did you mean {meant!r}?"
            )
    problems.raise_errors()
    if not (node["name"].text and node["tables"].items):
        advice = "Write Snowflake's YAML for one semantic view, or move the file out of this folder"
        raise refuse(node.place, f"a view needs a `name` and a list of `tables`. {advice}")
    tables = [table["base_table"] for table in node["tables"].items]
    for value in (each[key] for each in (node, *tables) for key in ("name", "database", "schema", "table")):
        if TEMPLATE.search(value.text):
            raise refuse(value.place, NO_TEMPLATES)
    head = validate(_Head, node.holding({key: node[key] for key in ("name", *_OUR_KEYS)}), problems, name="_")
    problems.raise_errors()
    name = Name(head.database or home.database, head.schema_name or home.schema, head.name)
    grants = {
        Grant(privilege.upper(), parse_parts(role.text)): role.place
        for privilege, roles in node["grants"].entries.items()
        for role in roles.items or [roles]
        if role.text
    }
    view = View(name, "yaml", _source(path, documents.as_yaml(text), name, substituter), frozenset(grants))
    return LoadedView(view, node["name"].heading, grants, dict(_databases(node["tables"].items)))


def _databases(tables: list[Node]) -> Iterator[tuple[str, Place]]:
    """Snowflake judges whatever cannot be read here."""
    for table in tables:
        services = (each["cortex_search_service"] for each in table["dimensions"].items)
        for database in (each["database"] for each in (table["base_table"], *services)):
            with suppress(ValueError):
                yield parse_identifier(database.text), database.place
        query = table["base_table"]["definition"]
        with suppress(InvalidInput):
            file = SqlFile("", f"TABLES (t AS ({query.text}\n))")
            yield from ((name, query.place) for name, _ in databases_named(file, next(file.statements()).words))


def edited(text: str, edits: Iterable[Edit]) -> str:
    """An edit inside another is left out."""
    pieces, done = [], 0
    for start, end, new in sorted(set(edits), key=lambda edit: (edit[0], edit[1] > edit[0], -edit[1])):
        if start >= done:
            pieces += [text[done:start], new]
            done = end
    return "".join([*pieces, text[done:]])


def _source(path: str, text: str, name: Name, substituter: Substituter) -> str:
    try:
        source = edited(text, _edits(text, name, substituter)).strip("\n") + "\n"
        if [value.value for key, value in yaml_entries(source) if key.value == "name"] == [spell(name.name)]:
            return source
    except yaml.YAMLError:
        pass
    advice = "Write them as plain keys, with no anchor, merge or escape"
    raise refuse(Place(path), f"`name`, `database`, `schema` and `grants` cannot be told from the rest. {advice}")


def _edits(text: str, name: Name, substituter: Substituter) -> Iterator[Edit]:
    entries, named_at = yaml_entries(text), -1
    for (key, value), (following, _) in zip(entries, [*entries[1:], (None, None)], strict=True):
        if key.value in _OUR_KEYS:
            yield key.start_mark.index, following.start_mark.index if following else value.end_mark.index, ""
        elif key.value == "name":
            # In capitals it means the same, whether or not Snowflake folds this name as it does others.
            yield _replacing(text, value, _quoted(spell(name.name)))
            named_at = value.start_mark.index
    for event in yaml.parse(text, yaml.CBaseLoader) if "${" in text else ():
        if isinstance(event, yaml.ScalarEvent) and PLACEHOLDER.search(event.value) and _start(event) != named_at:
            filled = substituter.apply(Node(event.value, Place("", 0)))  # A mistake has been reported with its place.
            anchor = f"&{event.anchor} " if event.anchor else ""
            is_typed = not (event.style or isinstance(filled.value, str))
            yield _replacing(text, event, anchor + (filled.text if is_typed else _quoted(filled.text)))


def _replacing(text: str, old: Any, new: str) -> Edit:
    """Block text takes in the line breaks after it, and those must stay."""
    start = _start(old)
    return start, start + len(text[start : old.end_mark.index].rstrip()), new


def _start(written: Any) -> int:
    return int(written.start_mark.index)


def _quoted(text: str) -> str:
    return printable(json.dumps(text, ensure_ascii=False))
