"""Assumptions of an ordinary release for which we have found no evidence, the riskiest first."""

from dataclasses import replace

from agent_provider.definition.spec import Json
from agent_provider.deployed.labels import MAX_COMMENT_BYTES
from agent_provider.doctor.checks import check
from agent_provider.doctor.findings import Finding, Health, expect, follows, skipped, warning
from agent_provider.doctor.scratch import RunFailed, Scratch, StatementRefused, at_once, saying, text_of
from agent_provider.doctor.setup import current_warehouse
from agent_provider.snowflake.session import NOT_FOUND
from agent_provider.snowflake.sql import identifier, literal

_AT_ONCE = 8
_ABSENT = "_DOES_NOT_EXIST"
_NO_GATE = "The gate cannot test a new spec. Until that is mended, set `cortex-agents:gate` to false"
_CHART: Json = {"tools": [{"tool_spec": {"type": "data_to_chart", "name": "data_to_chart"}}]}


@check("Whether a run needs the session to have a warehouse", optional=True, temporaries=1, runs=1)
def run_without_warehouse(scratch: Scratch) -> Finding:
    with scratch.second_session(warehouse=scratch.name(_ABSENT).name) as session:
        if current_warehouse(scratch, session):
            return skipped("this account gives every session a warehouse")
        try:
            scratch.temporary(session=session).run()
        except (RunFailed, StatementRefused) as failure:
            if "warehouse" not in failure.reason.lower():
                raise
            return follows(runs_need_warehouse=True)
    return follows(runs_need_warehouse=False)


@check("A temporary agent with a tool holds a conversation, and is private", _NO_GATE, temporaries=1, runs=2)
def temporary_agent(scratch: Scratch) -> None:
    agent = scratch.temporary(saying("apple") | _CHART)
    first = agent.run(new_thread=True)["metadata"]
    second = agent.run(thread_id=first["thread_id"], parent_message_id=first["assistant_message_id"])
    expect("apple" in text_of(second), "its answer does not follow its spec")
    with scratch.second_session() as other:
        refused = scratch.refusal(f"DESCRIBE AGENT {agent}", other)
    expect(refused and refused.code in NOT_FOUND, "another session can see it")


@check(f"One session creates {_AT_ONCE} agents at once", "Give Pulumi `--parallel 1`", agents=_AT_ONCE)
def concurrency(scratch: Scratch) -> None:
    at_once(lambda _: scratch.agent().commit(saying("banana")), range(_AT_ONCE))


@check("A run finds an agent whose name is all in quotes", "No case can be asked", agents=1, runs=1)
def quoted_name(scratch: Scratch) -> None:
    expect("apple" in text_of(scratch.agent(name=scratch.name(" quoted")).run()), "its answer does not follow its spec")


@check(
    "What is missing gives the error numbers that we look for", "A first release, and a refresh after a drop, will fail"
)
def missing_objects(scratch: Scratch) -> None:
    database, _, name = absent = scratch.name(_ABSENT)
    reads = [
        f"{verb} {identifier(*absent)}" for verb in ("DESCRIBE AGENT", "SHOW VERSIONS IN AGENT", "SHOW GRANTS ON AGENT")
    ]
    for statement in (*reads, f"SHOW AGENTS IN SCHEMA {identifier(database, name)}"):
        refused = scratch.refusal(statement)
        expect(refused, "a statement about something that does not exist succeeded")
        if refused and refused.code not in NOT_FOUND:
            raise refused


@check(
    "The first version's comment can be changed after later commits", "No agent can be marked as a stack's", agents=1
)
def version_comments(scratch: Scratch) -> None:
    agent, mark = scratch.agent(), f"[{'x' * (MAX_COMMENT_BYTES - 2)}]"
    agent.alter("COMMIT COMMENT = 'second'", "ADD LIVE VERSION FROM LAST", "COMMIT")
    agent.alter(f"MODIFY VERSION VERSION$1 SET COMMENT = {literal(mark)}")
    first, second, third = (agent.versions()[f"VERSION${number}"]["comment"] for number in (1, 2, 3))
    expect((first, second) == (mark, "second"), "a version's comment does not come back as it was written")
    expect(not third, "a commit with no comment gets one, so a Publish could pass for a release")
    expect(not agent.described()["comment"], "a version's comment shows as the agent's own")


@check(
    "DESCRIBE spells a temporary agent's spec as a permanent one's",
    "A release or a take-over may take its own spec for somebody's edit",
    agents=1,
    temporaries=2,
)
def spelling(scratch: Scratch) -> Finding:
    spec: Json = {
        "models": {"orchestration": "auto"},
        "instructions": {
            "response": "Ends in a line break. é 😀 \\ ' \"\n",
            "orchestration": "",
            "sample_questions": [],
        },
        "tools": [{"tool_spec": {"type": "cortex_search", "name": "Search"}}],
        "tool_resources": {"Search": {"search_service": str(scratch.name()), "max_results": "5"}},
    }
    shown = scratch.agent(spec).json_column("agent_spec")
    expect(scratch.temporary(spec).json_column("agent_spec") == shown, "the two spellings differ")
    dollars = scratch.temporary({"instructions": {"response": "a$$b"}}).json_column("agent_spec")
    decodes = dollars["instructions"]["response"] == "a$$b"
    found = follows(respells_specs=shown != spec, decodes_dollar_escapes=decodes)
    return found if decodes else replace(found, health=Health.WARNING, summary="a spec that holds `$$` will be refused")


@check("Whether LIVE can be the default, and how its alias is shown", optional=True, agents=1)
def live_as_default(scratch: Scratch) -> Finding:
    agent = scratch.agent()
    agent.alter('MODIFY LIVE VERSION SET ALIAS = "DRAFT"')
    shown = agent.json_column("aliases").get("DRAFT", "hidden")
    found = follows(live_alias="empty" if shown is None else "hidden" if shown == "hidden" else "named")
    if agent.refusal("SET DEFAULT_VERSION = 'LIVE'"):
        return found
    advice = "A release stops at an agent whose default is LIVE. Set its DEFAULT_VERSION to 'LAST' first"
    return replace(warning("LIVE can be made the default", advice), readings=found.readings)


CHECKS = [
    run_without_warehouse,
    temporary_agent,
    concurrency,
    quoted_name,
    missing_objects,
    version_comments,
    spelling,
    live_as_default,
]
