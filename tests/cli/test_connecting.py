"""How commands find a stack and its connection. ESC needs Pulumi Cloud, so a script stands in for the CLI."""

import json
import sys

import pytest

from agent_provider.definition.names import Name
from agent_provider.definition.references import called_agents
from support.samples import CASE, create_by_hand, spec


@pytest.fixture
def pulumi(workspace, emulator, tmp_path):
    """What `pulumi` prints for each command line. It refuses any other."""
    create_by_hand(emulator)
    workspace.agent(spec=spec(), smoke=[CASE])
    program = tmp_path / "bin/pulumi"
    program.parent.mkdir()
    workspace.environment["PATH"] = str(program.parent)

    def prints(answers):
        program.write_text(f"#!{sys.executable} -S\nimport sys\nprint({answers!r}[' '.join(sys.argv[1:])])")
        program.chmod(0o700)

    return prints


def with_environment(workspace, environment):
    workspace.write("stacks/Pulumi.dev.yaml", f"environment: {environment}\n{workspace.read('stacks/Pulumi.dev.yaml')}")


def test_a_stack_may_be_named_with_its_organization(workspace):
    workspace.agent(spec=spec("${var.stack}"))
    for name in ("acme/dev", "acme/cortex-agents/dev"):
        assert "response: dev\n" in workspace.cli("sql", "--stack", name).stdout
        workspace.cli("check", "--stack", name)
    assert "ORG/NAME" in workspace.cli("sql", "--stack", "acme/", code=2).stderr


@pytest.mark.parametrize("environment", ["[base, data/login]", "{imports: [base, data/login]}"])
def test_commands_see_escs_variables_and_show_its_diagnostics(workspace, emulator, pulumi, environment):
    emulator.script.credentials = ["from-esc"]
    with_environment(workspace, environment)
    base = {"environmentVariables": {"SNOWFLAKE_PASSWORD": "stale", "SNOWFLAKE_USER": "robot"}}
    pulumi(
        {
            "env open --format=json -- acme/default/base": json.dumps(base),
            "env open --format=json -- acme/data/login": '{"environmentVariables": {"SNOWFLAKE_PASSWORD": "from-esc"}}',
            "config get pulumi-python:snowflake --json --stack=acme/dev": '{"objectValue": {}}\nunknown key',
        }
    )
    said = workspace.cli("smoke", "--stack", "acme/dev").stderr
    assert "says:\nunknown key" in said
    assert "from-esc" not in said
    assert [login.accepted for login in emulator.logins] == [True]


def test_output_that_is_not_json_is_not_shown(workspace, pulumi):
    with_environment(workspace, "[base]")
    pulumi({"env open --format=json -- base": "password=hunter2"})
    said = workspace.cli("smoke", "--stack", "dev", code=1).stderr
    assert "printed no JSON" in said
    assert "hunter2" not in said


def test_a_routers_subagent_is_found_by_its_source_if_it_has_one():
    subagents = [{"name": "Sales desk", "source": {"fqn": "DB.S.SALES"}}, {"name": "DB.S.SUPPORT"}]
    called = called_agents(Name("DB", "S", "ROUTER"), {"tool_resources": {"router": {"subagents": subagents}}})
    assert {name.name: path[3:] for name, path in called.items()} == {
        "SALES": (0, "source", "fqn"),
        "SUPPORT": (1, "name"),
    }
