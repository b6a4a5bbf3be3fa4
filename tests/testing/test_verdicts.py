import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_provider.definition.cases import Expectation
from agent_provider.testing.reply import parse_reply
from agent_provider.testing.verdict import judge
from support.samples import values


def text(words, **more):
    return {"type": "text", "text": words, **more}


def call(kind, name, status="success", sql=None, said="boom"):
    use = {"tool_use_id": f"{name}-{status}-{sql}", "type": kind, "name": name}
    result = use | {"status": status, "content": [{"type": "json", "json": {"error": said, "rows": ["Payroll"]}}]}
    return [
        {"type": "tool_use", "tool_use": use | {"input": {"sql": sql}}},
        {"type": "tool_result", "tool_result": result},
    ]


def context(name):
    return call("system_agentic_semantic_context", name)


def query(status="success", sql="SELECT total FROM sales"):
    return call("system_execute_sql", "system_execute_sql", status, sql)


def reply(*content, **more):
    return {"role": "assistant", "content": list(content), **more}


OK = text("Revenue was 42")
THINKING = {"type": "thinking", "thinking": {"text": "secret plan"}}
OTHERS = [
    {"type": kind, kind: {}} for kind in ("table", "chart", "suggested_queries", "map", "asset", "tool_results", "new")
]
INACCESSIBLE = {"code": "399569", "message": "TOOL_NOT_ACCESSIBLE: Docs (cortex_search) - missing"}
REVENUE = {"tools": ["revenue"]}

VERDICTS = {
    "plain": (reply(OK), {}, "passed", ""),
    "completed": (reply(OK, status="completed"), {}, "passed", ""),
    "unknown items": (reply(THINKING, OK, *OTHERS), {"not_contains": ["secret"]}, "passed", ""),
    "several texts": (reply(OK, *OTHERS, text("in EUR")), {"contains": ["REVENUE", "eur"]}, "passed", ""),
    "asks back": (reply(text("Which year?", is_elicitation=True)), {}, "passed", ""),
    "harmless warning": (reply(OK, warnings=[{"message": "slow"}]), {}, "passed", ""),
    **{
        f"error {code}": ({"code": code, "message": "no"}, {}, "error", code)
        for code in ("399513", "399535", "399504", "399518")
    },
    "older error": ({"error_code": "1", "message": "no", "request_id": "r"}, {}, "error", "error 1: no"),
    **{status: (reply(OK, status=status), {}, "error", status) for status in ("cancelled", "timed_out", "in_progress")},
    "tool not accessible": (reply(OK, warnings=[INACCESSIBLE]), {}, "error", "Docs"),
    "no content": (reply(), {}, "error", "no text"),
    "blank": (reply(text(" \n")), {}, "error", "no text"),
    "not an object": ([1], {}, "error", "not a JSON object"),
    "thinking and a failed tool": (reply(THINKING, *call("generic", "F", "error")), {}, "error", "tool 'F' said: boom"),
    "contains": (reply(OK), {"contains": ["43"]}, "failed", "lacks '43'"),
    "matches": (reply(OK), {"matches": [r"^REVENUE was \d+$"]}, "passed", ""),
    "no match": (reply(OK), {"matches": [r"\d{3}"]}, "failed", "matches"),
    "search": (reply(*call("cortex_search", "Docs"), OK), {"tools": ["docs"]}, "passed", ""),
    "mcp and router": (
        reply(*call("mcp", "crm_find"), *call("agent_router", "R"), OK),
        {"tools": ["crm_find", "R"]},
        "passed",
        "",
    ),
    "not called": (reply(OK), {"tools": ["Docs"]}, "failed", "was not called"),
    "called and failed": (reply(*call("generic", "F", "error"), OK), {"tools": ["F"]}, "failed", "said: boom"),
    "called with no result": (reply(call("generic", "F")[0], OK), {"tools": ["F"]}, "failed", "did not work"),
    "retried": (reply(*call("generic", "F", "error"), *call("generic", "F"), OK), {"tools": ["F"]}, "passed", ""),
    "analyst": (reply(*context("Revenue"), *query(), OK), REVENUE | {"sql_contains": ["from SALES"]}, "passed", ""),
    "older analyst": (reply(*call("cortex_analyst_text_to_sql", "Revenue"), OK), REVENUE, "passed", ""),
    "analyst whose SQL failed": (reply(*context("Revenue"), *query("error"), OK), REVENUE, "failed", "'Revenue' said"),
    "the other analyst": (reply(*context("Stock"), *query(), OK), REVENUE, "failed", "was not called"),
    "SQL that failed": (reply(*query("error"), OK), {"sql_contains": ["sales"]}, "failed", "no SQL that ran"),
    "forbidden analyst": (reply(*context("Revenue"), OK), {"not_tools": ["Revenue"]}, "failed", "was called"),
}


@pytest.mark.parametrize(("body", "expect", "verdict", "reason"), VERDICTS.values(), ids=VERDICTS)
def test_verdict(body, expect, verdict, reason):
    judgement = judge(parse_reply(json.dumps(body), ["Revenue", "Stock"]), Expectation(**expect))
    reasons = " ".join(judgement.reasons)
    assert judgement.verdict == verdict
    assert reason in reasons
    assert "Revenue was" not in reasons and "Payroll" not in reasons


def test_an_unnamed_sql_step_is_credited_only_to_a_sole_analyst():
    body = json.dumps(reply(*query(), OK))
    assert judge(parse_reply(body, ["Revenue"]), Expectation(**REVENUE)).verdict == "passed"
    assert judge(parse_reply(body, ["Revenue", "Stock"]), Expectation(**REVENUE)).verdict == "failed"


def test_only_what_is_forbidden_is_final():
    parsed = parse_reply(json.dumps(reply(OK, status="timed_out")), [])
    assert judge(parsed, Expectation(not_contains=["REVENUE"])).final
    assert not judge(parsed, Expectation(contains=["profit"])).final


def test_tokens_and_run_id():
    usage = [
        {"input_tokens": {"total": 10, "cache_read": 4}, "output_tokens": {"total": 5}},
        {"output_tokens": {"total": 1}},
    ]
    parsed = parse_reply(json.dumps(reply(OK, metadata={"run_id": "r1", "usage": {"tokens_consumed": usage}})), [])
    assert (parsed.tokens, parsed.run_id) == (16, "r1")


@given(st.dictionaries(st.sampled_from(["content", "metadata", "warnings", "status", "code"]), values))
def test_a_reply_of_any_shape_with_no_text_does_not_pass(body):
    assert judge(parse_reply(json.dumps(body), []), Expectation()).verdict == "error"
