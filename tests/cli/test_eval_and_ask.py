import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from agent_provider.emulator import Reply, Script
from support.samples import CASE, NAME, analyst, create_by_hand, runs, spec, writes

EVAL = ("eval", "--stack", "dev")
REPORTS = ("--json", "r.json", "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html")


@pytest.fixture
def forty(workspace, emulator):
    create_by_hand(emulator, "old")
    workspace.agent(spec=spec("new"), evals={"file": "set.csv"})
    workspace.write("stacks/evals/set.csv", "ask,contains\n" + "".join(f"Question {n}?,right\n" for n in range(40)))
    emulator.script.replies = [Reply(text="right")]
    return emulator.script.replies


def test_one_broken_case_of_forty_is_stopped_and_named(workspace, emulator, forty):
    forty.insert(0, Reply(spec="new", question=" 17", text="wrong"))
    assert "regressed eval: Question 17?" in workspace.cli(*EVAL, code=1).stdout
    assert writes(emulator.statements) == []
    assert "40 of 40" in workspace.cli(*EVAL, "--deployed").stdout


def test_two_cases_that_always_failed_ship(workspace, forty):
    forty.insert(0, Reply(question=" 1[78]", text="wrong"))
    assert workspace.cli(*EVAL, "--junit", "r.xml").stdout.count("still failing") == 2
    suite = ElementTree.parse(workspace.path / "r.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["41", "0", "2"]


def test_a_figure_follows_the_table_and_three_percent_off_is_stopped(workspace, emulator):
    workspace.agent(spec=spec(), evals={"cases": [{"ask": "Net?", "expect": {"result": "SELECT net FROM t"}}]})
    for in_table, said, code in [(48210.55, "48.2K", 0), (51377, "51,377", 0), (51377, "52,918", 1)]:
        emulator.script.queries = [{"query": "net", "rows": [{"NET": in_table}]}]
        emulator.script.replies = [Reply(text=f"USD {said}")]
        workspace.cli(*EVAL, code=code)


def test_another_model_is_compared_with_the_deployed_agent(workspace, forty):
    forty[:0] = [Reply(spec="haiku", question=" 2\\?", text="wrong"), Reply(spec="old", question=" 25", text="wrong")]
    printed = workspace.cli(*EVAL, "--model", "claude-haiku-4-5", "--case", "question 2", "--json", "-", code=1).stdout
    report = json.loads(printed)[NAME]
    changes = {case["name"]: case["change"] for case in report["cases"] if case["change"]}
    assert changes == {"Question 2?": "broke", "Question 25?": "fixed"}
    assert [(side["name"], side["cases"]) for side in report["firstAttempts"]] == [
        ("claude-haiku-4-5", 11),
        ("deployed", 11),
    ]


@pytest.mark.parametrize("reveal", [(), ("--reveal",)])
def test_business_data_is_in_reports_only_when_revealed_and_stays_text(workspace, emulator, reveal):
    secrets = ["ANSWER1", "SQL2", "ERROR3", "48213", "REASON5"]
    text = "ANSWER1 <script>x</script> `` ![i](x) @all \x1b[2J"
    emulator.script.replies = [
        Reply(question="A", text="No", tool_errors={"Revenue": "ERROR3"}),
        Reply(text=text, tools=["Revenue"], sql="SQL2"),
    ]
    emulator.script.queries = [{"query": ".", "rows": [{"V": "48213"}]}]
    emulator.script.verdicts = [{"passed": False, "reason": "REASON5"}]
    cases = [{"ask": "<b>B</b>", "expect": {"result": "SELECT 1"}}, {"ask": "C", "expect": {"rubric": "Kind"}}]
    workspace.agent(spec=analyst(), smoke=[{"ask": "A"}], evals={"cases": cases})

    output = workspace.cli(*EVAL, *REPORTS, *reveal, code=1).output
    for report in (output, *map(workspace.read, REPORTS[1::2])):
        assert [secret for secret in secrets if secret in report] == (secrets if reveal else [])
        assert "\x1b" not in report
    for page in (workspace.read("r.html"), MarkdownIt().render(workspace.read("r.md"))):
        assert "&lt;b&gt;B" in page and "<script" not in page and "<img" not in page


def test_mistakes_cost_no_run(workspace, emulator):
    workspace.agent(spec=spec(), smoke=[CASE])
    assert "Did you mean 'greets'" in workspace.cli(*EVAL, "--case", "greats", code=1).stderr
    assert "not deployed" in workspace.cli(*EVAL, "--deployed", code=1).stdout
    for flags in (("--deployed", "--compare"), ("--role", "a b"), ("--json", "-", "--html", "-")):
        workspace.cli(*EVAL, *flags, code=2)
    assert not emulator.statements


def test_the_examples_golden_set_passes(workspace):
    assert "6 of 6 answers passed" in workspace.use_example().cli("eval", "--stack", "local").stdout


def test_ask_shows_all_of_an_answer_and_releases_nothing(workspace, emulator):
    workspace.agent(spec=analyst("new"))
    ask = ("ask", "--stack", "dev", "helper", "Revenue?")
    assert "add --candidate" in workspace.cli(*ask, code=1).stderr

    create_by_hand(emulator, "old")
    emulator.script.replies = [
        Reply(spec="new", text="[red]Here", table=[{"JOB": "Welder"}], tools=["Revenue"], sql="SELECT job")
    ]
    shown = workspace.cli(*ask, "--compare").stdout
    assert all(
        part in shown for part in ("are: old", "[red]Here", "JOB", "Welder", "Tool Revenue", "SELECT job", "tokens")
    )
    assert (len(runs(emulator.statements)), writes(emulator.statements)) == (2, [])

    data = json.loads(workspace.cli(*ask, "--candidate", "--role", "analyst", "--json", "-").stdout)
    assert (data["candidate"]["tables"][0]["rows"], emulator.logins[-1].role) == ([["Welder"]], "ANALYST")


def test_smoke_takes_a_role_and_a_case_and_asks_no_evals(workspace, emulator):
    workspace.agent(spec=spec("secret"), smoke=[CASE, {"ask": "Other?"}], evals={"cases": [CASE]})
    flags = ("--candidate", "--role", "analyst", "--case", "GREET", "--reveal")
    assert "secret" in workspace.cli("smoke", "--stack", "dev", *flags).stdout
    assert (len(runs(emulator.statements)), emulator.logins[-1].role) == (1, "ANALYST")


@pytest.mark.parametrize(
    "script",
    [
        {"replies": [{"error": "No account for Ada Quill"}]},
        {"replies": [{"raw": {"status": "error", "error": {"code": "399504", "message": "Ada Quill"}}}]},
        {
            "faults": [
                {"kind": "error", "code": 399504, "statement": "AGENT_RUN", "message": "Ada Quill", "times": None}
            ]
        },
    ],
    ids=["in the reply", "half way", "of the statement"],
)
def test_only_the_number_of_a_runs_error_is_public(workspace, emulator, script):
    emulator.script = Script(**script)
    workspace.agent(spec=spec(), smoke=[CASE])
    for reveal in ((), ("--reveal",)):
        output = workspace.cli(*EVAL, *REPORTS, "--verbose", *reveal, code=1).output
        for text in (output, *map(workspace.read, REPORTS[1::2])):
            assert ("error 399504" in text, "Quill" in text) == (True, bool(reveal))


def test_every_report_names_the_judge_and_counts_apart_what_only_ran(workspace, emulator):
    emulator.script.verdicts = [{}]
    workspace.agent(spec=spec(), evals={"file": "set.csv"})
    workspace.write("stacks/evals/set.csv", "ask,rubric,owner\nKind?,Is kind,\nHello?,,\nHi?,,\n")
    result = workspace.cli(*EVAL, *REPORTS)
    assert "warning: row 1, column 'owner': this column is ignored" in result.stderr
    for text in (result.stdout, *map(workspace.read, REPORTS[1::2])):
        assert "2 cases expect nothing, and only ran" in text and "The judge was claude-sonnet-5" in text
        assert "' flaky" not in text
        assert "3 of 3 answers passed" in text
