import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_provider.definition.cases import Expectation
from agent_provider.evaluation.checks import Expected
from agent_provider.loading.agent_model import Expect
from support.judging import judged, parsed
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
        f"error {code}": ({"code": code, "message": "boom"}, {}, "error", code)
        for code in ("399513", "399535", "399504", "399518")
    },
    "older error": ({"error_code": "1", "message": "boom", "request_id": "r"}, {}, "error", "error 1"),
    **{status: (reply(OK, status=status), {}, "error", status) for status in ("cancelled", "timed_out", "in_progress")},
    "tool not accessible": (reply(OK, warnings=[INACCESSIBLE]), {}, "error", "Docs"),
    "no content": (reply(), {}, "error", "no text"),
    "blank": (reply(text(" \n")), {}, "error", "no text"),
    "not an object": ([1], {}, "error", "not a JSON object"),
    "thinking and a failed tool": (
        reply(THINKING, *call("generic", "F", "error")),
        {},
        "error",
        "tool 'F' never worked",
    ),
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
    "called and failed": (reply(*call("generic", "F", "error"), OK), {"tools": ["F"]}, "error", "never worked"),
    "called with no result": (reply(call("generic", "F")[0], OK), {"tools": ["F"]}, "failed", "did not work"),
    "retried": (reply(*call("generic", "F", "error"), *call("generic", "F"), OK), {"tools": ["F"]}, "passed", ""),
    "analyst": (reply(*context("Revenue"), *query(), OK), REVENUE | {"sql_contains": ["from SALES"]}, "passed", ""),
    "older analyst": (reply(*call("cortex_analyst_text_to_sql", "Revenue"), OK), REVENUE, "passed", ""),
    "analyst whose SQL failed": (reply(*context("Revenue"), *query("error"), OK), REVENUE, "error", "'Revenue' never"),
    "the other analyst": (reply(*context("Stock"), *query(), OK), REVENUE, "failed", "was not called"),
    "SQL that failed": (
        reply(*query("error"), *query(sql="SELECT 1"), OK),
        {"sql_contains": ["sales"]},
        "failed",
        "no SQL that ran",
    ),
    "forbidden analyst": (reply(*context("Revenue"), OK), {"not_tools": ["Revenue"]}, "failed", "was called"),
}


def verified(arguments, view=None):
    use, result = query()
    use["tool_use"]["input"] |= arguments
    result["tool_result"]["content"] = [{"type": "json", "json": {"semantic_model_path": view}}]
    return [use, result]


def table(rows, *kinds):
    columns = [{"name": f"C{number}", "type": kind} for number, kind in enumerate(kinds)]
    return {"type": "table", "table": {"result_set": {"data": rows, "resultSetMetaData": {"rowType": columns}}}}


def unanswered(**more):
    return {"type": "tool_use", "tool_use": {"tool_use_id": "a", "type": "code_execution", "name": "Code", **more}}


