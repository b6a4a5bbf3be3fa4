"""The real Pulumi CLI, the real connector and the emulator."""

import json
import re
import textwrap

import pytest
import yaml

from agent_provider.definition.spec import digest
from agent_provider.emulator import Script
from agent_provider.resources import program
from support.docs import assert_documented
from support.samples import CASE, NAME, REAL_AGENTS, edit_live, needs_real_agents, response_of, runs, spec, tool, writes


def test_preview_up_no_op_change_drift_and_destroy(workspace, emulator):
    workspace.stack(protect=False, updateStrategy="replace")
    exact = {"big": 2**53 + 1, "none": None, "empty": {}, "list": [1.0, None], "text": " $$ \0\x1b <{%reset%}> 😀\n"}
    workspace.agent(spec=spec("one", experimental=exact), smoke=[CASE])
    workspace.agent("odd", name='"a::b\' %"', spec={})
    workspace.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = workspace.pulumi("preview")
    assert "agent_provider.resources.providers" in imported and " snowflake.connector" not in imported
    assert emulator.logins == []
    del workspace.environment["PYTHONPROFILEIMPORTTIME"]

    workspace.up()
    assert digest(emulator.served(NAME)["experimental"]) == digest(exact)
    assert len(emulator.logins) == 1
    outputs = workspace.outputs("--show-secrets")
    assert outputs["agents"][NAME] == {"name": NAME, "version": "VERSION$1"}
    assert outputs["smoke"][NAME]["greets"].keys() >= {"verdict", "tools", "seconds", "tokens", "runId", "answer"}
    assert outputs["smoke"][NAME]["greets"]["answer"] == "[emulator] My instructions are: one"
    assert outputs["smoke"]['DB.S."a::b\' %"'] == {"no cases": {"verdict": "untested"}}

    assert "My instructions" not in workspace.up("--expect-no-changes")
    assert emulator.statements == []

    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE FINANCE")
    workspace.agent(spec=spec("two"), smoke=[CASE])
    assert "My instructions" not in workspace.up("--diff")
    assert writes(emulator.statements)[0].startswith("CREATE OR REPLACE AGENT")
    assert (response_of(emulator), emulator.agent(NAME).grants) == ("two", [["USAGE", "ROLE", "FINANCE"]])

    workspace.agent(spec=spec("two"), smoke=[CASE], grants={"usage": "analyst"}, alias="production", intelligence=True)
    workspace.up()
    assert (runs(emulator.statements), len(emulator.agent(NAME).versions)) == ([], 1)

    edit_live(emulator, "theirs")
    emulator.sql(f"REVOKE USAGE ON AGENT {NAME} FROM ROLE ANALYST")
    workspace.pulumi("refresh", "--preview-only", "--expect-no-changes", fails=True)
    shown = workspace.pulumi("preview", "--refresh", "--diff")
    assert '~ instructions.response: "theirs" => "two"' in shown and '+ USAGE to ANALYST: "granted"' in shown
    workspace.up("--refresh")
    assert (response_of(emulator), len(emulator.agent(NAME).grants)) == ("two", 2)
    workspace.refresh("--expect-no-changes")
    assert "My instructions" not in workspace.state_text()

    assert "UNDROP AGENT" in workspace.destroy()
    assert emulator.store.names() == []


def test_a_diff_shows_the_line_and_the_tool_and_little_else(workspace):
    rules = [f"- Rule {number}: keep to what the tools return." for number in range(1, 61)]
    tools = [tool("web_search", f"Search{number}", description="Finds things") for number in range(1, 9)]
    workspace.agent(spec=spec("\n".join(rules), tools=tools))
    workspace.up()
    rules[29] = "- Rule 30: give every amount in euros."
    tools.insert(4, tool("data_to_chart", "Chart"))
    workspace.agent(spec=spec("\n".join(rules), tools=tools))

    shown = workspace.pulumi("preview", "--diff")
    change = textwrap.dedent(re.search(r"(?ms)^ +~ spec: .*?^ {8}}\n", shown)[0])
    assert len(re.findall(r"(?m)^ +[-+] - Rule", change)) == 2
    assert len(shown.splitlines()) < 45 and "Finds things" not in shown
    assert_documented(
        "README.md", "diff", "".join(f"{line.rstrip()}\n" for line in change.splitlines() if line.strip())
    )


