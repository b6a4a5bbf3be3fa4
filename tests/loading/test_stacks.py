import json

import pytest

from agent_provider.definition.names import Name
from agent_provider.loading.files import Folder
from agent_provider.loading.project import Project
from agent_provider.loading.stack_config import EngineConfig
from support.samples import CASE, analyst, calling, spec, tool

STACK = "stacks/Pulumi.dev.yaml"
HEAD = "config:\n  cortex-agents:database: DB\n  cortex-agents:schema: S\n"


def helper(workspace):
    stack = workspace.load()
    assert stack.problems.errors == []
    return stack.agents[Name("DB", "S", "HELPER")].definition


def test_vars_and_prompts_fill_values_and_cannot_change_structure(workspace):
    workspace.stack(vars={"seconds": 30, "tone": 'x"\ntools: [1]'})
    workspace.write("stacks/prompts/style.md", "\ufeff\r\nBe ${var.tone}.\r\nIn ${var.stack}. $${var.kept}\r\n\r\n")
    response = "${prompt.style} $${prompt.style} $$${var.database} ${other} $5"
    workspace.agent(
        spec=spec(response, orchestration={"budget": {"seconds": "${var.seconds}"}}), comment="${var.seconds}"
    )
    agent = helper(workspace)
    filled = 'Be x"\ntools: [1].\nIn dev. ${var.kept} ${prompt.style} $${var.database} ${other} $5'
    assert (agent.spec, agent.comment) == (spec(filled, orchestration={"budget": {"seconds": 30}}), "30")


@pytest.mark.parametrize("as_text", [False, True])
def test_an_override_merges_and_matches_tools_by_name(workspace, as_text):
    written = analyst() | {"models": {"orchestration": "auto"}}
    written["tools"] += [tool("web_search", "Web", description="old"), tool("data_to_chart", "Chart")]
    workspace.agent(spec=json.dumps(written) if as_text else written, comment="Gone")
    patch = [tool("web_search", "New"), {"tool_spec": {"name": "Web", "description": "in ${var.stack}"}}]
    patch.append({"tool_spec": {"name": "Revenue"}, "remove": True})
    workspace.stack(overrides={"db.s.Helper": {"comment": None, "spec": {"models": None, "tools": patch}}})

    agent = helper(workspace)
    tools = [tool("web_search", "Web", description="in dev"), tool("data_to_chart", "Chart"), tool("web_search", "New")]
    assert (agent.spec, agent.comment) == (spec(tools=tools, tool_resources={}), "")


def test_an_agent_can_be_left_out_of_one_stack_or_in_only_one(workspace):
    workspace.agent(spec=spec("${var.only_elsewhere}"))
    workspace.agent("trial", spec=spec(), enabled=False)
    workspace.stack(overrides={"helper": {"enabled": False}, "trial": {"enabled": True}})
    assert (workspace.problems(), list(workspace.load().agents)) == ([], [Name("DB", "S", "TRIAL")])


BAD_AGENTS = {
    "unknown key": ("spec: {}\ncoment: x", ":2:1: error: unknown key 'coment'. Did you mean 'comment'?"),
    "bare spec": ("instructions: {}\nspec: {}", ":1:1: error: unknown key 'instructions'. Move it under `spec`"),
    "no spec": ("comment: x", ":1:1: error: `spec` is missing"),
    "unknown expectation": (
        "spec: {}\nsmoke:\n  - ask: a\n    expect: {contain: b}",
        ":4:14: error: unknown key 'contain'. Did you mean 'contains'?",
    ),
    "no question": ("spec: {}\nsmoke:\n  - name: a", ":3:5: error: a case needs either `ask` or `turns`"),
    "bad pattern": ("spec: {}\nsmoke:\n  - {ask: a, expect: {matches: '('}}", ":3:32: error: '(' is not a regular"),
    "misspelt tool": (
        "spec: {}\nsmoke:\n  - {ask: a, expect: {not_tools: [X]}}",
        ":3:35: warning: the agent has no tool 'X'",
    ),
    "name with a space": ("name: Sales Agent\nspec: {}", """both kinds of quotes: '"Sales Agent"'"""),
    "reserved alias": ("spec: {}\nalias: live", ":2:8: error: Snowflake reserves the alias LIVE"),
    "missing prompt": (
        "spec: {}\ncomment: ${prompt.nope}",
        ":2:10: error: there is no prompt 'nope'. Write it in stacks/prompts/nope.md",
    ),
}


