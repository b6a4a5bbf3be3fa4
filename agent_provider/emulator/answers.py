"""The part of a script that says what agents answer, what queries return and how the judge rules."""

from datetime import date, datetime
from re import Pattern
from typing import Any

from agent_provider.emulator.rules import Rule, ScriptPart

Cell = bool | int | float | str | datetime | date | None


class Reply(Rule):
    """What an agent answers when `agent`, `question`, `spec` and `view` are all found in the run."""

    agent: Pattern[str] | None = None
    question: Pattern[str] | None = None
    spec: Pattern[str] | None = None
    # Searched in the definitions of the semantic views that the spec names.
    view: Pattern[str] | None = None
    text: str = ""
    # One mapping of columns to values for each row.
    table: list[dict[str, Cell]] = []
    chart: list[dict[str, Cell]] = []
    tools: list[str] = []
    tool_errors: dict[str, str] = {}
    sql: str = "SELECT 1"
    # An Analyst tool answers from a verified query, which has no step that opens the tool.
    verified: bool = False
    error: str | None = None
    raw: dict[str, Any] | None = None


class QueryRows(Rule):
    """What a SELECT returns when `query` is found in it, and `role` in the session's role."""

    query: Pattern[str]
    role: Pattern[str] | None = None
    rows: list[dict[str, Cell]] = []
    error: str | None = None


class _Judged(Rule):
    answer: Pattern[str] | None = None
    passed: bool = True
    reason: str = "The script says so."
    error: str | None = None


class Ruling(_Judged):
    """What the judge says of a rubric, when `rubric` and `answer` are found in those parts of its prompt."""

    rubric: Pattern[str] | None = None


class Meaning(_Judged):
    """Whether an answer agrees with a reference query's rows, when `question` and `answer` are found in the prompt."""

    question: Pattern[str] | None = None


class Answers(ScriptPart):
    replies: list[Reply] = []
    queries: list[QueryRows] = []
    verdicts: list[Ruling] = []
    meanings: list[Meaning] = []


def all_found(*pairs: tuple[Pattern[str] | None, str]) -> bool:
    return all(pattern is None or pattern.search(text) for pattern, text in pairs)


def as_text(row: dict[str, Cell]) -> dict[str, str | None]:
    return {column: None if cell is None else str(cell) for column, cell in row.items()}
