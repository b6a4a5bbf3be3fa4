"""The expectations. Each is one class, which judges one value of its key and words its own reason.

A reason quotes only the case. Whatever came from the agent or the account goes into `detail`, which is secret.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

from agent_provider.definition.cases import DEFAULT_TOLERANCE, Expectation, tool_key
from agent_provider.evaluation.figures import fold, tidy_text
from agent_provider.evaluation.reference import Reference, compare
from agent_provider.evaluation.reply import AgentReply
from agent_provider.evaluation.tools import SpecTools, ToolCall

T = TypeVar("T")

PATTERN_SECONDS = 3


class Miss(NamedTuple):
    reason: str
    detail: str = ""
    # An agent that said or did something forbidden once is not excused by a second try.
    forbidden: bool = False


class BrokenTest(Exception):
    """The test could not judge the answer. That stops a release, and is never called a wrong answer."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.miss = Miss(reason, detail)


@dataclass(frozen=True)
class Evidence:
    """One reply, and all else that an expectation may consult."""

    reply: AgentReply
    expect: Expectation
    tools: SpecTools
    # The rows of a reference query.
    reference: Callable[[str], Reference]
    # Whether the reply meets a rubric, and why.
    ask_judge: Callable[[str], tuple[bool, str]]
    pattern_seconds: float = PATTERN_SECONDS

    def calls_of(self, tool: str) -> Sequence[ToolCall]:
        return [call for call in self.reply.calls if tool_key(call.name) == tool_key(tool)]

    def may_have_called(self, tool: str) -> bool:
        return self.tools.could_run_sql(tool) and any(call.unattributed for call in self.reply.calls)


@dataclass(frozen=True)
class Expected(ABC, Generic[T]):
    """A subclass is found by its `key`, which is also a field of `Expectation` and of the file's `Expect`."""

    key: ClassVar[str]
    # Judged even when the run failed.
    forbids: ClassVar[bool] = False
    # Judged only when all else has passed, because it is billed.
    billed: ClassVar[bool] = False

    value: T

    @abstractmethod
    def miss(self, seen: Evidence) -> Miss | None: ...


class Contains(Expected[str]):
    key = "contains"

    def miss(self, seen: Evidence) -> Miss | None:
        return None if seen.reply.shown.holds(self.value) else Miss(f"the answer lacks {self.value!r}")


class NotContains(Expected[str]):
    key = "not_contains"
    forbids = True

    def miss(self, seen: Evidence) -> Miss | None:
        return Miss(f"the answer holds {self.value!r}", forbidden=True) if seen.reply.shown.holds(self.value) else None


class Matches(Expected[str]):
    key = "matches"

    def miss(self, seen: Evidence) -> Miss | None:
        import regex  # Unlike `re` it has a time limit. It is imported here because a preview never needs it.

        texts = dict.fromkeys(form for part in seen.reply.shown.parts for form in (part, tidy_text(part)))
        try:
            for text in texts:
                if regex.search(self.value, text, regex.IGNORECASE, timeout=seen.pattern_seconds):
                    return None
        except TimeoutError:
            advice = "A repeat inside a repeat, as in (\\w+\\s?)+, can take for ever. Simplify it"
            raise BrokenTest(f"matches: {self.value!r} took over {seen.pattern_seconds:g} s. {advice}") from None
        except regex.error as error:
            raise BrokenTest(f"matches: {self.value!r} is not a regular expression ({error}). Correct it") from None
        return Miss(f"nothing in the answer matches {self.value!r}")


class UsesTool(Expected[str]):
    key = "tools"

    def miss(self, seen: Evidence) -> Miss | None:
        calls = seen.calls_of(self.value)
        if any(call.worked for call in calls):
            return None
        if not calls and seen.may_have_called(self.value):
            return Miss(f"SQL ran, and the reply does not say whether {self.value!r} ran it")
        return Miss(f"{self.value!r} {'was called and did not work' if calls else 'was not called'}")


class AvoidsTool(Expected[str]):
    key = "not_tools"
    forbids = True

    def miss(self, seen: Evidence) -> Miss | None:
        if seen.calls_of(self.value):
            return Miss(f"{self.value!r} was called", forbidden=True)
        if seen.may_have_called(self.value):
            return Miss(f"SQL ran, and the reply does not say for which tool, so it may have been {self.value!r}")
        return None


class SqlContains(Expected[str]):
    key = "sql_contains"

    def miss(self, seen: Evidence) -> Miss | None:
        found = any(call.worked and fold(self.value) in fold(call.sql) for call in seen.reply.calls)
        return None if found else Miss(f"no SQL that ran holds {self.value!r}")


class ShowsResult(Expected[str]):
    key = "result"

    def miss(self, seen: Evidence) -> Miss | None:
        reference = seen.reference(self.value)
        found = compare(reference, seen.reply.shown, min(seen.expect.tolerance, default=DEFAULT_TOLERANCE))
        if found.missing:
            total = sum(map(len, reference))
            which = "the value" if total == 1 else f"{len(found.missing)} of the {total} values"
            listed = "; ".join(value.text for value in found.missing)
            return Miss(f"the answer lacks {which} that the reference query returns", f"not in the answer: {listed}")
        if found.mismatched:
            listed = "; ".join(" | ".join(value.text for value in row) for row in found.mismatched)
            reason = f"the answer's table splits up {len(found.mismatched)} of the reference query's rows"
            return Miss(reason, f"not side by side: {listed}")
        return None


class MeetsRubric(Expected[str]):
    key = "rubric"
    billed = True

    def miss(self, seen: Evidence) -> Miss | None:
        passed, why = seen.ask_judge(self.value)
        return None if passed else Miss(f"the judge says that the answer misses {self.value!r}", f"the judge: {why}")


class MaxSeconds(Expected[float]):
    key = "max_seconds"

    def miss(self, seen: Evidence) -> Miss | None:
        took = seen.reply.seconds
        return Miss(f"the run took {took:.1f} s, and may take {self.value:g}") if took > self.value else None


class MaxTokens(Expected[int]):
    key = "max_tokens"

    def miss(self, seen: Evidence) -> Miss | None:
        used = seen.reply.tokens
        if not used:
            raise BrokenTest("max_tokens: the reply does not say how many tokens the run used. Remove this limit")
        return Miss(f"the run used {used:,} tokens, and may use {self.value:,}") if used > self.value else None


def misses(seen: Evidence, *, forbids: bool = False, billed: bool = False) -> list[Miss]:
    """What is wrong by the expectations of one kind."""
    kinds = (kind for kind in Expected.__subclasses__() if (kind.forbids, kind.billed) == (forbids, billed))
    expected = (kind(value) for kind in kinds for value in getattr(seen.expect, kind.key))
    found = ((each.key, each.miss(seen)) for each in expected)
    return [miss._replace(reason=f"{key}: {miss.reason}") for key, miss in found if miss]
