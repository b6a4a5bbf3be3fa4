"""A script's GRANT or REVOKE, on agents or on semantic views."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name, spell
from agent_provider.importing.found import NotFollowed
from agent_provider.importing.scope import Scope
from agent_provider.importing.statements import ScriptStatement
from agent_provider.loading.problems import Place


class Grantable(NamedTuple):
    noun: str
    # The ways in which SQL calls one. The first also has a plural.
    words: tuple[str, ...]
    privileges: tuple[str, ...]


class Granting(NamedTuple):
    names: list[Name]
    grants: frozenset[Grant]
    gives: bool

    def applied_to(self, held: frozenset[Grant]) -> frozenset[Grant]:
        return held | self.grants if self.gives else held - self.grants


def read_grant(
    statement: ScriptStatement,
    kind: Grantable,
    scope: Scope,
    known: Iterable[Name],
    remark: Callable[[Place, str], None],
) -> Granting | None:
    """None if it is on something else. `known` are the objects that ON ALL can mean."""
    place, gives = statement.place, statement.expect("GRANT", "REVOKE") == "GRANT"
    privileges: set[str] = set()
    while word := statement.accept(*kind.privileges, "ALL PRIVILEGES", "ALL", ","):
        privileges |= set(kind.privileges) if word.startswith("ALL") else {word} - {","}
    has_others, plural = statement.word != "ON", f"{kind.words[0]}S"
    target = statement.skip_past("ON") and statement.accept(*kind.words, f"ALL {plural} IN", f"FUTURE {plural}")
    if not target:
        return None
    if target.startswith("FUTURE"):
        raise NotFollowed("a future grant belongs to the schema or database. Keep it in a script of your own")
    if has_others:
        only = ", ".join(kind.privileges)
        raise NotFollowed(f"{kind.noun} file grants only {only}. Keep this in a script of your own")
    if target in kind.words:
        names = [scope.name(statement)]
    else:
        within = scope.completed(statement, 2 if statement.expect("SCHEMA", "DATABASE") == "SCHEMA" else 1)
        names = [name for name in known if name[: len(within)] == within]
        if not names:
            raise NotFollowed(f"no file has given {kind.noun} in {spell(*within)} so far")
    statement.expect("TO" if gives else "FROM")
    if statement.accept("APPLICATION", "SHARE", "USER"):
        raise NotFollowed(f"{kind.noun} file grants only to roles and database roles. A release leaves others alone")
    in_database = statement.accept("DATABASE ROLE", "ROLE") == "DATABASE ROLE"
    grantee = scope.completed(statement, 2) if in_database else statement.name(scope.variables, most=1)
    if statement.accept("WITH GRANT OPTION", "CASCADE", "RESTRICT") == "WITH GRANT OPTION":
        remark(place, "the grant is imported without its grant option, which a file cannot give")
    statement.end()
    return Granting(names, frozenset(Grant(each, grantee) for each in privileges), gives)
