import csv
import io
import json
from contextlib import chdir

import pytest
import yaml

from agent_provider.definition.cases import MAX_EVALS, Case, GoldenSet
from agent_provider.emulator import Script
from agent_provider.loading.agents import define
from agent_provider.loading.nodes import from_python
from agent_provider.loading.problems import Place, Problems
from agent_provider.loading.reference_query import one_query
from agent_provider.loading.settings import Settings
from support.docs import example
from support.samples import ROOT, analyst, spec

CLEAN = 'ask,contains,result,tolerance\n"Sales, net?","a\nb",SELECT 1 FROM ${var.database}.T,0.01\nCaf\xe9?,c,,\n'


def agent_of(workspace):
    (agent,) = workspace.load().agents.values()
    return agent


def load(workspace, content, name="set.csv", agent_spec=None):
    workspace.agent(spec=agent_spec or spec(), evals={"file": name})
    workspace.write(f"stacks/evals/{name}", content)
    return agent_of(workspace).definition.evals


@pytest.mark.parametrize(
    "saved",
    [
        f"```csv\n{CLEAN}```",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Golden set;;;\n;;;\nQuestion;CONTAINS;Result; Tolerance \n"
        'Sales, net?;"a\nb";SELECT 1 FROM DB.T;0,01\n;;;\nCaf\xe9?;c\n',
        "sep=\t\nINPUT_QUERY\tcontains\tcontains\tresult\ttolerance\t\n"
        "Sales, net?\ta\tb\tSELECT 1 FROM DB.T;\t1%\n\nCaf\xe9?\t\tc",
    ],
)
def test_a_sheet_gives_the_same_cases_however_it_was_saved(workspace, saved):
    clean = load(workspace, CLEAN)
    assert clean.cases[0].checks == {
        ("contains", "a"),
        ("contains", "b"),
        ("result", "SELECT 1 FROM DB.T"),
        ("tolerance", 0.01),
    }
    assert (load(workspace, saved), workspace.problems()) == (clean, [])


