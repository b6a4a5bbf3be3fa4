"""An agent whose only tool is Cortex Analyst, for the checks that need a query to run."""

from agent_provider.definition.spec import ANALYST, Json
from agent_provider.doctor.scratch import ScratchAgent

TOOL = "doctor_analyst"


def analyst_spec(resource: Json) -> Json:
    return {"tools": [{"tool_spec": {"type": ANALYST, "name": TOOL}}], "tool_resources": {TOOL: resource}}


def ask_for_a_query(agent: ScratchAgent) -> Json:
    return agent.run("How many rows are there?", tool_choice={"type": "tool", "name": [TOOL]})