@needs_real_agents
def test_public_specs_deploy_as_mappings_and_as_text(workspace, emulator):
    specs = {path.stem: path.read_text() for path in REAL_AGENTS.glob("spec_*.yaml")}
    for stem, text in specs.items():
        workspace.agent(f"{stem}_mapping", spec=yaml.safe_load(text))
        workspace.write(f"stacks/agents/{stem}_text.yaml", "spec: |1\n" + textwrap.indent(text, " ", lambda _: True))
    workspace.stack(references="warn")  # One has a placeholder for a name, and none has tests.
    workspace.up()
    for stem, text in specs.items():
        for form in ("mapping", "text"):
            (row,) = emulator.sql(f"DESCRIBE AGENT DB.S.{stem}_{form}")
            assert digest(json.loads(row["agent_spec"])) == digest(yaml.safe_load(text))
    workspace.refresh("--expect-no-changes")
    workspace.pulumi("preview", "--expect-no-changes")


@pytest.mark.parametrize("stack", ["dev", "staging"])
def test_the_other_shipped_stacks_deploy(team, stack):
    team.emulator.script = Script.load(team.workspace.use_example().path / "stacks/emulator.yaml")
    team.engine.run_program(lambda: program.register(team.workspace.load(stack)))
    assert (len(team.emulator.store.names()), len(team.emulator.views())) == (3, 2)


@pytest.mark.parametrize("stack", ["local", "prod"])
def test_a_shipped_stack_previews_and_deploys(workspace, emulator, stack):
    workspace.use_example().stack_name = stack
    for key in [key for key in workspace.environment if key.startswith("SNOWFLAKE_") and stack != "local"]:
        del workspace.environment[key]
    assert "6 to create" in workspace.pulumi("preview")
    if stack != "local":
        connection = "    emulator: account.db\n    emulator_script: stacks/emulator.yaml\n    role:"
        workspace.edit(f"stacks/Pulumi.{stack}.yaml", "    role:", connection)
    assert workspace.up().count('verdict : "passed"') == 6  # Five smoke cases and a golden set.
    if stack == "local":
        workspace.edit("stacks/views/revenue.sql", "SUM(margin) / SUM(net_revenue)", "AVG(margin / net_revenue)")
        stopped = re.search(r"(?ms)^    error: views: .*?\n\n", workspace.up(fails=True))[0]
        assert_documented("README.md", "gate", textwrap.dedent(stopped).rstrip() + "\n")
        workspace.refresh("--expect-no-changes")
        assert len(set(re.findall(r"(\w+) was dropped", workspace.destroy()))) == 3
    assert emulator.logins == []  # The shell's account is not mixed in.


def test_bad_input_deploys_nothing_and_shows_no_traceback(workspace, emulator):
    workspace.agent(spec=spec(), grants={"usage": "public"})
    workspace.write("stacks/agents/bad.yaml", "spec: {}\nspec: {}\n")
    workspace.stack(policy={"forbiddenRoles": ["PUBLIC"]})
    workspace.pulumi("config", "set", "--secret", "--path", "vars.key", "a-secret-var")
    output = workspace.up(fails=True)
    for expected in ("stacks/agents/bad.yaml:2:1: error: duplicate key", "a secret cannot be used", "policy forbids"):
        assert expected in output
    assert "a-secret-var" not in output + workspace.state_text()
    assert emulator.logins == [] and ":Agent" not in workspace.state_text()

    workspace.remove("bad")
    workspace.stack()
    del workspace.environment["SNOWFLAKE_ACCOUNT"]
    assert "the stack has no Snowflake connection" in workspace.up(fails=True)
