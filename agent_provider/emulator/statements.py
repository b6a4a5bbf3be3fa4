"""The statements that the emulator knows. Anything else is a syntax error."""

from collections.abc import Callable
from functools import partial

from agent_provider.emulator import files, queries, reads, tags, writes
from agent_provider.emulator.context import DONE, Context, Rows
from agent_provider.emulator.lexer import Statement


def _select_context(context: Context, statement: Statement) -> Rows:
    values = {"CURRENT_ACCOUNT": context.script.account, "CURRENT_REGION": "LOOPBACK", "CURRENT_ROLE": context.role}
    values["CURRENT_USER"] = context.user
    row: dict[str, str | None] = {}
    while not row or statement.accept(","):
        function = statement.expect(*values)
        statement.expect("( )")
        row[f"{function}()"] = values[function]
    statement.end()
    return [row]


def _list(context: Context, statement: Statement) -> Rows:
    lister = files.list_version if statement.peek().text.startswith("snow://") else reads.list_stage
    return lister(context, statement)


def _secondary_roles(context: Context, statement: Statement) -> Rows:
    context.secondary_roles = statement.expect("ALL", "NONE") == "ALL"
    statement.end()
    return DONE


def _end_transaction(_context: Context, statement: Statement) -> Rows:
    statement.end()
    return DONE


# A longer phrase comes before one that it starts with.
_HANDLERS: dict[str, Callable[[Context, Statement], Rows]] = {
    "CREATE": writes.create,
    "ALTER AGENT": writes.alter,
    "ALTER SNOWFLAKE INTELLIGENCE": writes.change_listing,
    "DROP AGENT": writes.drop,
    "UNDROP AGENT": writes.undrop,
    "GRANT": partial(writes.change_grant, granting=True),
    "REVOKE": partial(writes.change_grant, granting=False),
    "DESCRIBE AGENT": reads.describe,
    "DESC AGENT": reads.describe,
    "SHOW VERSIONS IN AGENT": reads.show_versions,
    "SHOW GRANTS ON AGENT": reads.show_grants,
    "SHOW AGENTS": reads.show_agents,
    "SHOW": reads.show_objects,
    "LIST": _list,
    "GET": files.get,
    "SELECT": _select_context,
    "USE SECONDARY ROLES": _secondary_roles,
    "COMMIT": _end_transaction,
    "ROLLBACK": _end_transaction,
}


def execute(context: Context, sql: str) -> Rows:
    statement = Statement(sql)
    if statement.holds("INFORMATION_SCHEMA . TAG_REFERENCES ("):
        return tags.references(context, statement)
    if not statement.holds("CURRENT_REGION ( )") and (rows := queries.answer(context, sql)) is not None:
        return rows
    return _HANDLERS[statement.expect(*_HANDLERS)](context, statement)
