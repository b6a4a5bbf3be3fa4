"""An agent whose only tool is Cortex Analyst, for the checks that need a query to run."""

from agent_provider.definition.names import Name
from agent_provider.definition.spec import ANALYST, Json, mapping
from agent_provider.doctor.findings import Finding, expect, follows, warning
from agent_provider.doctor.scratch import RunFailed, Scratch, ScratchAgent
from agent_provider.doctor.setup import current_warehouse, grant, reach
from agent_provider.snowflake.access_sql import readable

TOOL = "doctor_analyst"


def analyst_spec(resource: Json) -> Json:
    return {"tools": [{"tool_spec": {"type": ANALYST, "name": TOOL}}], "tool_resources": {TOOL: resource}}


def ask_for_a_query(agent: ScratchAgent) -> Json:
    return agent.run("How many rows are there?", tool_choice={"type": "tool", "name": [TOOL]})


def count_rows(scratch: Scratch, view: Name, copy_of: Name | None = None) -> Finding:
    """It takes two temporary agents and two runs at most."""

    def ask(**resource: object) -> Json:
        return ask_for_a_query(scratch.temporary(analyst_spec({"semantic_view": str(view)} | resource)))

    needs_environment = False
    try:
        reply = ask()
    except RunFailed as failure:
        if "execution environment" not in failure.reason:
            raise
        needs_environment = True
        reply = ask(execution_environment={"type": "warehouse", "warehouse": current_warehouse(scratch)})
    results = [mapping(item, "tool_result") for item in reply["content"]]
    if not any(result.get("type") == "system_execute_sql" and result["status"] == "success" for result in results):
        # The role owns a copy, so no grant would mend this.
        expect(not (copy_of and "TOOL_NOT_ACCESSIBLE" in str(reply.get("warnings"))), "the agent cannot reach it")
        on_view = [*reach(scratch, view[:2]), grant(scratch, f"SELECT ON SEMANTIC VIEW {readable(*view)}")]
        return warning(
            "no query of its succeeded as the deploy role",
            grant(scratch, "DATABASE ROLE SNOWFLAKE.CORTEX_ANALYST_USER"),
            *([] if copy_of else on_view),
            grant(scratch, f"SELECT ON TABLE <each table under {copy_of or view}>"),
        )
    named = any(mapping(item, "tool_use").get("name") == TOOL for item in reply["content"])
    return follows(analyst_needs_environment=needs_environment, names_analyst_tool=named)
