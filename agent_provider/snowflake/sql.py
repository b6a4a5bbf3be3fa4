"""Every statement that we send. Nothing else quotes SQL.

Names are always quoted, so reserved words need no care. Values are literals, since agent DDL takes no binds.
"""

import re
from pathlib import Path
from typing import assert_never

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name, quote
from agent_provider.definition.references import Kind, Target
from agent_provider.definition.spec import MAX_SPEC_BYTES, Json, compact, wire_text
from agent_provider.definition.text import to_yaml
from agent_provider.planning import steps
from agent_provider.planning.existing import LAST, LIVE, version_name

NO_SECONDARY_ROLES = "USE SECONDARY ROLES NONE"
SHOW_INTELLIGENCES = "SHOW SNOWFLAKE INTELLIGENCES"

_PLURALS = {
    Kind.SEMANTIC_VIEW: "SEMANTIC VIEWS",
    Kind.SEARCH_SERVICE: "CORTEX SEARCH SERVICES",
    Kind.FUNCTION: "USER FUNCTIONS",
    Kind.PROCEDURE: "PROCEDURES",
    Kind.WAREHOUSE: "WAREHOUSES",
    Kind.MCP_SERVER: "EXTERNAL MCP SERVERS",
    Kind.AGENT: "AGENTS",
}


def identifier(*parts: str) -> str:
    return ".".join(map(quote, parts))


def literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n")
    return "'" + re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", escaped) + "'"


def _create(name: Name, step: steps.Create, spec_text: str) -> str:
    # Snowflake's grammar puts COPY GRANTS after the name, where real accounts refuse it.
    clauses = [
        f"CREATE OR REPLACE {'SECURE ' if step.secure else ''}AGENT {identifier(*name)}",
        *([f"COMMENT = {literal(step.comment)}"] if step.comment else []),
        *([f"PROFILE = {literal(compact(step.profile))}"] if step.profile else []),
        *(["COPY GRANTS"] if step.copy_grants else []),
        f"FROM SPECIFICATION $${spec_text}$$",
    ]
    return "\n  ".join(clauses)


def worksheet(agent: Definition) -> str:
    """The statement for people: the spec as YAML, unless only JSON can carry it."""
    text = f"\n{to_yaml(agent.spec)}"
    if "$$" in text or len(text.encode()) > MAX_SPEC_BYTES:
        text = wire_text(agent.spec)
    return _create(agent.name, steps.Create(agent.spec, agent.comment, agent.profile, agent.secure, True), text) + ";"


def statement(name: Name, step: steps.Write, intelligence: str = "") -> str:
    agent = identifier(*name)
    alter = f"ALTER AGENT {agent}"
    match step:
        case steps.Create():
            return _create(name, step, wire_text(step.spec))
        case steps.SetComment(comment):
            return f"{alter} SET COMMENT = {literal(comment)}"
        case steps.SetProfile(profile):
            return f"{alter} SET PROFILE = {literal(compact(profile))}"
        case steps.SetTag(tag, value):
            change = (
                f"UNSET TAG {identifier(*tag)}" if value is None else f"SET TAG {identifier(*tag)} = {literal(value)}"
            )
            return f"{alter} {change}"
        case steps.SetSecure(secure):
            return f"{alter} SET SECURE = {str(secure).upper()}"
        case steps.SetVersionComment(version, comment):
            return f"{alter} MODIFY VERSION {version_name(version)} SET COMMENT = {literal(comment)}"
        case steps.AddLive():
            return f"{alter} ADD LIVE VERSION FROM LAST"
        case steps.ModifyLive(spec):
            return f"{alter} MODIFY LIVE VERSION SET SPECIFICATION = $${wire_text(spec)}$$"
        case steps.Commit(comment):
            return f"{alter} COMMIT COMMENT = {literal(comment)}"
        case steps.SetDefault(version):
            return f"{alter} SET DEFAULT_VERSION = {literal(version)}"
        case steps.SetAlias(alias, version):
            return f"{alter} MODIFY VERSION {quote(version) if version == LAST else version} SET ALIAS = {quote(alias)}"
        case steps.UnsetAlias(alias):
            return f"{alter} MODIFY VERSION {identifier(alias)} UNSET ALIAS"
        case steps.SetGrant(grant, held):
            grantee = f"{'DATABASE ROLE' if len(grant.grantee) > 1 else 'ROLE'} {identifier(*grant.grantee)}"
            verb, direction = ("GRANT", "TO") if held else ("REVOKE", "FROM")
            return f"{verb} {grant.privilege} ON AGENT {agent} {direction} {grantee}"
        case steps.SetListed(listed):
            return (
                f"ALTER SNOWFLAKE INTELLIGENCE {identifier(intelligence)} {'ADD' if listed else 'DROP'} AGENT {agent}"
            )
        case steps.Drop():
            return f"DROP AGENT IF EXISTS {agent}"
        case _:
            assert_never(step)


def create_temporary(name: Name, spec: Json) -> str:
    return f"CREATE TEMPORARY AGENT {identifier(*name)} FROM SPECIFICATION $${wire_text(spec)}$$"


def undrop(name: Name) -> str:
    return f"UNDROP AGENT {identifier(*name)}"


def describe(name: Name) -> str:
    return f"DESCRIBE AGENT {identifier(*name)}"


def show_versions(name: Name) -> str:
    return f"SHOW VERSIONS IN AGENT {identifier(*name)}"


def show_grants(name: Name) -> str:
    return f"SHOW GRANTS ON AGENT {identifier(*name)}"


def show_tags(name: Name) -> str:
    arguments = f"{literal(identifier(*name))}, 'CORTEX AGENT'"
    return f"SELECT * FROM TABLE({identifier(name.database)}.INFORMATION_SCHEMA.TAG_REFERENCES({arguments}))"


def download(name: Name, version: str, folder: Path) -> str:
    """The whole folder, since sources disagree on the file's name. The path has quotes only where it must."""
    location = f"snow://agent/{name}/versions/{'live' if version == LIVE else version}/"
    return f"GET {literal(location)} {literal(f'file://{folder.as_posix()}/')}"


def show_all(kind: Kind, database: str, schema: str) -> str:
    return f"SHOW {_PLURALS[kind]} IN SCHEMA {identifier(database, schema)}"


def show_listing(intelligence: str) -> str:
    return f"SHOW AGENTS IN SNOWFLAKE INTELLIGENCE {identifier(intelligence)}"


def show_like(target: Target) -> str:
    """LIKE ignores case and has wildcards, so the caller must compare the names that come back."""
    if target.kind == Kind.STAGE_FILE:
        return f"LIST {literal(f'@{identifier(*target.parts)}/{target.file}')}"
    *schema, name = target.parts
    pattern = literal(name.replace("\\", "_"))
    return f"SHOW {_PLURALS[target.kind]} LIKE {pattern}" + (f" IN SCHEMA {identifier(*schema)}" if schema else "")


def run_agent(name: Name, request: Json, *, new_thread: bool) -> str:
    arguments = [literal(identifier(*name)), literal(compact(request)), *(["TRUE"] if new_thread else [])]
    return f"SELECT SNOWFLAKE.CORTEX.DATA_AGENT_RUN({', '.join(arguments)})"
