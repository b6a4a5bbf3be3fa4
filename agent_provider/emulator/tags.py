"""Setting tags, and reading an agent's with TAG_REFERENCES."""

from agent_provider.emulator.context import Context, Rows, invalid, not_found
from agent_provider.emulator.lexer import Refusal, Statement
from agent_provider.emulator.store import Name, Owned, StoredAgent

_MAX_VALUE = 256
_COLUMNS = ("TAG_DATABASE", "TAG_SCHEMA", "TAG_NAME", "TAG_VALUE", "LEVEL", "APPLY_METHOD")
_COLUMNS_OF_OBJECT = ("OBJECT_DATABASE", "OBJECT_SCHEMA", "OBJECT_NAME", "DOMAIN")


def change(context: Context, statement: Statement, holder: Owned, *, setting: bool) -> None:
    while True:
        tag = statement.name()
        if len(tag) != 3 or not context.can_see(*tag):
            raise not_found("Tag", tag)
        holder.tags = [other for other in holder.tags if tuple(other[:3]) != tag]
        if setting:
            statement.expect("=")
            holder.tags.append([*tag, _allowed(context, tag, statement.text())])
        if not statement.accept(","):
            return


def _allowed(context: Context, tag: Name, value: str) -> str:
    if len(value) > _MAX_VALUE:
        raise invalid(f"The value of tag '{tag[-1]}' is longer than {_MAX_VALUE} characters.")
    if value not in context.script.tag_values.get(".".join(tag), [value]):
        raise invalid(f"Value '{value}' is not allowed by the specified allowed_values for tag '{tag[-1]}'.")
    return value


def references(context: Context, statement: Statement) -> Rows:
    """SELECT <columns> FROM TABLE(<db>.INFORMATION_SCHEMA.TAG_REFERENCES(<name>, 'CORTEX AGENT')) [WHERE <c> = <v>]."""
    statement.expect("SELECT")
    columns = [*_COLUMNS, *_COLUMNS_OF_OBJECT] if statement.accept("*") else [_column(statement)]
    while statement.accept(","):
        columns.append(_column(statement))
    statement.expect("FROM TABLE (")
    database = statement.name()[0]
    statement.expect("(")
    name = context.object_name(Statement(statement.text()))
    statement.expect(",")
    domain = statement.text()
    statement.expect(") )")
    wanted: dict[str, str] = {}
    while statement.accept("AND" if wanted else "WHERE"):
        column = _column(statement)
        statement.expect("=")
        wanted[column] = statement.text()
    statement.end()
    if domain.upper() != "CORTEX AGENT":
        raise invalid(f"Unknown domain: {domain}.")
    if not context.can_see(database):
        raise not_found("Database", (database,))
    rows = _rows(context, context.agent(name))
    return [{column: row[column] for column in columns} for row in rows if wanted.items() <= row.items()]


def _column(statement: Statement) -> str:
    column = statement.identifier()
    if column not in (*_COLUMNS, *_COLUMNS_OF_OBJECT):
        raise Refusal(904, "42000", f"SQL compilation error:\ninvalid identifier '{column}'")
    return column


def _rows(context: Context, agent: StoredAgent) -> list[dict[str, str]]:
    """A tag's value is the one that is set nearest to the agent."""
    found: dict[Name, tuple[str, str, str]] = {}
    for level, container in (("DATABASE", agent.name[0]), ("SCHEMA", ".".join(agent.name[:2]))):
        for name, value in context.script.inherited_tags.get(container, {}).items():
            found[tuple(name.split(".", 2))] = (value, level, "INHERITED")
    found |= {tuple(tag): (value, "CORTEX AGENT", "MANUAL") for *tag, value in agent.tags}
    of_object = dict(zip(_COLUMNS_OF_OBJECT, (*agent.name, "CORTEX AGENT"), strict=True))
    visible = ((*tag, *details) for tag, details in found.items() if context.can_see(*tag))
    return [dict(zip(_COLUMNS, values, strict=False)) | of_object for values in visible]