def test_one_column_of_questions_may_hold_commas(workspace):
    assert [case.name for case in load(workspace, "Question\nSales, net?\n").cases] == ["Sales, net?"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('ask,max tokens\n"a\nb",5\nc,many', "set.csv:4:2: error: row 3, column 'max tokens': `max_tokens` must"),
        ("ask,result\na,DROP TABLE t", ":2:2: error: row 2, column 'result': `result` must be a query"),
        ("ask,contains\n,x", "row 2, column 'ask': the question is empty"),
        ("ask,contains\na,b,c", "row 2, column 3: the row has more cells"),
        ("ask,contains\n${var.nope},b", "row 2, column 'ask': the var 'nope' is not set"),
        ('ask,contains\n"a,b\nc,d', "row 2 cannot be read as CSV"),
        ("ask,question\na,b", "column 'question': the column 'ask' is `ask` too"),
        ("ask,contain,rubric\na,b,c", "warning: row 1, column 'contain': this column is ignored. Did you mean 'cont"),
        ("ask,must say\na,b", "error: row 1, column 'must say': this column is ignored, and no case expects anything"),
        ("ask,,rubric\na,b,c", "warning: row 1, column 2: this column is ignored"),
        (
            'ask,not_contains\na,"wage; tip"',
            """read as one text. For a list, put each item on its own line or write ["wage", "tip"]""",
        ),
        ("ask,contains\na,b\n\nask,not_contains\nc,d", ":4:1: error: row 4, column 'ask': a second table starts here"),
        ("ask,contains\na,b\nname,rubric,Question\nc,d,e", "row 3, column 'ask': a second table starts here"),
        ("ask\na\nb\nc\nask,contains\nd,e", "a second table starts here"),
        ("ask,not_contains\na,[wage]", 'write ["wage"]. If it is one text, write ["[wage]"]'),
        ("question,query\na,SELECT 1", "is `ask` too"),
        ("ask,answer,ground_truth\na,b,c", "the column 'answer' is `expected_answer` too"),
        ('ask,x\na,"{""ground_truth_output"": ""cut"', "row 2, column 'x': not valid YAML or JSON"),
        ('ask,x\na,"{""ground_truth_invocations"": [{""name"": 1}]}"', "has no `tool_name`"),
        ('ask,x\na,"{""ground_truth_invocations"": []}"', "asks that no tool is called, which is not checked"),
        ("ask,tools\na,Nope", "set.csv:2:2: warning: the agent has no tool 'Nope'"),
        ("ask,not_contains\na,#REF!", "broken formula"),
        ("a,b\nc,d", "no header"),
        ("ask\n", "no case"),
        ("ask\nCaf\xe9".encode("cp1252"), 'choose the format "CSV UTF-8"'),
        ("ask\n" + "q\n" * (MAX_EVALS + 1), "more than 5,000 cases"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_problem_names_its_place(workspace, content, problem):
    load(workspace, content)
    (found,) = workspace.problems()
    assert problem in found


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        *(
            (f"smoke:\n- ask: Q\n  expect:\n    {key}", "checks nothing")
            for key in ('contains: ""', "tools: []", "not_contains: #1", "rubric: ' '", "tolerance: 0.1")
        ),
        ("evals: {pass_rate: 0.9}", "has no case"),
        ("evals: {pass_rate: 80, cases: [{ask: Q}]}", "Write 0.8 for 80%"),
        ("evals: {file: ../agents/x.csv}", "there is no file"),
        ("evals: {file: set.xlsx}", "CSV UTF-8"),
        ("hold: true", "Move it to that stack's"),
    ],
)
def test_mistakes_in_an_agents_file(workspace, written, problem):
    workspace.write("stacks/agents/helper.yaml", f"spec: {{}}\n{written}\n")
    assert any(problem in str(error) for error in workspace.load().problems.errors)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 1; SELECT 2",
        "CALL p()",
        "WITH p AS PROCEDURE () RETURNS INT LANGUAGE SQL AS $$ 1 $$ CALL p()",
        "select system$wait(1)",
        "SELECT IDENTIFIER('SYSTEM$WAIT')(1)",
        "SELECT 1 ->> DROP TABLE t",
        "SELECT 1) x, (SELECT 2",
        "WITH a AS (SELECT 1) DELETE FROM t",
        "SELECT 'open",
        "SELECT 1 AS a, 2 AS A",
        "-- nothing",
    ],
)
def test_a_result_that_is_not_one_query_is_refused(query):
    with pytest.raises(ValueError, match="`result`"):
        one_query(query)


@pytest.mark.parametrize(
    "query", ["with a as (select ';call') select t.call, insert(x, 1, 1, 'y') from a t", "(SELECT 1) UNION (SELECT 2)"]
)
def test_a_query_loses_only_its_semicolon(query):
    assert one_query(f"{query}; -- done") == query


def test_overrides_and_settings(workspace):
    before = load(workspace, CLEAN)
    workspace.stack(overrides={"helper": {"evals": {"pass_rate": 0.9}, "hold": True}}, evals=False, judgeModel="m")
    agent = agent_of(workspace)
    assert agent.definition.evals == GoldenSet(before.cases, 0.9)
    assert (agent.options.hold, agent.options.evals, agent.options.judge_model) == (True, False, "m")
    workspace.stack(overrides={"helper": {"evals": None}})
    assert (agent_of(workspace).definition.evals.to_data(), workspace.problems()) == ({}, [])
    workspace.stack(overrides={"helper": {"enabled": False, "hold": True}})
    assert "drops it" in workspace.problems()[0]
    workspace.stack(judgeModel="auto")
    assert "Remove `judgeModel`" in workspace.problems()[0]


