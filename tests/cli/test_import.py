import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_provider.definition.agent import Definition, Grant
from agent_provider.definition.names import Name
from agent_provider.definition.spec import digest
from agent_provider.importing.writing import agent_file, file_stem
from agent_provider.loading.project import Project
from agent_provider.loading.settings import Settings
from support.memory import Memory
from support.samples import NAME, create_by_hand, spec, texts, values, writes

STACK = "stacks/Pulumi.dev.yaml"


def imported(workspace):
    stack = workspace.load()
    assert stack.problems.errors == []
    assert all(agent.options.adoption for agent in stack.agents.values())
    return {str(name): agent.definition for name, agent in stack.agents.items()}


def test_the_file_is_what_a_person_would_have_written(workspace, emulator):
    stored = {
        "tool_resources": {"Docs": {"name": "A.B.C", "max_results": "5"}},
        "tools": [{"tool_spec": {"name": "Docs", "type": "cortex_search"}}],
        "instructions": {"response": "Be brief. \nKeep ${var.x} as text.\n"},
    }
    clauses = """COMMENT = 'no' PROFILE = '{"color": "blue"}'"""
    emulator.sql(f"CREATE AGENT {NAME} {clauses} FROM SPECIFICATION $${json.dumps(stored)}$$")
    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE ANALYST")
    emulator.sql(f"ALTER SNOWFLAKE INTELLIGENCE SNOWFLAKE_INTELLIGENCE_OBJECT_DEFAULT ADD AGENT {NAME}")
    workspace.cli("import", "--stack", "dev", "db.s.helper")

    assert writes(emulator.statements) == []
    assert workspace.read("stacks/agents/helper.yaml").splitlines()[1:] == [
        "comment: 'no'",
        "profile:",
        "  color: blue",
        "spec:",
        "  instructions:",
        "    response: |",
        "      Be brief. ",
        "      Keep $${var.x} as text.",
        "  tools:",
        "    - tool_spec:",
        "        type: cortex_search",
        "        name: Docs",
        "  tool_resources:",
        "    Docs:",
        "      name: A.B.C",
        "      max_results: '5'",
        "grants:",
        "  usage:",
        "    - ANALYST",
        "intelligence: true",
    ]
    assert imported(workspace)[NAME].spec == stored


@given(name=texts.filter(bool), text=texts, anything=values, schema=st.sampled_from(["S", "other one"]))
def test_any_agent_loads_back_from_its_file(name, text, anything, schema):
    grants = frozenset({Grant("USAGE", (name,))})
    agent = Definition(
        Name("DB", schema, name), spec(text, experimental=anything), text, {"avatar": text}, grants=grants
    )
    stem = file_stem(agent.name, ())
    files = {
        "Pulumi.yaml": "name: cortex-agents",
        "Pulumi.dev.yaml": "config: {database: DB, schema: S}",
        f"stacks/agents/{stem}.yaml": agent_file(agent, stem, Settings(database="DB", schema="S")),
    }
    stack = Project(Memory(files)).load("dev")
    assert stack.problems.errors == []
    assert stack.agents[agent.name].definition == agent
    assert digest(stack.agents[agent.name].definition.spec) == digest(agent.spec)
    assert stem.replace("_", "a").isalnum() and stem.isascii()


def test_unreadable_agents_are_reported_the_rest_imported_and_no_file_overwritten(workspace, emulator):
    for name in ("helper", '"helper"', "published", "mine"):
        create_by_hand(emulator, name=f"DB.S.{name}")
    emulator.publish("DB.S.PUBLISHED")
    emulator.sql("CREATE SECURE AGENT DB.S.HIDDEN FROM SPECIFICATION $${}$$", role="FINANCE")
    emulator.sql("GRANT USAGE ON AGENT DB.S.HIDDEN TO ROLE PUBLIC", role="FINANCE")
    workspace.agent("helper", name="mine", spec=spec("edited"))
    mine = workspace.read("stacks/agents/helper.yaml")

    errors = workspace.cli("import", "--stack", "dev", "db.s", code=1).stderr
    assert 'ALTER AGENT "DB"."S"."PUBLISHED" ADD LIVE VERSION FROM LAST' in errors
    assert "GRANT ROLE FINANCE TO ROLE SYSADMIN" in errors
    assert imported(workspace).keys() == {NAME, 'DB.S."helper"', "DB.S.MINE"}
    assert workspace.read("stacks/agents/helper.yaml") == mine

    stack = workspace.read(STACK)
    assert "Wrote 0 agent files" in workspace.cli("import", "--stack", "dev", "db.s", code=1).stderr
    assert workspace.read(STACK) == stack


