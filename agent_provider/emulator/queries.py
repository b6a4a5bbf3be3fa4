"""The queries that are neither DDL nor about the session: agent runs, the judge, and scripted rows."""

import json
import re

from agent_provider.emulator import runs
from agent_provider.emulator.answers import all_found, as_text
from agent_provider.emulator.context import Context, Rows, invalid
from agent_provider.emulator.lexer import Statement


def answer(context: Context, sql: str) -> Rows | None:
    """None for a statement that is not one of these."""
    statement = Statement(sql)
    if statement.accept("SELECT SNOWFLAKE . CORTEX . DATA_AGENT_RUN ("):
        return runs.run(context, statement)
    if statement.accept("SELECT AI_COMPLETE ("):
        return [{"AI_COMPLETE": _complete(context, statement)}]
    if statement.accept("SELECT * FROM ("):
        return _scripted_rows(context, sql)
    return None


def _scripted_rows(context: Context, sql: str) -> Rows:
    rules = (rule for rule in context.script.queries if all_found((rule.query, sql), (rule.role, context.role)))
    rule = next((rule for rule in rules if rule.fires()), None)
    if rule is None:
        raise invalid("The emulator holds no tables. Give this query's rows under `queries` in its script.")
    if rule.error:
        raise invalid(rule.error)
    limit = re.search(r"\) LIMIT (\d+)$", sql)
    return [as_text(row) for row in rule.rows[: int(limit[1]) if limit else None]]


def _complete(context: Context, statement: Statement) -> str | None:
    """A call that fails gives NULL, and so does one that the script has no verdict for."""
    statement.expect("MODEL = >")
    model = statement.text()
    statement.expect(", PROMPT = >")
    prompt = statement.text()
    statement.expect(", RESPONSE_FORMAT = >")
    _skip_constant(statement)
    statement.expect(")")
    statement.end()
    if model == "auto" or model not in context.script.models:
        raise invalid(f'unknown model "{model}"')
    rubric, answered = (_field(prompt, name) for name in ("rubric", "answer"))
    rules = (rule for rule in context.script.verdicts if all_found((rule.rubric, rubric), (rule.answer, answered)))
    rule = next((rule for rule in rules if rule.fires()), None)
    if rule and rule.error:
        raise invalid(rule.error)
    return json.dumps({"reason": f"[emulator] {rule.reason}", "passed": rule.passed}) if rule else None


def _field(prompt: str, name: str) -> str:
    """The text of a JSON field in the prompt, or the whole prompt if it has no such field."""
    match = re.search(rf'(?<!\\)"{name}": ("(?:[^"\\]++|\\.)*+")', prompt)
    return str(json.loads(match[1])) if match else prompt


def _skip_constant(statement: Statement) -> None:
    """An SQL object or array, whose keys and texts are in single quotes."""
    for opening, closing in ("{}", "[]"):
        if statement.accept(opening):
            while True:
                if opening == "{":
                    statement.text()
                    statement.expect(":")
                _skip_constant(statement)
                if statement.expect(",", closing) == closing:
                    return
    if not (statement.accept("TRUE") or statement.accept("FALSE")):
        statement.text()
