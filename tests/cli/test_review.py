import re

import pytest
from markdown_it import MarkdownIt

from support.docs import assert_documented
from support.samples import CASE, analyst, calling, spec, tool


def review(workspace, *arguments):
    return workspace.cli("review", "--base", "HEAD", *arguments).stdout


def risks(text):
    return re.findall(r"^- \*\*(.*?):?\*\*", text, re.MULTILINE)


def test_a_pull_request_shows_its_four_changes_and_nothing_else(workspace):
    workspace.use_example().commit()
    workspace.git("branch", "--move", "--force", "main")
    assert "No agent and no setting changes" in review(workspace)
    sales = "stacks/agents/sales_assistant.yaml"
    workspace.edit(sales, "1 February", "1 April")
    workspace.edit(sales, "  tools:\n", "  tools:\n    - tool_spec: {type: cortex_search, name: Contracts}\n")
    workspace.edit(
        sales,
        "  tool_resources:\n",
        "  tool_resources:\n    Contracts:\n      search_service: ${var.database}.SALES.CONTRACTS\n",
    )
    workspace.edit(sales, "usage: [analyst]", "usage: [analyst, public]")
    workspace.remove("stock_planner")

    text = workspace.cli("review", "--base", "main").stdout
    assert risks(text) == ["Dropped", "Replaced", "New grant", "New tool"]
    assert re.findall(r"^`(.*)`\n```diff", text, re.MULTILINE) == [
        "grants",
        "spec.instructions.orchestration",
        "spec.tools.Contracts",
        "spec.tool_resources.Contracts",
    ]
    assert "SUPPORT_ASSISTANT" not in text
    assert_documented("docs/review.md", "review", text)


def test_a_shared_prompt_and_a_var_are_shown_once(workspace):
    workspace.use_example().commit()
    workspace.edit("stacks/prompts/house-style.md", "Never guess.", "Do not guess.")
    workspace.edit("stacks/Pulumi.staging.yaml", "claude-sonnet-5", "claude-opus-5")
    text = review(workspace)
    assert (text.count("Do not guess."), text.count("+ claude-opus-5"), text.count("```diff")) == (1, 1, 2)
    assert "| `prod` | 0 | 3 | 0 | 12 (up to 24 with retries) |" in text
    assert "Model changed" not in review(workspace, "--stack", "prod")


BASE = {"spec": analyst(), "smoke": [CASE | {"expect": {"contains": ["a", "b"]}}], "secure": True}
POLICY = {"models": ["auto"], "forbiddenRoles": ["public"], "requireSmoke": True, "databases": ["db", "other"]}
RISKS = {
    "Renamed": ({"name": "other"}, {}),
    "Moved": ({}, {"schema": "T"}),
    "New data source": ({"spec": analyst(view="OTHER.DATA.X")}, {}),
    "Test removed": ({"smoke": [{"ask": "Else?"}]}, {}),
    "Test weakened": ({"smoke": [CASE | {"expect": {"contains": ["a"]}}]}, {}),
    "Protection turned off": ({"protect": False}, {}),
    "No longer secure": ({"secure": False}, {}),
    "Gate turned off": ({}, {"gate": False}),
    "Replace turned on": ({}, {"updateStrategy": "replace"}),
    "Answers revealed": ({}, {"revealAnswers": True}),
    "Taken over": ({}, {"adopt": [{"name": "helper", "overwrite": True}]}),
    "Policy loosened": ({}, {"policy": POLICY | {"models": ["auto", "x"]}}),
}


@pytest.mark.parametrize("risk", RISKS)
def test_each_risk_is_named(workspace, risk):
    workspace.agent(**BASE)
    workspace.stack(policy=POLICY)
    workspace.commit()
    file, settings = RISKS[risk]
    workspace.agent(**BASE | file)
    workspace.stack(**{"policy": POLICY} | settings)
    assert risks(review(workspace)) == [risk]


def test_moving_or_reformatting_a_file_is_no_change(workspace):
    workspace.agent(spec=spec("x"))
    workspace.commit()
    workspace.remove("helper")
    workspace.write("stacks/agents/team/h.json", '{"name": "Helper", "spec": "instructions: {response: x}"}')
    assert "No agent and no setting changes" in review(workspace)


def test_a_caller_is_counted_in_the_runs(workspace):
    workspace.agent("caller", spec=calling("helper"), smoke=[{"turns": ["a", "b"], "attempts": 1}])
    workspace.agent(spec=spec("one"), smoke=[CASE])
    workspace.commit()
    workspace.agent(spec=spec("two"), smoke=[CASE])
    assert "| `dev` | 0 | 1 | 0 | 4 (up to 6 with retries) |" in review(workspace)


def test_a_base_that_does_not_validate_is_reviewed_and_none_of_its_code_runs(workspace):
    workspace.agent(spec=spec("one", name="misplaced"), coment="x")
    workspace.write("stacks/agents/broken.yaml", "spec: [")
    workspace.write("stacks/Pulumi.dev.yaml", "config: [")
    workspace.write("stacks/.gitattributes", "*.yaml filter=trap diff=trap\n")
    workspace.commit()
    for key in ("filter.trap.smudge", "diff.trap.textconv"):
        workspace.git("config", key, "touch ran")
    workspace.write("stacks/Pulumi.dev.yaml", "")
    workspace.stack()
    workspace.agent(spec=spec("two"))
    workspace.agent("broken", spec=spec())

    text = review(workspace)
    assert "The base does not validate" in text and "- one\n+ two" in text and "| `dev` | 1 | 1 | 0 |" in text
    assert not (workspace.path / "ran").exists()


def test_a_bad_head_or_ref_is_an_error(workspace):
    workspace.agent(spec=spec())
    workspace.commit()
    assert "git fetch" in workspace.cli("review", "--base=--output=x", code=1).stderr
    workspace.agent(spec=spec(), coment="x")
    assert "helper.yaml:4:1: error" in workspace.cli("review", "--base", "HEAD", code=1).stderr


def test_a_project_in_a_folder_of_its_repository(workspace):
    workspace.agent(spec=spec("one"))
    workspace.git("init", "..")
    workspace.git("add", "Pulumi.yaml", "stacks")
    workspace.git("commit", "--message", "Add")
    workspace.agent(spec=spec("two"))
    assert "- one\n+ two" in review(workspace)


def test_text_stays_inside_code(workspace):
    evil = "`` ```\n````\n@everyone <img src=x> [a](b) | \x1b[2J"
    workspace.agent(spec=spec())
    workspace.commit()
    tools = [tool(evil, evil)]
    workspace.agent(
        name=f'"{evil}"', spec=spec(evil, tools=tools), grants={"usage": f'"{evil}"'}, smoke=[{"ask": evil}]
    )
    text = review(workspace)
    outside = re.sub(r"(?s)<code.*?</code>", "", MarkdownIt("commonmark").enable("table").render(text))
    assert "everyone" in text and "\x1b" not in text
    assert not re.search("everyone|<img|href", outside)


def test_a_huge_review_fits_in_a_comment_and_says_what_it_left_out(workspace):
    for version in ("old", "new"):
        for number in range(40):
            workspace.agent(
                f"a{number}", spec=spec("".join(f"{version} {number} line {n} {'x' * 40}\n" for n in range(100)))
            )
        if version == "old":
            workspace.commit()
    text = review(workspace)
    assert len(text) < 65_536
    assert re.search(r"Left out to fit in a comment:\*\* \d+ changes", text)
    assert "more lines left out" in text
    assert text.count("```") % 2 == 0
