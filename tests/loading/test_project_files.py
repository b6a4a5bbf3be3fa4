"""Files and keys that Pulumi or Snowflake would take for something other than what was meant."""

import pytest

from agent_provider.loading.files import Folder
from agent_provider.loading.project import Project
from agent_provider.loading.stack_config import EngineConfig
from support.samples import spec, tool

STACK = "stacks/Pulumi.dev.yaml"
HEAD = "config:\n  cortex-agents:database: DB\n  cortex-agents:schema: S\n"
POLICY = "{forbiddenRoles: [PUBLIC]}"


@pytest.fixture
def project(workspace):
    workspace.agent("sales", spec=spec())
    return workspace


def only(workspace):
    (problem,) = workspace.problems()
    return problem


SLIPS = ["cortex_agents:policy", "Cortex-Agents:policy", "cortexagents:Policy", "cortex-agent:policy"]
SLIPS += ["cortex-agnets:policy", "pulumi-cortex-agents:policy", "cortex-agents.policy", "policy"]
MISPLACED = [f"  {key}: {POLICY}" for key in SLIPS]
MISPLACED += [f"{key}: {POLICY}" for key in ("cortex-agents:policy", "cortex_agents:policy", "policy")]
MISPLACED += [f"{parent}: {{'cortex-agents:policy': {POLICY}}}" for parent in ("Config", "  aws:tags")]
MISPLACED += [f"  cortex-agents: {{policy: {POLICY}}}"]


@pytest.mark.parametrize("line", MISPLACED)
def test_a_policy_that_nothing_would_read_is_an_error_that_names_the_key(project, line):
    project.edit("Pulumi.yaml", "name: cortex-agents", "name: bots")
    project.write(STACK, f"{HEAD}{line}\n")
    assert only(project).startswith(f"{STACK}:4:") and "error" in only(project)
    assert "`cortex-agents:policy`" in only(project)


def test_the_same_in_the_project_file_and_from_the_engine(project):
    original = project.read("Pulumi.yaml")
    for added in (f"cortex-agents:policy: {POLICY}", f"config:\n  cortex-agents:policy: {POLICY}"):
        project.write("Pulumi.yaml", original + added)
        assert only(project).startswith("Pulumi.yaml:") and "`cortex-agents:policy" in only(project)
    project.write("Pulumi.yaml", original)
    values = {"cortex-agents:database": "DB", "cortex-agents:schema": "S", "cortex_agents:gate": "false"}
    (problem,) = Project(Folder(project.path)).load("dev", EngineConfig(values)).problems
    assert "`cortex-agents:gate`" in problem.message


@pytest.mark.parametrize("name", ["bots", "cortex_agents"])
def test_other_programs_keys_are_left_alone(project, name):
    project.edit("Pulumi.yaml", "name: cortex-agents", f"name: {name}")
    keys = ["aws:policy: {a: b}", "database: MINE", "cortex-search:schema: X", "region: {vars: 1}"]
    project.write(STACK, "secretsprovider: passphrase\n" + HEAD + "".join(f"  {key}\n" for key in keys))
    assert project.problems() == []


@pytest.mark.parametrize("suffix", ["yml", "json", "YAML"])
def test_a_stack_file_that_pulumi_does_not_read(project, suffix):
    project.write(f"stacks/Pulumi.dev.{suffix}", HEAD)
    start = f"stacks/Pulumi.dev.{suffix}:1:1: error: Pulumi reads {STACK}, and never this file. "
    assert only(project) == f"{start}Move its settings there, and delete it"
    (project.path / STACK).unlink()
    assert only(project) == f"{start}Rename it"