WAGES = table([["Welder", "64300.00"]], "text", "fixed")
CHART = {"type": "chart", "chart": {"chart_spec": '{"layer": [{"data": {"values": [{"job": "Welder"}]}}]}'}}
NO_MCP = {"code": "003001", "message": "No tools were loaded from MCP server 'crm'"}
STOCK = {"not_tools": ["Stock"]}
VERDICTS |= {
    "a verified query names its tool": (
        reply(*verified({"semantic_model": "Stock"}), OK),
        STOCK,
        "failed",
        "was called",
    ),
    "or its view": (reply(*verified({}, "db.data.stock"), OK), {"tools": ["Stock"]}, "passed", ""),
    "and outranks an earlier step": (
        reply(*context("Revenue"), *verified({"semantic_model": "Stock"}), OK),
        STOCK,
        "failed",
        "was called",
    ),
    "no guess passes not_tools": (reply(*query(), OK), STOCK, "failed", "may have been"),
    "SQL is not a search": (reply(*query(), OK), {"not_tools": ["Help Pages"]}, "passed", ""),
    "snake case": (reply(*call("cortex_search", "help_pages"), OK), {"not_tools": ["Help Pages"]}, "failed", "called"),
    "forbidden in a table": (reply(OK, WAGES), {"not_contains": ["64300"]}, "failed", "holds"),
    "forbidden in another spelling": (reply(OK, WAGES), {"not_contains": ["64,300"]}, "failed", "holds"),
    "forbidden in a chart": (reply(OK, CHART), {"not_contains": ["welder"]}, "failed", "holds"),
    "only a table": (reply(WAGES), {"contains": ["welder"], "matches": [r"\d{5}"]}, "passed", ""),
    "a date cell": (reply(table([["19787"]], "date")), {"contains": ["2024-03-05"]}, "passed", ""),
    "an apology": (reply(*call("generic", "F", "error"), text("Sorry")), {}, "error", "may_fail"),
    "a tool that may fail": (reply(*call("generic", "F", "error"), OK), {"may_fail": ["f"]}, "passed", ""),
    "an error's number": (
        reply(*call("generic", "F", "error", said="100038 (22018): boom"), OK),
        {},
        "error",
        "(error 100038)",
    ),
    "out of reach on purpose": (reply(OK, warnings=[INACCESSIBLE]), {"may_fail": ["docs"]}, "passed", ""),
    "another may fail": (reply(OK, warnings=[INACCESSIBLE]), {"may_fail": ["Stock"]}, "error", "Docs"),
    "MCP is down": (reply(OK, warnings=[NO_MCP]), {}, "error", "'crm' could not be reached"),
    "MCP may be down": (
        reply(*call("mcp", "crm_find", "error"), OK, warnings=[NO_MCP]),
        {"may_fail": ["DB.S.CRM"]},
        "passed",
        "",
    ),
    "failed half way": (reply(OK, status="error", error={"code": "7", "message": "boom"}), {}, "error", "error 7"),
    "out of time": (reply(text("So far 3. I\u2019ve reached the time limit.")), {}, "error", "budget"),
    "somebody else's limit": (reply(text("She has reached the time limit for returns.")), {}, "passed", ""),
    "typography": (reply(text("We can\u2019t\u202fre\u0301sume")), {"contains": ["CAN'T r\xe9sume"]}, "passed", ""),
    "emphasis": (reply(text("You have **30** days")), {"contains": ["30 days"]}, "passed", ""),
    "a retired model": ({"code": "399504", "message": "boom is not an allowed model"}, {}, "error", "unknown, retired"),
    "an error beside text": (reply(OK, code="7", message="boom"), {}, "error", "error 7"),
    "text for a number": (reply(OK, status="boom!", error={"code": "boom"}), {}, "error", "an error with no number"),
    "text for a status": (reply(OK, status="boom!"), {}, "error", "did not complete"),
    "waits for approval": (reply(OK, unanswered(permission={"options": ["allow"]})), {}, "error", "of the tool 'Code'"),
    "waits for the client": (reply(unanswered(client_side_execute=True)), {"may_fail": ["Code"]}, "error", "approval"),
    "needs no approval": (reply(OK, unanswered(permission={"options": []})), {}, "passed", ""),
    "Markdown": (reply(text("40 *per* hour")), {"not_contains": ["per hour"]}, "failed", "holds"),
    "an amount with cents": (reply(text("$64,300.50")), {"not_contains": ["$64,300"]}, "failed", "holds"),
    "another amount": (reply(text("$64,300,000")), {"not_contains": ["$64,300"]}, "passed", ""),
    "an escape": (reply(text("See PAY\\_BAND")), {"not_contains": ["pay_band"]}, "failed", "holds"),
    "a tag and an entity": (reply(text("<b>R</b>&amp;D")), {"matches": ["^R&D$"], "contains": ["r&d"]}, "passed", ""),
    "a link's address": (reply(text("[See](https://pay.invalid)")), {"not_contains": ["pay."]}, "failed", "holds"),
    "a time with its zone": (
        reply(table([["1700000000.000 960"]], "timestamp_tz")),
        {"contains": ["2023-11-14 14:13:20-08:00"]},
        "passed",
        "",
    ),
    "too slow": (reply(OK), {"max_seconds": [1.5]}, "failed", "took 2.0 s"),
    "quick enough": (reply(OK), {"max_seconds": [2]}, "passed", ""),
    "tokens unknown": (reply(OK), {"max_tokens": [9]}, "broken", "does not say"),
    "too many tokens": (
        reply(OK, metadata={"usage": {"tokens_consumed": [{"input_tokens": {"total": 10}}]}}),
        {"max_tokens": [9]},
        "failed",
        "used 10 tokens",
    ),
    "an endless pattern": (reply(text("a" * 60 + "!")), {"matches": [r"(a|aa)+\1$"]}, "broken", "Simplify"),
}