ADOPT = [
    "",
    "  cortex-agents:adopt:  # who\n",
    "  cortex-agents:adopt: []  # who\n",
    "  cortex-agents:adopt: [old]  # who\n",
]
ADOPT += ["  cortex-agents:adopt:\n  # who\n  - old\n", "  cortex-agents:adopt:\n      - {name: old}  # who\n"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("adopt", ADOPT)
def test_the_stack_file_keeps_its_comments(workspace, adopt, newline):
    before = f"# Top\nconfig:\n  # Where\n  cortex-agents:database: DB  # ours\n  cortex-agents:schema: S\n{adopt}"
    workspace.write(STACK, before.replace("\n", newline))
    workspace.write("My agent.json", json.dumps(spec() | {"name": "Sales, EMEA", "description": "Words"}))
    workspace.cli("import", "--stack", "dev", "My agent.json")

    after = (workspace.path / STACK).read_bytes().decode()
    assert (after.count("#"), after.count(newline), "old" in after) == (
        before.count("#"),
        after.count("\n"),
        "old" in before,
    )
    assert imported(workspace)['DB.S."Sales, EMEA"'].comment == "Words"


SCRIPT = """\
-- CREATE AGENT in_a_comment FROM SPECIFICATION $$ $$;
USE ROLE admin; USE DATABASE other; USE SCHEMA tools;
CREATE OR REPLACE TABLE t (a INT); SHOW AGENTS;
create or replace agent short
  with profile = '{"display_name": "It''s \\\\"A\\\\""}' comment = "In double quotes"
  from specification $$
      instructions:
        response: "P&L; -- 5% {{x}} C:\\\\new"
  $$;
GRANT USAGE, MONITOR ON AGENT short TO ROLE analyst;
GRANT USAGE ON AGENT other.tools.short TO DATABASE ROLE db.readers;
GRANT USAGE ON AGENT short TO APPLICATION ROLE app;
GRANT USAGE ON FUTURE AGENTS IN SCHEMA tools TO ROLE all_of_them;
ALTER SNOWFLAKE INTELLIGENCE SNOWFLAKE_INTELLIGENCE_OBJECT_DEFAULT ADD AGENT short;
CREATE AGENT IF NOT EXISTS s."Sales Agent" COMMENT = $$ It's é $$ FROM SPECIFICATION $${"models": {},}$$;
ALTER AGENT s."Sales Agent" MODIFY LIVE VERSION SET SPECIFICATION = 'instructions:\\n  response: altered';
CREATE AGENT broken FROM SPECIFICATION $$
instructions: [
$$;
CREATE AGENT IDENTIFIER($name) FROM SPECIFICATION $${}$$;
EXECUTE IMMEDIATE 'CREATE AGENT inner FROM SPECIFICATION $${}$$';
"""


def test_a_script_as_people_write_them(workspace, emulator):
    workspace.write("setup.SQL", "\ufeff" + SCRIPT.replace("\n", "\r\n"))
    errors = workspace.cli("import", "--stack", "dev", "setup.SQL", code=1).stderr
    assert [line.split(":")[2] for line in errors.splitlines() if "not imported" in line] == ["19", "20", "21"]
    assert emulator.logins == []

    short, sales = imported(workspace)["OTHER.TOOLS.SHORT"], imported(workspace)['OTHER.S."Sales Agent"']
    assert (short.spec, short.comment) == (spec("P&L; -- 5% {{x}} C:\\new"), "In double quotes")
    assert (short.profile, short.intelligence) == ({"display_name": 'It\'s "A"'}, True)
    assert sorted(map(str, short.grants)) == ["MONITOR to ANALYST", "USAGE to ANALYST", "USAGE to DB.READERS"]
    assert (sales.spec, sales.comment) == (spec("altered"), " It's é ")


@pytest.mark.parametrize(
    ("before", "name"),
    [
        ("USE WAREHOUSE w; USE SECONDARY ROLES NONE; CREATE DATABASE ROLE r", "DB.S.A"),
        ("USE other.tools", "OTHER.TOOLS.A"),
        ("CREATE DATABASE IF NOT EXISTS other; CREATE OR REPLACE SCHEMA tools", "OTHER.TOOLS.A"),
        ("USE SCHEMA IDENTIFIER($chosen)", None),
    ],
)
def test_a_short_name_lands_where_the_script_would_have_put_it(workspace, before, name):
    workspace.write("a.sql", f"{before}; CREATE AGENT a FROM SPECIFICATION $$models: {{}}$$")
    written = workspace.cli("import", "--stack", "dev", "a.sql", code=0 if name else 1).stdout
    assert written.split()[1:] == ([name] if name else [])


def test_sources_that_are_not_there(workspace, emulator):
    emulator.script.missing = ["DB.NOPE"]
    assert "cannot be read" in workspace.cli("import", "--stack", "dev", "nope.sql", code=1).stderr
    assert "cannot see the schema DB.NOPE" in workspace.cli("import", "--stack", "dev", "db.nope", code=1).stderr
    assert "sees no agent" in workspace.cli("import", "--stack", "dev", "db.s", code=1).stderr
    assert "is not DB.SCHEMA" in workspace.cli("import", "--stack", "dev", "helper", code=2).stderr