def test_stack_files_end_as_the_project_file_does(project):
    (project.path / "Pulumi.yaml").rename(project.path / "Pulumi.yml")
    assert "Pulumi reads stacks/Pulumi.dev.yml" in only(project)
    (project.path / STACK).rename(project.path / "stacks/Pulumi.dev.yml")
    assert project.problems() == []


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ({"agents/a": ".", "agents/b": "."}, "leads back"),
        ({"agents/up": ".."}, "leads back"),
        ({"agents/out": "../other", "other/in": "../agents"}, "leads back"),
        ({"prompts/a": "."}, "leads back"),
        ({"agents/a.yaml": "b.yaml", "agents/b.yaml": "a.yaml"}, "leads nowhere"),
        ({"agents/team": "../gone"}, "leads nowhere"),
        ({"agents/a": "../0"} | {f"{n}/{side}": f"../{n + 1}" for n in range(30) for side in "ab"}, "over the limit"),
    ],
)
def test_links_that_loop_or_dangle(project, links, cause):
    (project.path / "stacks/30").mkdir()
    for link, target in links.items():
        (project.path / "stacks" / link).parent.mkdir(exist_ok=True)
        (project.path / "stacks" / link).symlink_to(target)
    assert cause in only(project)


def test_other_links_are_followed_and_an_editors_lock_is_passed_over(project):
    project.write("team/stock.yaml", "spec: {}")
    (project.path / "stacks/agents/team").symlink_to("../../team")
    (project.path / "stacks/agents/.#sales.yaml").symlink_to("someone@host")
    assert (project.problems(), len(project.load().agents)) == ([], 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Be kind.\r\n<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> main\r\n", ":2:1: error: this is a merge conflict"),
        ("a\nb\n>>>>>>> main", ":3:1: error: this is a merge conflict"),
        ("a\n\0\0\0", ":2:1: error: this line holds a NUL"),
        ("Be kind".encode("utf-16-le"), ":1:1: error: this line holds a NUL"),
    ],
)
@pytest.mark.parametrize("path", ["stacks/prompts/style.md", "stacks/agents/other.yaml"])
def test_a_damaged_file(project, path, text, expected):
    project.write(path, text)
    assert only(project).startswith(path + expected)


def test_markdown_that_only_resembles_a_conflict(project):
    project.write("stacks/prompts/style.md", "Answers\n=======\n>>>>>>>> deep\n <<<<<<< shown\n")
    assert project.problems() == []


@pytest.mark.parametrize("stem", ["sales_BACKUP_123", "sales_REMOTE_9", "gone_LOCAL_41", "sales.BASE.77"])
def test_what_a_merge_tool_left(project, stem):
    project.agent(stem, spec=spec())
    assert "a merge tool left behind" in only(project) and len(project.load().agents) == 1


@pytest.mark.parametrize("stem", ["sales copy", "sales - Copy (2)", "sales (1)", "sales.orig"])
def test_a_stray_copy_unless_it_has_a_name_of_its_own(project, stem):
    project.agent(stem, spec=spec())
    assert "stray copy of stacks/agents/sales.yaml" in only(project)
    project.agent(stem, name="other", spec=spec())
    assert project.problems() == []


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Here is the file:\n\n```yaml\nspec: {}\n```\n", 3),
        ("spec:\n  instructions:\n    response: |\n      ```sql\n      ```\n```\n\nHope this helps: yes\n", 6),
        ("  ~~~yaml\n  comment: a\n  spec: {}\n  ~~~\n", 1),
        ('```json\n{\n  "comment": "a",\n  "spec": {}\n}\n```', 1),
        ("spec: |\n  ```yaml\n  models: {}\n  ```\n", 2),
    ],
)
def test_a_markdown_fence_is_named_wherever_it_is(project, text, line):
    project.write("stacks/agents/sales.yaml", text)
    assert only(project).startswith(f"stacks/agents/sales.yaml:{line}:") and "Markdown fence" in only(project)


def test_messages_name_the_tools(project):
    project.agent("sales", spec=spec(tools=[tool("web_search", "News"), tool("data_to_chart", "Chart")]))
    project.stack(policy={"toolTypes": ["data_to_chart"]})
    assert "Remove the tool 'News' from this stack, which allows: data_to_chart" in only(project)
    project.stack(overrides={"sales": {"spec": {"tools": [{"tool_spec": {"name": "Web"}, "remove": True}]}}})
    assert "no tool 'Web' to remove. Its tools are 'News', 'Chart'" in only(project)
