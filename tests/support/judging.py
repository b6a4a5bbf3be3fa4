"""A verdict on one reply, with no account."""

import json
from dataclasses import replace

from agent_provider.definition.cases import Expectation
from agent_provider.evaluation.checks import Evidence
from agent_provider.evaluation.reference import read_reference
from agent_provider.evaluation.reply import parse_reply
from agent_provider.evaluation.tools import SpecTools
from agent_provider.evaluation.verdict import judge
from support.samples import tool


def spec_tools(analysts=("Revenue", "Stock"), search="Help Pages"):
    tools = [*(tool("cortex_analyst_text_to_sql", name) for name in analysts), tool("cortex_search", search)]
    resources = {name: {"semantic_view": f"DB.DATA.{name.upper()}"} for name in analysts}
    return SpecTools({"tools": tools, "tool_resources": resources})


def parsed(body, **names):
    return replace(parse_reply(json.dumps(body), spec_tools(**names)), seconds=2)


def judged(body, expect, rows=(), **names):
    reply, tools = parsed(body, **names), spec_tools(**names)
    return judge(Evidence(reply, Expectation(**expect), tools, lambda _: read_reference(rows), None, 0.2))
