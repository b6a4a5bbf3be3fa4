"""Smoke results as files for CI. An answer is in them only if the stack reveals answers."""

import json
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

from agent_provider.definition.names import Name
from agent_provider.errors import printable
from agent_provider.testing.verdict import Result, Verdict

Results = Mapping[Name, Sequence[Result]]

_JUNIT_TAGS = {Verdict.FAILED: "failure", Verdict.ERROR: "error", Verdict.UNTESTED: "skipped"}


def as_json(results: Results, reveal: bool) -> str:
    report = {
        str(agent): {each.case: each.summary() | {"answer": each.answer if reveal else None} for each in outcome}
        for agent, outcome in results.items()
    }
    return json.dumps(report, indent=2) + "\n"


def as_junit(results: Results, reveal: bool) -> str:
    root = ElementTree.Element("testsuites")
    for agent, outcome in results.items():
        tags = [_JUNIT_TAGS.get(result.verdict) for result in outcome]
        name = printable(str(agent))
        counts = {"failures": tags.count("failure"), "errors": tags.count("error"), "skipped": tags.count("skipped")}
        totals = {key: str(value) for key, value in (counts | {"tests": len(outcome)}).items()}
        suite = ElementTree.SubElement(root, "testsuite", totals, name=name)
        for result, tag in zip(outcome, tags, strict=True):
            attributes = {"classname": name, "name": printable(result.case), "time": str(result.seconds)}
            case = ElementTree.SubElement(suite, "testcase", attributes)
            if tag:
                ElementTree.SubElement(case, tag, message=printable("; ".join(result.reasons)))
            ElementTree.SubElement(case, "system-out").text = printable(result.explain(reveal_answer=reveal))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
