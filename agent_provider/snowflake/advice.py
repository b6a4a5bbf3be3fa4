"""Snowflake's errors, with the fix that is most likely to be the right one."""

from agent_provider.definition.names import Name, spell
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.snowflake.session import FORBIDDEN, NOT_FOUND, Refused


def with_advice(
    error: Refused, doing: str, agent: Name, step: steps.Write | None, intelligence: str = ""
) -> AgentError:
    advice = _advice(error, agent, step, intelligence)
    return AgentError(f"{doing}: {error}" + (f"\n{advice}" if advice else ""))


def schema_grants(name: tuple[str, ...], role: str) -> str:
    containers = (f"DATABASE {spell(name[0])}", f"SCHEMA {spell(*name[:2])}")
    return " ".join(f"GRANT USAGE ON {container} TO ROLE {spell(role)};" for container in containers)


def _advice(error: Refused, agent: Name, step: steps.Write | None, intelligence: str) -> str:
    to_role = f"TO ROLE {spell(error.role)}"
    if "spec is invalid" in str(error):
        return "Correct the spec. `cortex-agents check` warns of the keys that Snowflake is likely to refuse."
    if error.code not in (FORBIDDEN, *NOT_FOUND):
        return ""
    match step:
        case steps.SetListed():
            return f"Likely fix: GRANT MODIFY ON SNOWFLAKE INTELLIGENCE {spell(intelligence)} {to_role};"
        case steps.SetGrant(grant) if error.code in NOT_FOUND:
            return f"Likely fix: create the role {spell(*grant.grantee)}, or correct its name under `grants`."
        case steps.SetTag(tag):
            return f"Likely fix: create the tag {tag}, or GRANT APPLY ON TAG {tag} {to_role};"
        case steps.SetGrant():
            return f"Likely fix: GRANT OWNERSHIP ON AGENT {agent} {to_role} COPY CURRENT GRANTS;"
        case steps.Create() if error.code == FORBIDDEN:
            return (
                f"Likely fix: GRANT CREATE AGENT ON SCHEMA {spell(*agent[:2])} {to_role}; "
                "If the role has that, another role owns an agent of this name that it cannot see."
            )
        case steps.Create() | None:
            return f"Likely fix: create the schema, or {schema_grants(agent, error.role)}"
        case _:
            return f"Likely fix: GRANT MODIFY ON AGENT {agent} {to_role};"