@pytest.mark.parametrize(("text", "expected"), BAD_AGENTS.values(), ids=BAD_AGENTS)
def test_a_bad_agent_file(workspace, text, expected):
    workspace.write("stacks/agents/helper.yaml", text)
    (problem,) = workspace.problems()
    assert expected in problem


BAD_STACKS = {
    "secret var": (
        "  cortex-agents:vars:\n    key:\n      secure: v1:abc",
        ":5:5: error: a secret cannot be used here",
    ),
    "secret override": (
        "  cortex-agents:overrides:\n    helper: {comment: {secure: 'v1:a'}}",
        ":5:14: error: a secret",
    ),
    "override for nobody": (
        "  cortex-agents:overrides:\n    helpr: {comment: x}",
        ":5:5: error: this override is for no agent: HELPR. Did you mean 'HELPER'?",
    ),
    "mistake in an override": (
        "  cortex-agents:overrides:\n    helper:\n      spec: {name: x}",
        ":6:14: error: 'name' does not belong",
    ),
    "unknown setting": ("  cortex-agents:protekt: true", ":4:3: error: unknown key 'protekt'. Did you mean 'protect'?"),
    "wrong choice": ("  updateStrategy: swap", ":4:19: error: `updateStrategy` must be 'alter' or 'replace'"),
    "built-in var": ("  cortex-agents:vars: {stack: x}", ":4:24: error: the var 'stack' is built in"),
    "var in a var": ("  cortex-agents:vars: {a: '${var.stack}'}", ":4:27: error: a var cannot use vars"),
    "number that Pulumi respells": ("  cortex-agents:vars: {a: 1.10}", ":4:27: error: Pulumi respells 1.10"),
    "plain password": (
        "  pulumi-python:snowflake:\n    password: hunter22",
        ":5:5: error: the credential 'password' is in plain text",
    ),
    "plain key": (
        "  pulumi-python:snowflake: {private_key: hunter22}",
        "--secret --path pulumi-python:snowflake.private_key",
    ),
    "connection elsewhere": ("  cortex-agents2:snowflake: {account: a}", "read from pulumi-python:snowflake only"),
    "stale adopt": ("  cortex-agents:adopt: [gone]", ":4:25: warning: no agent file defines gone"),
    "broken": ("  a: [", "not valid YAML"),
}


@pytest.mark.parametrize(("text", "expected"), BAD_STACKS.values(), ids=BAD_STACKS)
def test_a_bad_stack_file(workspace, text, expected):
    workspace.agent(spec=spec("${var.database}"))
    workspace.write(STACK, f"{HEAD}{text}\n")
    (problem,) = workspace.problems()
    assert problem.startswith(STACK) and expected in problem and "hunter22" not in problem


def test_a_mistake_in_a_prompt_is_placed_in_the_prompt(workspace):
    workspace.write("stacks/prompts/a.md", "\nFine.\nUse ${var.nope} and ${prompt.a}.")
    workspace.agent(spec=spec("${prompt.a}"))
    assert [each.partition(" error")[0] for each in workspace.problems()] == [
        f"stacks/prompts/a.md:3:{n}:" for n in (5, 21)
    ]


def test_prompts_cannot_multiply_without_limit(workspace):
    workspace.write("stacks/prompts/a.md", "x" * 900_000)
    workspace.agent(spec=spec("${prompt.a}" * 50_000))
    assert "add more than the limit" in workspace.problems()[0]


def test_no_agents_no_database_and_two_files_for_one_agent(workspace):
    assert "there is no .yaml, .yml or .json agent file" in workspace.problems()[0]
    workspace.agent(spec=spec())
    workspace.agent("other", name='"HELPER"', spec=spec())
    assert workspace.problems() == [
        "stacks/agents/other.yaml:1:1: error: stacks/agents/helper.yaml also defines HELPER. Rename or remove one"
    ]
    workspace.write(STACK, "config:\n  cortex-agents:schema: S\n")
    assert "pulumi config set cortex-agents:database" in workspace.problems()[0]


