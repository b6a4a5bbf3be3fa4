"""The queries that are neither DDL nor about the session: agent runs, the judge, and scripted rows."""

import re
from collections.abc import Sequence

from agent_provider.emulator import judging, runs
from agent_provider.emulator.answers import all_found
from agent_provider.emulator.context import Context, Rows, invalid
from agent_provider.emulator.lexer import Statement


def answer(context: Context, sql: str, bound: Sequence[str]) -> Rows | None:
    """None for a statement that is not one of these."""
    statement = Statement(sql)
    if statement.accept("SELECT SNOWFLAKE . CORTEX . DATA_AGENT_RUN ("):
        return runs.run(context, statement)
    if statement.accept("SELECT AI_COMPLETE ("):
        return [{"AI_COMPLETE": judging.complete(context, statement, bound)}]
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
    return rule.rows[: int(limit[1]) if limit else None]