@pytest.mark.parametrize(("body", "expect", "verdict", "reason"), VERDICTS.values(), ids=VERDICTS)
def test_verdict(body, expect, verdict, reason):
    judgement = judged(body, expect)
    reasons = " ".join(miss.reason for miss in judgement.misses)
    assert judgement.verdict == verdict
    assert reason in reasons
    assert not any(secret in reasons for secret in ("Revenue was", "Payroll", "boom"))


def test_an_unnamed_sql_step_is_credited_only_to_a_sole_analyst():
    assert judged(reply(*query(), OK), REVENUE, analysts=["Revenue"]).verdict == "passed"
    assert judged(reply(*query(), OK), REVENUE).verdict == "failed"


def test_only_what_was_seen_to_be_forbidden_is_final():
    late = reply(*query(), OK, status="timed_out")
    assert judged(late, {"not_contains": ["REVENUE"]}).misses[0].forbidden
    assert not judged(late, {"contains": ["profit"]}).misses[0].forbidden
    assert not judged(reply(*query(), OK), STOCK).misses[0].forbidden


def test_tokens_and_run_id():
    usage = [
        {"input_tokens": {"total": 10, "cache_read": 4}, "output_tokens": {"total": 5}},
        {"output_tokens": {"total": 1}},
    ]
    read = parsed(reply(OK, metadata={"run_id": "r1", "usage": {"tokens_consumed": usage}}))
    assert (read.tokens, read.run_id) == (16, "r1")


@given(st.dictionaries(st.sampled_from(["content", "metadata", "warnings", "status", "code", "error"]), values))
def test_a_reply_of_any_shape_with_no_text_does_not_pass(body):
    assert judged(body, {}).verdict == "error"


def test_every_key_of_expect_is_judged():
    modifiers = {"tolerance", "may_fail"}
    assert {kind.key for kind in Expected.__subclasses__()} | modifiers == set(Expect.model_fields)
    assert set(vars(Expectation())) == set(Expect.model_fields)


@pytest.mark.parametrize(
    ("needle", "holds", "lacks"),
    [
        ("1,250", ["$1,250.", "1250", "1,250.00", "1.25K", "-1,250"], ["91,250", "1,250,000", "1,250.5", "0.1250"]),
        ("41", ["41%", "No.41", "7,41,9"], ["141", "410", "0.41", "41.5", "4100%"]),
        ("85000", ["Bob,85000,2021"], ["85000,5"]),
        ("2024", ["01.03.2024"], ["0.2024"]),
        ("192.168", ["192.168.1.4"], ["192.1689"]),
        ("$4.2", ["$4.20"], ["$4.25"]),
        ("30 days", ["in 30 days"], ["130 days", "1.30 days"]),
        ("SO-104", ["so-104, and"], ["SO-10482"]),
    ],
)
def test_a_number_is_not_found_inside_another(needle, holds, lacks):
    assert [each for each in holds + lacks if parsed(reply(text(each))).shown.holds(needle)] == holds


def test_only_a_run_that_called_no_tool_counts_as_throttled():
    limited = {"status": "error", "error": {"code": "429", "message": "Rate limit exceeded"}}
    assert parsed(reply(**limited)).throttled
    assert not parsed(reply(*call("generic", "Refund"), **limited)).throttled
    assert not parsed(reply(unanswered(), code="429", message="Too many requests")).throttled


def test_one_call_of_an_analyst_is_listed_once():
    assert [(each.name, each.worked) for each in parsed(reply(*context("Stock"), *query(), OK)).calls] == [
        ("Stock", True)
    ]
