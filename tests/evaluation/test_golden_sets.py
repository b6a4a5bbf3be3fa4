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
from support.samples import spec

FILE = "stacks/evals/set.csv"
CLEAN = 'ask,contains,result,tolerance\n"Sales, net?","a\nb",SELECT 1 FROM ${var.database}.T,0.01\nCaf\xe9?,c,,\n'


def agent_of(workspace):
    (agent,) = workspace.load().agents.values()
    return agent


def load(workspace, content):
    workspace.agent(spec=spec(), evals={"file": "set.csv"})
    workspace.write(FILE, content)
    return agent_of(workspace).definition.evals


@pytest.mark.parametrize(
    "saved",
    [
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
        ("ask,question\na,b", "an earlier column is `ask` too"),
        ("ask,contain\na,b", "warning: row 1, column 'contain': this column is ignored. Did you mean 'contains'?"),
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