def test_callers_come_after_callees_and_cycles_and_absent_callees_are_errors(workspace):
    workspace.agent("a", spec=calling("db.s.b"))
    workspace.agent("b", spec=calling("c"))
    workspace.agent("c", spec=calling("elsewhere.s.outsider"))
    stack = workspace.load()
    assert [name.name for name in stack.agents] == ["C", "B", "A"]
    assert [name.name for name in stack.reached_from(Name("DB", "S", "A"))] == ["B", "C"]

    workspace.agent("c", spec=calling("a"))
    assert "in a cycle: A -> B -> C -> A" in workspace.problems()[0]
    workspace.stack(overrides={"c": {"enabled": False}})
    assert workspace.problems()[0].startswith(
        "stacks/agents/b.yaml:10:19: error: this calls DB.S.C, which the stack leaves out"
    )


def test_a_stack_file_means_the_same_after_pulumi_has_saved_it(workspace):
    workspace.agent(spec=spec("${var.day} ${var.flag}"))
    workspace.write(
        STACK,
        HEAD
        + '  cortex-agents:gate: "false"\n  cortex-agents:policy: ""\n'
        + "  cortex-agents:vars:\n    day: 2027-01-01 00:00:00 +0000 UTC\n    flag: no\n",
    )
    assert helper(workspace).spec == spec("2027-01-01 no")
    assert workspace.load().config.settings.gate is False


def test_the_engines_values_win_over_the_file(workspace):
    workspace.agent(spec=spec("${var.a}"))
    workspace.stack(vars={"a": "file"}, gate=False)
    values = {"cortex-agents:database": "DB", "cortex-agents:schema": "S", "cortex-agents:vars": '{"a": "engine"}'}
    stack = Project(Folder(workspace.path)).load("dev", EngineConfig(values))
    assert [agent.definition.spec for agent in stack.agents.values()] == [spec("engine")]
    assert stack.config.settings.gate is True

    stack = Project(Folder(workspace.path)).load("dev", EngineConfig(values, ["cortex-agents:vars"]))
    assert "configuration key cortex-agents:vars: error: a secret" in str(stack.problems.errors[0])


def test_project_level_settings_apply_unless_the_stack_has_its_own(workspace):
    workspace.write(
        "Pulumi.yaml", workspace.read("Pulumi.yaml") + "config:\n  schema: OTHER\n  vars: {value: {a: shared}}\n"
    )
    workspace.agent(spec=spec("${var.a}"))
    assert helper(workspace).spec == spec("shared")


POLICY = {
    "models": ({"models": ["claude-opus-5"]}, "orchestration: auto", "does not allow the model 'auto'"),
    "toolTypes": (
        {"toolTypes": ["cortex_search"]},
        "type: cortex_analyst",
        "does not allow 'cortex_analyst_text_to_sql' tools",
    ),
    "maxBudget": ({"maxBudget": {"seconds": 59}}, "seconds: 60", "budget.seconds to be set, from 1 to 59"),
    "no budget is no limit": ({"maxBudget": {"tokens": 10}}, "tokens: 0", "budget.tokens"),
    "databases": ({"databases": ["prod"]}, "semantic_view:", "does not allow the semantic view DB.DATA.REVENUE"),
    "forbiddenRoles": ({"forbiddenRoles": ["Public"]}, "- public", "forbids grants to PUBLIC"),
    "requireSmoke": ({"requireSmoke": True}, "spec:", "requires smoke tests"),
}


@pytest.mark.parametrize(("policy", "line", "fragment"), POLICY.values(), ids=POLICY)
def test_policy(workspace, policy, line, fragment):
    extras = {"models": {"orchestration": "auto"}, "orchestration": {"budget": {"seconds": 60, "tokens": 0}}}
    workspace.agent(spec=analyst() | extras, grants={"usage": ["analyst", "public"]})
    workspace.stack(policy=policy)
    (problem,) = workspace.load().problems
    assert fragment in problem.message
    assert line in workspace.read(problem.place.path).splitlines()[problem.place.line - 1]


def test_a_var_that_breaks_policy_is_placed_in_the_stack_file(workspace):
    workspace.agent(spec=spec(models={"orchestration": "${var.model}"}), smoke=[CASE])
    workspace.stack(vars={"model": "cheap"}, policy={"models": "dear", "requireSmoke": True}, gate=False, smoke=False)
    assert [(each.place.path, each.place.line) for each in workspace.load().problems] == [(STACK, 5), (STACK, 10)]
