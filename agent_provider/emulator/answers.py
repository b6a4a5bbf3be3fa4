"""The part of a script that says what agents answer."""

from re import Pattern
from typing import Any

from agent_provider.emulator.rules import Rule, Strict


class Reply(Rule):
    """What an agent answers when `agent`, `question` and `spec` are all found in the run."""

    agent: Pattern[str] | None = None
    question: Pattern[str] | None = None
    spec: Pattern[str] | None = None
    text: str = ""
    tools: list[str] = []
    tool_errors: dict[str, str] = {}
    sql: str = "SELECT 1"
    error: str | None = None
    raw: dict[str, Any] | None = None


class Answers(Strict):
    replies: list[Reply] = []
