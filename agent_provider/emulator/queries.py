"""The queries that are neither DDL nor about the session."""

from agent_provider.emulator import runs
from agent_provider.emulator.context import Context, Rows
from agent_provider.emulator.lexer import Statement


def answer(context: Context, sql: str) -> Rows | None:
    """None for a statement that is not one of these."""
    statement = Statement(sql)
    if statement.accept("SELECT SNOWFLAKE . CORTEX . DATA_AGENT_RUN ("):
        return runs.run(context, statement)
    return None
