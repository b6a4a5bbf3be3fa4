"""Snowflake's errors, with the fix that is most likely to be the right one."""

from agent_provider.definition.names import Name, spell
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.snowflake.session import FORBIDDEN, NOT_FOUND, Refused


def with_advice(error: Refused, doing: str, fix: str) -> AgentError:
    """`fix` is for an object that is missing or forbidden."""
    advice = f"\nLikely fix: {fix}" if error.code in (FORBIDDEN, *NOT_FOUND) else ""
    if "spec is invalid" in str(error):
        advice = "\nCorrect the spec. `cortex-agents check` warns of the keys that Snowflake is likely to refuse."
    return AgentError(f"{doing}: {error}{advice}")


def schema_grants(name: tuple[str, ...], role: str) -> str:
    containers = (f"DATABASE {spell(name[0])}", f"SCHEMA {spell(*name[:2])}")
    return " ".join(f"GRANT USAGE ON {container} TO ROLE {spell(role)};" for container in containers)


def fix_for(agent: Name, step: object, error: Refused) -> str:
    """A step of None stands for making a temporary copy."""
    to_role = f"TO ROLE {spell(error.role)}"
    if isinstance(step, steps.Create) and error.code == FORBIDDEN:
        return (
            f"GRANT CREATE AGENT ON SCHEMA {spell(*agent[:2])} {to_role}; "
            "If the role has that, another role owns an agent of this name that it cannot see."
        )
    if isinstance(step, steps.Create | None):
        return f"create the schema, or {schema_grants(agent, error.role)}"
    return f"GRANT MODIFY ON AGENT {agent} {to_role};"
