"""A verdict on one reply, with no account."""

import json
import re
from dataclasses import replace

from agent_provider.definition.cases import Expectation
from agent_provider.doctor.judging import samples
from agent_provider.evaluation.checks import Evidence, Ruling
from agent_provider.evaluation.reference import Reference
from agent_provider.evaluation.reply import parse_reply
from agent_provider.evaluation.tools import SpecTools
from agent_provider.evaluation.verdict import verdict_on
from support.samples import tool


def spec_tools(analysts=("Revenue", "Stock"), search="Help Pages"):
    tools = [*(tool("cortex_analyst_text_to_sql", name) for name in analysts), tool("cortex_search", search)]
    resources = {name: {"semantic_view": f"DB.DATA.{name.upper()}"} for name in analysts}
    return SpecTools({"tools": tools, "tool_resources": resources})


def parsed(body, **names):
    return replace(parse_reply(json.dumps(body), spec_tools(**names)), seconds=2)


def judged(body, expect, rows=(), agrees=True, calls=None, **names):
    """The judge says `agrees` of everything, and what it is asked is added to `calls`."""

    def ask_judge(checks):
        ([] if calls is None else calls).append(checks)
        return dict.fromkeys(checks, Ruling(agrees, "So it is", "the-model"))

    reply, tools = parsed(body, **names), spec_tools(**names)
    return verdict_on(Evidence(reply, Expectation(**expect), tools, lambda _: Reference.of(rows), ask_judge, 0.2))


def faultless_judge():
    """The part of a script under which the judge is right about each of the doctor's samples."""
    wrong = [{"answer": re.escape(each.answer), "passed": False} for each in samples() if not each.right]
    return {"meanings": wrong}
