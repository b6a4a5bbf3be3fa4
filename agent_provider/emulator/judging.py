"""AI_COMPLETE as a judge. No model runs, so the script rules on each check that the response's format names."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agent_provider.emulator.answers import Meaning, Ruling, all_found
from agent_provider.emulator.context import Context, invalid
from agent_provider.emulator.lexer import Refusal, Statement

Json = dict[str, Any]


def complete(context: Context, statement: Statement, bound: Sequence[str]) -> str | None:
    """A call that fails gives NULL, and so does one with a rubric that the script has no verdict for."""
    statement.expect("MODEL = >")
    model = statement.text()
    statement.expect(", PROMPT = >")
    if statement.accept("?"):
        if not bound:
            raise Refusal(2049, "42601", "SQL compilation error:\nBind variable ? not set.")
        prompt = bound[0]
    else:
        prompt = statement.text()
    statement.expect(", RESPONSE_FORMAT = >")
    response_format = _constant(statement)
    statement.expect(")")
    statement.end()
    if model == "auto" or model not in context.script.models:
        raise invalid(f'unknown model "{model}"')
    with suppress(LookupError, StopIteration, TypeError, ValueError):
        data = json.loads(next(line for line in prompt.split("\n") if line.startswith("{")))
        return json.dumps({name: _ruling(context, data, name) for name in response_format["schema"]["properties"]})
    return None


def _ruling(context: Context, data: Json, name: str) -> Json:
    check, answer, question = data["checks"][name], data["answer"], "\n".join(data["questions"])
    rule: Meaning | Ruling
    if name.startswith("result"):
        meanings = (
            each for each in context.script.meanings if all_found((each.question, question), (each.answer, answer))
        )
        rule = next((each for each in meanings if each.fires()), Meaning(reason="No model has read this answer."))
    else:
        verdicts = (each for each in context.script.verdicts if all_found((each.rubric, check), (each.answer, answer)))
        rule = next(each for each in verdicts if each.fires())
    if rule.error:
        raise invalid(rule.error)
    return {"reason": f"[emulator] {rule.reason}", "passed": rule.passed}


def _constant(statement: Statement) -> Any:
    """An SQL object or array, whose keys and texts are in single quotes."""
    if statement.accept("["):
        items = [_constant(statement)]
        while statement.expect(",", "]") == ",":
            items.append(_constant(statement))
        return items
    if statement.accept("{"):
        entries: Json = {}
        while not entries or statement.expect(",", "}") == ",":
            key = statement.text()
            statement.expect(":")
            entries[key] = _constant(statement)
        return entries
    return statement.expect("TRUE", "FALSE") == "TRUE" if statement.peek().kind == "word" else statement.text()
