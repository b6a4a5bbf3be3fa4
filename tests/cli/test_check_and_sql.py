import json
import re
import subprocess
import sys

import jsonschema
import pytest
import yaml

from support.samples import ROOT, spec


def test_the_example_passes_in_every_stack(workspace):
    assert (
        workspace.use_example().cli("check").stderr
        == "Checked 3 agent files and 2 view files in 4 stacks: 0 errors, 0 warnings.\n"
    )


def test_every_problem_is_reported_in_one_run_and_once(workspace):
    workspace.stack("prod", vars={"only_prod": 1})
    workspace.write(
        "stacks/agents/a.yaml", "coment: x\nspec:\n  name: y\n  instructions: {response: '${var.only_prod}'}\n"
    )
    workspace.write("stacks/agents/b.yaml", "spec: [\n")

    lines = workspace.cli("check", code=1).stdout.splitlines()
    assert [line.partition(": error: ")[0].removeprefix("stacks/agents/") for line in lines] == [
        "a.yaml:1:1",
        "a.yaml:3:3",
        "a.yaml:4:28",
        "b.yaml:2:1",
    ]
    assert [line.endswith("(in dev)") for line in lines] == [False, False, True, False]
    assert len(workspace.cli("check", "--stack", "prod", code=1).stdout.splitlines()) == 3
    record = json.loads(workspace.cli("check", "--format", "json", code=1).stdout)[2]
    assert (record["path"], record["line"], record["severity"], record["stacks"]) == (
        "stacks/agents/a.yaml",
        4,
        "error",
        ["dev"],
    )


def test_text_cannot_drive_the_terminal_or_start_a_workflow_command(workspace):
    workspace.write("stacks/agents/a,\x1b[2J\n::x.yaml", 'name: a\nspec: {}\n"100%\\n::error::\\e[31m": 1')
    text, annotation = (workspace.cli("check", "--format", style, code=1).stdout for style in ("text", "github"))
    assert (text.count("\n"), annotation.count("\n"), "\x1b" in text + annotation) == (1, 1, False)
    assert annotation.startswith(
        "::error file=stacks/agents/a%2C\\u001b[2J%0A%3A%3Ax.yaml,line=3,col=1::unknown key '100%25"
    )


def test_exit_codes_and_where_to_run(workspace):
    workspace.agent(spec=spec(novelty=1))
    assert "warning" in workspace.cli("check").stdout
    assert "Did you mean 'dev'?" in workspace.cli("check", "--stack", "devv", code=1).stderr
    assert "has no agent 'nobody'" in workspace.cli("sql", "--stack", "dev", "nobody", code=1).stderr
    workspace.cli("sql", code=2)
    (workspace.path / "Pulumi.yaml").unlink()
    assert "cortex-agents init" in workspace.cli("check", code=1).stderr


@pytest.mark.parametrize("command", [["check"], ["review", "--base", "HEAD"], ["sql", "--stack", "prod"]])
def test_offline_commands_import_neither_pulumi_nor_the_connector(workspace, command):
    workspace.use_example().commit()
    program = [sys.executable, "-X", "importtime", "-c", "from agent_provider.cli.main import main; main()", *command]
    imported = subprocess.run(program, cwd=workspace.path, capture_output=True, text=True, check=True).stderr
    assert "agent_provider.loading" in imported
    assert not re.search(r"\| +(pulumi|snowflake)\b", imported)


@pytest.mark.parametrize("response", ["Line one.\nIt's 100% \\ fine; no\n", "costs $$", "no"])
def test_sql_runs_as_printed_and_gives_the_same_agent(workspace, emulator, response):
    workspace.agent(spec=spec(response), comment="team's C:\\new\\", secure=True)
    workspace.agent("other", spec=spec())
    printed = workspace.cli("sql", "--stack", "dev", "Helper").stdout
    emulator.sql(printed)
    assert (emulator.served("DB.S.HELPER"), emulator.agent("DB.S.HELPER").comment) == (
        spec(response),
        "team's C:\\new\\",
    )
    assert ("  response: |\n    Line one." in printed) == response.startswith("Line")


def test_the_shipped_schema_is_current_and_flags_mistakes(workspace):
    schema = json.loads((ROOT / "stacks/agent.schema.json").read_text())
    assert schema == json.loads(workspace.cli("schema").stdout), "run: cortex-agents schema > stacks/agent.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    for path in (ROOT / "stacks/agents").iterdir():
        assert path.read_text().startswith("# yaml-language-server: $schema=../agent.schema.json\n")
        validator.validate(yaml.safe_load(path.read_text()))
    validator.validate(
        {"spec": "models: {}", "secure": "${var.secure}", "smoke": [{"turns": ["a"], "tool_choice": "X"}]}
    )
    for mistake in ({"spec": {}, "coment": "x"}, {"spec": {"tools": [{"type": "x"}]}}, {"spec": {}, "secure": "maybe"}):
        assert not validator.is_valid(mistake)
