"""A semantic view's DDL or YAML as a *model*: the mapping that is read back. Only its base tables are judged."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from agent_provider.emulator.context import Context, not_found
from agent_provider.emulator.lexer import Refusal, Statement, spelled
from agent_provider.emulator.store import Name

Model = dict[str, Any]

TABLE_PARTS = ("database", "schema", "table")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_NAME = r'(?:"[^"]*")+|[\w$]+'
_MEMBER = re.compile(rf"(?:(PRIVATE|PUBLIC) )?(?:({_NAME})\.)?(.*)", re.DOTALL)


def _until(statement: Statement, *stops: str) -> str:
    """The text up to a stop or the end of a list's entry, outside brackets, spelled in one way."""
    pieces: list[str] = []
    closers: list[str] = []
    after_operand = False
    while closers or not any(map(statement.sees, (",", ")", *stops))):
        kind, text = statement.peek()
        if kind == "symbol" and text in _CLOSERS:
            closers.append(_CLOSERS[text])
        elif kind == "symbol" and text in ")]}'\"" and (not closers or closers.pop() != text):
            raise statement.unexpected()
        statement.take("word", "quoted", "string", "dollars", "symbol")
        if kind in ("string", "dollars"):
            text = "'" + text.replace("'", "''") + "'"
        is_operand = kind != "symbol" or text.isdecimal()
        pieces.append(" " * (is_operand and after_operand) + (spelled(text) if kind == "quoted" else text))
        after_operand = is_operand
    return "".join(pieces)


def _entries(statement: Statement, clause: str) -> Iterator[None]:
    """Pause at each entry of this clause's list, if the clause comes next."""
    if statement.accept(f"{clause} ("):
        yield
        while statement.expect(",", ")") == ",":
            yield


def _ending(statement: Statement, key: str) -> Model:
    """The rest of an entry: its comment, and under `key` all else."""
    entry = {key: _until(statement, "COMMENT =")}
    if statement.accept("COMMENT ="):
        entry |= {"description": statement.text(), "options": _until(statement)}
    return {name: text for name, text in entry.items() if text or name == "description"}


def _existing(context: Context, table: Name) -> Name:
    if not context.can_see(*table):
        raise not_found("Table", table)
    return table


def _table(context: Context, statement: Statement) -> Model:
    name = statement.name()
    aliased = len(name) == 1 and statement.accept("AS")
    if aliased and statement.accept("("):
        base = {"definition": _until(statement)}
        while statement.expect(",", ")") == ",":
            base["definition"] += "," + _until(statement)
    else:
        table = _existing(context, context.qualified(statement.name() if aliased else name))
        base = dict(zip(TABLE_PARTS, map(spelled, table), strict=True))
    return {"name": spelled(name[-1]), "base_table": base} | _ending(statement, "properties")


def from_ddl(context: Context, statement: Statement) -> Model:
    """Read the clauses from TABLES to WITH EXTENSION, which come in this order or not at all."""
    model: Model = {"tables": [_table(context, statement) for _ in _entries(statement, "TABLES")]}
    if not model["tables"]:
        raise statement.unexpected()
    tables = {table["name"]: table for table in model["tables"]}

    def add_named(clause: str, key: str, body: str) -> None:
        for _ in _entries(statement, clause):
            head = _until(statement, "AS")
            entry = {"name": head} | (_ending(statement, body) if statement.accept("AS") else {})
            holder = model
            if body == "expr" and (member := _MEMBER.fullmatch(head)) and member[2] in tables:
                holder = tables[member[2]]
                entry |= {"name": member[3]} | ({"access_modifier": member[1]} if member[1] else {})
            holder.setdefault(key, []).append(entry)

    add_named("RELATIONSHIPS", "relationships", "join")
    add_named("VARIABLES", "variables", "default")
    for clause in ("FACTS", "DIMENSIONS", "METRICS"):
        add_named(clause, clause.lower(), "expr")
    if statement.accept("COMMENT ="):
        model["description"] = statement.text()
    if statement.accept("MAX_STALENESS ="):
        model["max_staleness"] = statement.take("string", "symbol")
    if statement.accept("EXECUTE AS"):
        model["execute_as"] = statement.expect("OWNER", "CALLER", "RESTRICTED CALLER")
    for clause in ("AI_SQL_GENERATION", "AI_QUESTION_CATEGORIZATION"):
        if statement.accept(clause):
            model.setdefault("module_custom_instructions", {})[clause.lower().removeprefix("ai_")] = statement.text()
    add_named("AI_VERIFIED_QUERIES", "verified_queries", "query")
    if extensions := [_until(statement) for _ in _entries(statement, "WITH EXTENSION")]:
        model["extensions"] = extensions
    return model


def _identifier(text: str) -> str:
    statement = Statement(text)
    name = statement.take("word", "quoted")
    statement.end()
    return name


def base_tables(model: Model) -> list[Name]:
    bases = (table["base_table"] for table in model["tables"])
    return [tuple(_identifier(base[part]) for part in TABLE_PARTS) for base in bases if "definition" not in base]


def from_yaml(context: Context, text: str) -> tuple[str, Model]:
    """The view's name, and the rest."""
    try:
        model = dict(yaml.load(text, yaml.CBaseLoader).items())
        name, tables = _identifier(model.pop("name")), base_tables(model)
        if not model["tables"] or not all(table["name"] for table in model["tables"]):
            raise ValueError("it needs tables, each with a name")
        for key in sorted(model.keys() & {"database", "schema", "grants"}):
            raise ValueError(f"unknown field {key}")
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError, Refusal) as error:
        reason = f"missing field {error}" if isinstance(error, KeyError) else error
        raise Refusal(392400, "22023", f"Invalid semantic model YAML: {reason}") from None
    for table in tables:
        _existing(context, table)
    return name, model
