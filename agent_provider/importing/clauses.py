"""The clauses of CREATE AGENT and ALTER AGENT ... SET, as the fields of a definition."""

from typing import Any

from agent_provider.definition.spec import Json
from agent_provider.importing.found import FROM_ACCOUNT
from agent_provider.importing.statements import ScriptStatement
from agent_provider.loading.problems import refuse


def read_properties(statement: ScriptStatement) -> dict[str, Any]:
    """In any order, as people write them."""
    found: dict[str, Any] = {}
    while True:
        if statement.accept("COMMENT =", "COMMENT"):
            found["comment"] = statement.text()
        elif statement.accept("PROFILE =", "PROFILE"):
            found["profile"] = statement.mapping()
        elif statement.accept("SECURE ="):
            found["secure"] = statement.expect("TRUE", "FALSE") == "TRUE"
        elif not statement.accept("WITH", ","):
            return found


def read_clauses(statement: ScriptStatement) -> Json:
    """All that follows the name in CREATE AGENT."""
    found = read_properties(statement)
    while not statement.is_read or "spec" not in found:
        if statement.accept("COPY GRANTS"):
            found["copies_grants"] = True
        elif "spec" in found:
            statement.end()
        elif statement.accept("FROM SPECIFICATION"):
            found["spec"] = statement.mapping()
        elif statement.word == "FROM":
            raise refuse(statement.place, f"the spec is not in this script. Name its file, or {FROM_ACCOUNT}")
        elif statement.word.isidentifier():
            advice = (
                "Its clauses are COMMENT, PROFILE, SECURE, COPY GRANTS and FROM SPECIFICATION, which holds all else"
            )
            raise refuse(statement.place, f"{statement.word} is no clause of CREATE AGENT. {advice}")
        else:
            raise statement.unexpected("FROM SPECIFICATION")
        found |= read_properties(statement)
    return found
