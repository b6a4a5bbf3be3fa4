"""The verdict on one reply, and the result that is kept of a case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from agent_provider.evaluation.checks import BrokenTest, Evidence, Miss, misses, misses_by_judge

# The whole answer is judged. Only this much of it is kept, since results go into Pulumi's state.
MAX_KEPT = 2_000
# For a case that passed with nothing to check.
ONLY_RAN = "only ran"
_MAY_FAIL = "If that is intended, name it under `may_fail`"


class Verdict(StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"  # Passed, but not at the first attempt.
    FAILED = "failed"  # The agent ran, and its answer was wrong.
    ERROR = "error"  # The agent could not run.
    BROKEN = "broken"  # The test could not judge.
    UNTESTED = "untested"


_OUTCOMES = {Verdict.FAILED: "got a wrong answer", Verdict.ERROR: "could not run", Verdict.BROKEN: "is a broken test"}


def shortened(text: str, most: int = MAX_KEPT) -> str:
    return text if len(text) <= most else f"{text[:most]}... ({len(text) - most:,} more characters)"


class Judgement(NamedTuple):
    verdict: Verdict
    misses: Sequence[Miss] = ()
    # The model that took part, if one did.
    judge: str = ""


@dataclass(frozen=True)
class Result:
    """Of one attempt at a case, or of all of them. `answer`, `details` and `sql` can hold business data."""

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
    # What tools, reference queries and the judge said.
    details: str = ""
    sql: str = ""
    # The model that judged it.
    judge: str = ""
    timed_out: bool = False
    expects_nothing: bool = False

    @classmethod
    def of(cls, attempts: Sequence["Result"]) -> "Result":
        """The last attempt with the cost of all. One that passed late keeps the reasons of the miss before it."""
        last = attempts[-1]
        if last.passed and (missed := [each for each in attempts if not each.passed]):
            last = replace(last, verdict=Verdict.FLAKY, reasons=missed[-1].reasons, details=missed[-1].details)
        seconds, tokens = sum(each.seconds for each in attempts), sum(each.tokens for each in attempts)
        return replace(last, seconds=round(seconds, 2), tokens=tokens, attempts=sum(each.attempts for each in attempts))

    @property
    def passed(self) -> bool:
        return self.verdict in (Verdict.PASSED, Verdict.FLAKY)

    @property
    def blocks(self) -> bool:
        return self.verdict in _OUTCOMES

    @property
    def only_ran(self) -> bool:
        return self.passed and self.expects_nothing

    @property
    def label(self) -> str:
        return ONLY_RAN if self.verdict == Verdict.PASSED and self.expects_nothing else self.verdict.value

    def summary(self) -> dict[str, object]:
        """The fields of the `smoke` output and of reports that hold no business data."""
        measured = {"tools": list(self.tools), "seconds": self.seconds, "tokens": self.tokens, "runId": self.run_id}
        optional = {"reasons": list(self.reasons), "judge": self.judge, "onlyRan": self.only_ran}
        given = {key: value for key, value in optional.items() if value}
        return {"verdict": self.verdict.value, **measured, "attempts": self.attempts, **given}

    def confidential(self) -> dict[str, str]:
        """The other fields, which can hold business data."""
        return {"answer": self.answer} | ({"details": self.details} if self.details else {})

    def notes(self, *, reveal: bool) -> list[str]:
        secrets = [self.details, self.sql and f"SQL: {self.sql}", self.answer and f"answer: {self.answer}"]
        return [*self.reasons, *filter(None, secrets if reveal else ())]

    def explain(self, *, reveal_answer: bool) -> str:
        run = f", run id: {self.run_id}" if self.run_id else ""
        judge = f", judge: {self.judge}" if self.judge and self.passed else ""
        outcome = _OUTCOMES.get(self.verdict, self.label)
        head = f"case {self.case!r} {outcome} (attempts: {self.attempts}{run}{judge})"
        return "\n".join([head, *self.notes(reveal=reveal_answer)]).replace("\n", "\n    ")


NO_CASES = Result("no cases", Verdict.UNTESTED)


def verdict_on(seen: Evidence) -> Judgement:
    try:
        forbidden = misses(seen, forbids=True)
        if any(miss.forbidden for miss in forbidden):
            return Judgement(Verdict.FAILED, forbidden)
        if trouble := list(dict.fromkeys(run_trouble(seen))):
            return Judgement(Verdict.ERROR, trouble)
        if wrong := forbidden + misses(seen):
            return Judgement(Verdict.FAILED, wrong)
        wrong, model = misses_by_judge(seen)
    except BrokenTest as broken:
        return Judgement(Verdict.BROKEN, [broken.miss])
    return Judgement(Verdict.FAILED if wrong else Verdict.PASSED, wrong, model)


def run_trouble(seen: Evidence) -> Iterator[Miss]:
    """An agent whose tools failed still ends with an apology as ordinary text, so its text proves nothing."""
    reply, tools, may_fail = seen.reply, seen.tools, seen.expect.may_fail
    if reply.failure or not reply.shown.parts:
        yield Miss(reply.failure or "the reply holds no text", reply.failure_detail)
    for warning in reply.out_of_reach:
        if not (warning.name and tools.is_named(warning.name, may_fail)):
            yield Miss(f"{warning.label}. {_MAY_FAIL}", warning.message)
    worked = {call.name for call in reply.calls if call.worked}
    sql_worked = any(call.worked and call.sql for call in reply.calls)
    for call in reply.calls:
        excused = call.name in worked or tools.is_named(call.name, may_fail) or (call.unattributed and sql_worked)
        if call.error and not excused:
            number = f" (error {call.error_number})" if call.error_number else ""
            yield Miss(
                f"tool {call.name!r} never worked{number}. {_MAY_FAIL}", f"tool {call.name!r} said: {call.error}"
            )
