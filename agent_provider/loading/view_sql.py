"""A view's `.sql` file: USE statements, one CREATE SEMANTIC VIEW, and GRANTs on it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name, spell
from agent_provider.definition.view import VIEW_PRIVILEGES, View
from agent_provider.loading.loaded_view import LoadedView
from agent_provider.loading.problems import Place, refuse
from agent_provider.loading.sql_words import SqlFile, Statement, Word

HEADS = [f"CREATE {how} SEMANTIC VIEW" for how in ("OR REPLACE", "OR ALTER", "")]
_ENDS_FROM = ("SELECT", "WHERE", "GROUP", "HAVING", "QUALIFY", "ORDER", ")")
_ONLY = (
    "A view's file holds USE DATABASE and USE SCHEMA, one CREATE SEMANTIC VIEW, and then GRANTs on it. Remove this, "
    "or start it with -- if it is a comment. `cortex-agents import --views` takes the views out of a script"
)
_GRANT = "Write GRANT SELECT, REFERENCES ON SEMANTIC VIEW name TO ROLE role;"


def read_sql(file: SqlFile, home: Name) -> LoadedView:
    """`home` is in the stack's schema."""
    statements = file.statements()
    used: dict[str, str] = {}
    for create in statements:
        place = create.place
        if create.accept(*HEADS):
            break
        _use(create, used)
    else:
        raise refuse(Place(file.path), "there is no CREATE SEMANTIC VIEW in this file. Write one, or remove the file")
    create.accept("IF NOT EXISTS")
    name = _name(create, home, used)
    clauses = create.rest
    source = _source(file, clauses)
    if not clauses or clauses[0].kind != "name" or not source:
        raise create.unexpected("After the view's name comes TABLES (...)")
    grants = {grant: statement.place for statement in statements for grant in _grants(statement, name)}
    return LoadedView(View(name, "sql", source, frozenset(grants)), place, grants, dict(databases_named(file, clauses)))


def _use(statement: Statement, used: dict[str, str]) -> None:
    if statement.accept("USE DATABASE"):
        used.clear()
        used["database"] = statement.name(most=1)[0]
    elif statement.accept("USE SCHEMA"):
        used.update(zip(("schema", "database"), reversed(statement.name(most=2)), strict=False))
    elif statement.accept("USE"):
        raise statement.unexpected("The stack's connection chooses the role and the warehouse. Remove this statement")
    else:
        raise statement.unexpected(_ONLY)
    if statement.rest:
        raise statement.unexpected("End the statement before it with a semicolon")


def _name(create: Statement, home: Name, used: dict[str, str]) -> Name:
    place, parts = create.place, create.name(most=3)
    if len(parts) == 1 and used.keys() == {"database"}:
        raise refuse(place, "the file has USE DATABASE and does not say in which schema the view is. Add USE SCHEMA")
    name = home._replace(**used).beside(spell(*parts))
    if name._replace(**used) != name:
        raise refuse(
            place,
            f"the view is in {spell(*name[:2])}, where its tables' short names will be looked up, and USE names "
            "another place. Remove the USE statements, and give such tables their full names",
        )
    return name


def _source(file: SqlFile, clauses: list[Word]) -> str:
    """The clauses as they were written, less COPY GRANTS, which CREATE OR ALTER neither takes nor needs."""
    upper = [word.text.upper() for word in clauses]
    pieces, start = [], clauses[0].start if clauses else 0
    for at, word in enumerate(clauses):
        if upper[at] == "TAG" and upper[at + 1 : at + 4 : 2] == ["(", "="]:
            advice = "Remove it, and set the tag once with ALTER SEMANTIC VIEW. Releases keep it"
            raise refuse(file.place(word.start), f"CREATE OR ALTER takes no TAG clause. {advice}")
        if word.depth == 0 and upper[at] in ("CREATE", "GRANT", "USE", "ALTER", "SELECT", "SHOW", "DROP"):
            raise refuse(file.place(word.start), "another statement starts here. End the CREATE with a semicolon")
        if word.depth == 0 and upper[at : at + 2] == ["COPY", "GRANTS"]:
            pieces.append(file.text[start : word.start])
            start = clauses[at + 1].end
    return "".join([*pieces, file.text[start : clauses[-1].end if clauses else 0]]).strip()


def objects_named(words: Sequence[Word]) -> Iterator[Word]:
    """In a CREATE statement, whether the names are full or short. One in a string does not count."""
    upper, clause = ["", *(word.text.upper() for word in words), ""], ""
    # The depths at which a comma is followed by a table: that of TABLES itself, and that of each open FROM.
    lists = {1}
    for before, text, after, word in zip(upper, upper[1:], upper[2:], words, strict=False):
        clause = text if word.depth == 0 and word.kind == "name" else clause
        if word.depth > 1 and text == "FROM":
            lists.add(word.depth)
        elif word.depth > 1 and text == "(" and before in ("FROM", "JOIN"):
            lists.add(word.depth + 1)
        elif word.depth > 1 and text in _ENDS_FROM:
            lists.discard(word.depth)
        if word.depth == 1:
            is_table = before == "AS" or (before in ("(", ",") and after != "AS")
        else:
            is_table = before in ("FROM", "JOIN") or (before in ("(", ",") and word.depth in lists)
        is_table = is_table and clause == "TABLES" and text != "LATERAL" and after != "("
        if word.kind == "name" and (is_table or (before == "SERVICE" and text not in ("AS", "COMMENT", "WITH"))):
            yield word


def databases_named(file: SqlFile, clauses: list[Word]) -> Iterator[tuple[str, Place]]:
    """A shorter name is in the view's own database."""
    for word in objects_named(clauses):
        with suppress(TypeError, ValueError):
            yield Name.parse(".".join(word.parts)).database, file.place(word.start)


def _grants(statement: Statement, view: Name) -> list[Grant]:
    if statement.accept(*HEADS):
        raise refuse(statement.place, "this is a second CREATE SEMANTIC VIEW. Give each view a file of its own")
    if not statement.accept("GRANT"):
        raise statement.unexpected(_ONLY)
    privileges = [statement.accept(*VIEW_PRIVILEGES)]
    while statement.accept(","):
        privileges.append(statement.accept(*VIEW_PRIVILEGES))
    if not (all(privileges) and statement.accept("ON SEMANTIC VIEW")):
        raise statement.unexpected(_GRANT)
    place = statement.place
    if (named := view.beside(spell(*statement.name(most=3)))) != view:
        raise refuse(place, f"this grants on {named}, and the file defines {view}. Correct the name, or remove it")
    to = statement.accept("TO DATABASE ROLE", "TO ROLE", "TO")
    if not to or (to == "TO" and len(statement.rest) > 1):
        raise statement.unexpected(_GRANT)
    grantee = (view.database, *statement.name(most=2))[-2:] if "DATABASE" in to else statement.name(most=1)
    if statement.rest:
        raise statement.unexpected(_GRANT)
    return [Grant(privilege, grantee) for privilege in privileges]
