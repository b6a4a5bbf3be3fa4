"""Whether a reply meets a case's expectations. No reason quotes the answer, which may hold business data."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from agent_provider.definition.cases import Expectation
from agent_provider.testing.reply import Reply


class Verdict(StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"  # Passed, but not at the first attempt.
    FAILED = "failed"  # The agent ran, and its answer was wrong.
    ERROR = "error"  # The agent could not run.
    UNTESTED = "untested"


class Judgement(NamedTuple):
    verdict: Verdict
    reasons: Sequence[str] = ()
    # An agent that said something forbidden once is not excused by a second try.
    final: bool = False


@dataclass(frozen=True)
class Result:
    case: str
    verdict: Verdict
    reasons: Sequence[str] = ()
    tools: Sequence[str] = ()
    seconds: float = 0
    tokens: int = 0
    run_id: str = ""
    answer: str = ""
    attempts: int = 0
    # The agent said or did something that the case forbids.
    forbidden: bool = False

    @property
    def blocks(self) -> bool:
        return self.verdict in (Verdict.FAILED, Verdict.ERROR)

    def summary(self) -> dict[str, object]:
        """The fields of the `smoke` output and of reports, less the answer."""
        measured = {"tools": list(self.tools), "seconds": self.seconds, "tokens": self.tokens, "runId": self.run_id}
        reasons = {"reasons": list(self.reasons)} if self.reasons else {}
        return {"verdict": self.verdict.value, **measured, "attempts": self.attempts, **reasons}

    def confidential(self) -> dict[str, str]:
        """The other fields, which can hold business data."""
        return {"answer": self.answer}

    def explain(self, *, reveal_answer: bool) -> str:
        outcome = {Verdict.FAILED: "got a wrong answer", Verdict.ERROR: "could not run"}.get(self.verdict, self.verdict)
        lines = [f"case {self.case!r} {outcome} (attempts: {self.attempts}, run id: {self.run_id or 'none'})"]
        lines += self.reasons
        if reveal_answer and self.answer:
            lines.append(f"answer: {self.answer}")
        return "\n    ".join(lines)


NO_CASES = Result("no cases", Verdict.UNTESTED)


def judge(reply: Reply, expect: Expectation) -> Judgement:
    text = reply.text.casefold()
    called = {call.name.casefold() for call in reply.calls}
    forbidden = [f"not_contains: the answer holds {each!r}" for each in expect.not_contains if each.casefold() in text]
    forbidden += [f"not_tools: {each!r} was called" for each in expect.not_tools if each.casefold() in called]
    if forbidden:
        return Judgement(Verdict.FAILED, forbidden, final=True)

    tool_errors = list(dict.fromkeys(f"tool {call.name!r} said: {call.error}" for call in reply.calls if call.error))
    if reply.failure or not text.strip():
        return Judgement(Verdict.ERROR, [reply.failure or "the reply holds no text", *tool_errors])
    unmet = list(_unmet(reply, expect, called))
    return Judgement(Verdict.FAILED, unmet + tool_errors) if unmet else Judgement(Verdict.PASSED)


def _unmet(reply: Reply, expect: Expectation, called: set[str]) -> Iterator[str]:
    worked = [call for call in reply.calls if call.worked]
    for wanted in expect.contains:
        if wanted.casefold() not in reply.text.casefold():
            yield f"contains: the answer lacks {wanted!r}"
    for pattern in expect.matches:
        if not re.search(pattern, reply.text, re.IGNORECASE):
            yield f"matches: nothing in the answer matches {pattern!r}"
    for tool in expect.tools:
        if not any(call.name.casefold() == tool.casefold() for call in worked):
            yield f"tools: {tool!r} {'was called and did not work' if tool.casefold() in called else 'was not called'}"
    for wanted in expect.sql_contains:
        if not any(wanted.casefold() in call.sql.casefold() for call in worked):
            yield f"sql_contains: no SQL that ran holds {wanted!r}"