def test_python_gives_the_same_set_and_it_survives_storage(workspace):
    from_file, problems = load(workspace, CLEAN), Problems()
    given = {"spec": {}, "evals": {"file": "set.csv", "cases": [{"ask": "More?"}], "pass_rate": 1}}
    with chdir(workspace.path):
        evals = define(
            from_python(given, Place("x", 0)), "a", Settings(database="DB", schema="S"), problems
        ).definition.evals
    assert (evals.cases[:2], len(evals.cases), list(problems)) == (from_file.cases, 3, [])
    stored = json.loads(json.dumps(evals.to_data(), sort_keys=True))
    assert GoldenSet.from_data(stored).to_data() == evals.to_data()


def test_a_case_with_no_new_key_is_stored_as_before(workspace):
    stored = {"turns": [{"ask": "Q", "expect": {"contains": ["a"]}}], "attempts": 3}
    workspace.agent(spec=spec(), smoke=[{"ask": "Q", "expect": {"contains": "a"}, "attempts": 3}])
    assert agent_of(workspace).definition.cases[0].to_data() == Case.from_data("Q", stored).to_data() == stored


def test_the_manuals_examples_are_valid(workspace):
    workspace.use_example().write("stacks/agents/example.yaml", example("docs/testing.md", "agent"))
    assert [problem for problem in workspace.problems("local") if "no tool 'Revenue'" not in problem] == []
    assert Script.model_validate(yaml.safe_load(example("docs/testing.md", "script"))).queries[0].rows


AGREES = "The answer agrees with this expected answer: "
TRUTH = {"ground_truth_output": "Two caf\xe9s \U0001f600", "ground_truth_invocations": [{"tool_name": "Revenue"}] * 2}
RECORDS = [
    {"INPUT_QUERY": "Which?", "anything": TRUTH, "not_contains": ["a, b", 7]},
    {"query": "How many?", "expectedSql": "SELECT 1 FROM ${var.database}.T", "tolerance": 0.01, "rubric": None},
    {"question": "Why?", "answer": 41, "expect": {"rubric": "Is kind"}, "role": "clerk"},
]


def as_sheet(records, cell=json.dumps):
    rows = [{**record, **record.get("expect", {})} for record in records]
    titles = [title for title in dict.fromkeys(title for row in rows for title in row) if title != "expect"]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["question", *(title for title in titles if title not in ("INPUT_QUERY", "query", "question"))])
    for row in rows:
        ask, *_ = row.values()
        cells = (row.get(title) for title in titles if title not in ("INPUT_QUERY", "query", "question"))
        writer.writerow([ask, *(cell(each) if isinstance(each, dict | list) else each for each in cells)])
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("set.csv", as_sheet(RECORDS)),
        ("set.csv", as_sheet(RECORDS, cell=repr)),
        ("set.json", json.dumps(RECORDS, indent="\t").replace("null", "NaN")),
        ("set.JSON", "\ufeff" + json.dumps({"questions": RECORDS})),
        ("set.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS))),
        (
            "set.jsonl",
            "\n".join(
                json.dumps(each | ({"anything": json.dumps(TRUTH)} if "anything" in each else {})) for each in RECORDS
            ),
        ),
        ("set.yaml", yaml.safe_dump([*RECORDS, None])),
    ],
    ids=lambda value: value[:10],
)
def test_each_format_and_each_name_for_a_key_gives_the_same_cases(workspace, name, content):
    cases = load(workspace, content, name, analyst()).cases
    assert [(case.name, case.checks) for case in cases] == [
        (
            "Which?",
            {("rubric", AGREES + TRUTH["ground_truth_output"]), ("tools", "Revenue")}
            | {("not_contains", "a, b"), ("not_contains", "7")},
        ),
        ("How many?", {("result", "SELECT 1 FROM DB.T"), ("tolerance", 0.01)}),
        ("Why? (as CLERK)", {("rubric", f"Is kind\n{AGREES}41")}),
    ]
    assert workspace.problems() == []


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("set.yaml", "- ask: a\n  not_contains: #1\n", "set.yaml:2:3: error: `not_contains` lacks a value"),
        ("set.yaml", "- ask: a\n  says: b\n- ask: c\n  says: d", ":2:3: error: the key 'says' is ignored, and no case"),
        ("set.yaml", "- ask: a\n  contains:\n", "set.yaml:2:3: error: `contains` lacks a value"),
        ("set.yaml", "- {ask: a, answer: b, rubric: [c, d]}", "`rubric` must be text"),
        ("set.yaml", "- {ask: a, expect: {not_contains: []}}", "`not_contains` is empty"),
        ("set.yaml", "- ask: a  # Fine\n  answer: Order #12 left", ":2:11: warning: `answer` ends before the #"),
        ("set.yaml", "pass_rate: 1\ncases: [{ask: a}]", "warning: `pass_rate` is ignored"),
        ("set.yaml", "ask: a\ncontains: [b]", "must be one list of cases"),
        ("set.yaml", "# Nothing yet", "no case"),
        ("set.json", '[["a", "b"]]', "a case is a mapping"),
        ("set.json", '[{"ask": "a", "max_tokens": "many"}]', "set.json:1:29: error: `max_tokens` must"),
        (
            "set.jsonl",
            'Golden set\n{"ask": "a"}',
            "set.jsonl:1:1: error: each line of a .jsonl file is one JSON object",
        ),
        ("set.jsonl", '{"ask": "a"}\n{"contains": "b"}', "set.jsonl:2:1: error: the question is empty"),
        ("set.jsonl", '{"ask": "a"}\n{"ask": "b', "set.jsonl:2:"),
    ],
)
def test_a_problem_in_a_list_names_its_place(workspace, name, content, problem):
    load(workspace, content, name)
    (found,) = workspace.problems()
    assert problem in found


