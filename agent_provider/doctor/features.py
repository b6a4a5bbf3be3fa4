"""What only some stacks use: the CoWork listing, tags, a judge and Cortex Analyst."""

from agent_provider.definition.names import spell
from agent_provider.definition.spec import Json, mapping
from agent_provider.doctor.analyst import TOOL, analyst_spec, ask_for_a_query
from agent_provider.doctor.checks import DoctorCheck, check
from agent_provider.doctor.findings import Finding, Unmet, expect, follows, skipped, warning
from agent_provider.doctor.judging import judge
from agent_provider.doctor.needs import Needs
from agent_provider.doctor.scratch import RunFailed, Scratch, StatementRefused
from agent_provider.doctor.setup import current_warehouse, grant, intelligence_object, reach
from agent_provider.snowflake.access_sql import readable
from agent_provider.snowflake.sql import identifier, literal


@check("An agent can be listed in CoWork", agents=1)
def listing(scratch: Scratch) -> Finding:
    def listed() -> bool:
        return any(row["name"] == agent.name.name for row in scratch.sql(f"SHOW AGENTS IN {target}"))

    name = intelligence_object(scratch)
    fix = grant(
        scratch, f"USAGE, MODIFY ON SNOWFLAKE INTELLIGENCE {readable(name or 'SNOWFLAKE_INTELLIGENCE_OBJECT_DEFAULT')}"
    )
    if name is None:
        summary = "the role sees no Snowflake Intelligence object"
        return warning(summary, "Without one, users see every agent that they may use. If the account has one:", fix)
    agent, target = scratch.agent(), f"SNOWFLAKE INTELLIGENCE {identifier(name)}"
    try:
        scratch.sql(f"ALTER {target} ADD AGENT {agent}")
        expect(listed(), "an agent that was added is not shown")
    except StatementRefused as refused:
        raise Unmet(refused.summary, *refused.advice, fix) from None
    agent.replace()
    survives = listed()
    if survives:
        scratch.sql(f"ALTER {target} DROP AGENT {agent}")
    return follows(listing_survives_replace=survives)


@check("The stack's tags can be set, read and unset", agents=1)
def tags(scratch: Scratch) -> Finding:
    def on_agent() -> dict[tuple[str, ...], str]:
        function = f"{identifier(agent.name.database)}.INFORMATION_SCHEMA.TAG_REFERENCES"
        rows = scratch.sql(f"SELECT * FROM TABLE({function}({literal(str(agent))}, 'CORTEX AGENT'))")
        manual = (row for row in rows if row["APPLY_METHOD"] == "MANUAL")
        return {(row["TAG_DATABASE"], row["TAG_SCHEMA"], row["TAG_NAME"]): row["TAG_VALUE"] for row in manual}

    agent, wanted = scratch.agent(), scratch.needs.tags
    for tag, value in wanted.items():
        if refused := agent.refusal(f"SET TAG {identifier(*tag)} = {literal(value)}"):
            fixes = (
                f"CREATE TAG IF NOT EXISTS {tag};",
                *reach(scratch, tag[:2]),
                grant(scratch, f"APPLY ON TAG {readable(*tag)}"),
            )
            raise Unmet(refused.summary, *refused.advice, *fixes)
    expect(on_agent() == wanted, "TAG_REFERENCES does not show the tags that were set")
    agent.replace()
    survive = bool(on_agent())
    agent.alter(f"UNSET TAG {', '.join(identifier(*tag) for tag in wanted)}")
    expect(not on_agent(), "a tag that was unset is still shown")
    return follows(tags_survive_replace=survive)


@check("Cortex Analyst answers from one of the stack's semantic views", temporaries=2, runs=2)
def analyst(scratch: Scratch) -> Finding:
    def ask(**resource: object) -> Json:
        view = {"semantic_view": spell(*scratch.needs.semantic_view)}
        return ask_for_a_query(scratch.temporary(analyst_spec(view | resource)))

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
        view = scratch.needs.semantic_view
        return warning(
            "no query of its succeeded as the deploy role",
            grant(scratch, "DATABASE ROLE SNOWFLAKE.CORTEX_ANALYST_USER"),
            *reach(scratch, (view[0], view[1])),
            grant(scratch, f"SELECT ON SEMANTIC VIEW {readable(*view)}"),
            grant(scratch, "SELECT ON TABLE <each table under the view>"),
        )
    named = any(mapping(item, "tool_use").get("name") == TOOL for item in reply["content"])
    return follows(analyst_needs_environment=needs_environment, names_analyst_tool=named)


def _unused(unused: DoctorCheck, reason: str) -> DoctorCheck:
    return DoctorCheck(unused.key, unused.title, lambda _: skipped(reason))


def checks_for(needs: Needs) -> list[DoctorCheck]:
    return [
        listing if needs.listing else _unused(listing, "no agent sets `intelligence`"),
        tags if needs.tags else _unused(tags, "no agent has `tags`"),
        judge if needs.needs_judge else _unused(judge, "no case has a `result` or a `rubric`"),
        analyst if needs.semantic_view else _unused(analyst, "no agent names a semantic view"),
    ]