def test_a_number_is_no_list_and_a_word_of_the_header_can_be_expected(workspace):
    cases = load(workspace, 'Query\nask,contains\na,"1,250"\nb,question\nASK,Contains\nc,"[""x, y""]"').cases
    assert ([dict(case.checks)["contains"] for case in cases], workspace.problems()) == (
        ["1,250", "question", "x, y"],
        [],
    )


@pytest.mark.parametrize(
    ("name", "content", "checks"),
    [
        ("set.csv", 'ask,matches\nQuery?,"[""a+"", ""b""]"', {("matches", "a+"), ("matches", "b")}),
        ("set.csv", 'ask,matches\nQ,"[""\']"', {("matches", "[\"']")}),
        ("set.csv", "ask,x\nQ,\"{'ground_truth_output': None, 'contains': 'it\\'s'}\"", {("contains", "it's")}),
        ("set.csv", "| ask | contains |\n|---|:--|\n| Q | a |", {("contains", "a")}),
        ("set.jsonl", '{"ask": "Best: #1?", "contains": "a", "result": null}', {("contains", "a")}),
    ],
)
def test_cells_that_look_like_something_else(workspace, name, content, checks):
    assert ([case.checks for case in load(workspace, content, name).cases], workspace.problems()) == ([checks], [])


INPUTS = ROOT.parent / "shared/inputs/evals"


@pytest.mark.skipif(not INPUTS.exists(), reason="the golden sets are not beside this checkout")
@pytest.mark.parametrize(
    ("name", "code", "said"),
    [
        ("snowflake-format", 1, "0 of 2 answers passed"),
        ("expected-sql", 1, "the answer lacks the figure"),
        ("unknown-column", 1, "no case expects anything"),
        ("comma-list", 0, "this is read as one text"),
        ("two-tables", 1, "a second table starts here"),
    ],
)
def test_golden_sets_that_were_once_misread(workspace, emulator, name, code, said):
    load(workspace, (INPUTS / f"{name}.csv").read_bytes())
    emulator.script = Script(
        replies=[{"text": "I have no idea."}],
        verdicts=[{"passed": False}],
        queries=[{"query": ".", "rows": [{"N": 41}]}],
    )
    assert said in workspace.cli("eval", "--stack", "dev", code=code).output
