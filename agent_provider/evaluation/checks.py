"""The expectations. Each is one class, which judges one value of its key and words its own reason.

A reason quotes only the case. Whatever came from the agent or the account goes into `detail`, which is secret.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from agent_provider.definition.cases import Expectation, tool_key
from agent_provider.definition.spec import Json
from agent_provider.evaluation.reference import Reference
from agent_provider.evaluation.reply import AgentReply
from agent_provider.evaluation.text import fold, tidy_text
from agent_provider.evaluation.tools import SpecTools, ToolCall

T = TypeVar("T")

PATTERN_SECONDS = 3


class Miss(NamedTuple):
    reason: str
    detail: str = ""
    # An agent that said or did something forbidden once is not excused by a second try.
    forbidden: bool = False


class Ruling(NamedTuple):
    passed: bool
    reason: str
    model: str


class ForJudge(NamedTuple):
    """What the judge is to check, and what the answer does if it finds that unmet."""

    check: object
    otherwise: str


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
    # The judge's ruling on each of some named checks.
    ask_judge: Callable[[Json], Mapping[str, Ruling]]
    pattern_seconds: float = PATTERN_SECONDS

    def calls_of(self, tool: str) -> Sequence[ToolCall]:
        return [call for call in self.reply.calls if tool_key(call.name) == tool_key(tool)]

    def may_have_called(self, tool: str) -> bool:
        return self.tools.could_run_sql(tool) and any(call.unattributed for call in self.reply.calls)


@dataclass(frozen=True)
class Expected(Generic[T]):
    """A subclass is found by its `key`, which is also a field of `Expectation` and of the file's `Expect`."""

    key: ClassVar[str]
    # Checked even when the run failed.
    forbids: ClassVar[bool] = False

    value: T

    def miss(self, seen: Evidence) -> Miss | None:
        """What can be found wrong with no model."""
        return None

    def for_judge(self, seen: Evidence) -> ForJudge | None:
        return None


class Contains(Expected[str]):
    key = "contains"

    def miss(self, seen: Evidence) -> Miss | None:
        return None if seen.reply.shown.holds(self.value) else Miss(f"the answer lacks {self.value!r}")


class NotContains(Expected[str]):
    key = "not_contains"
    forbids = True

    def miss(self, seen: Evidence) -> Miss | None:
        found = seen.reply.shown.holds(self.value, with_cents=True)
        return Miss(f"the answer holds {self.value!r}", forbidden=True) if found else None


class Matches(Expected[str]):
    key = "matches"

    def miss(self, seen: Evidence) -> Miss | None:
        import regex  # Unlike `re` it has a time limit. It is imported here because a preview never needs it.

        texts = dict.fromkeys(form for part in seen.reply.shown.forms for form in (part, tidy_text(part)))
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
    """Arithmetic is good at figures and bad at meaning, and a model is the reverse, so both must agree."""

    key = "result"

    def miss(self, seen: Evidence) -> Miss | None:
        wanted, tolerance = seen.reference(self.value).figures, Decimal(str(min(seen.expect.tolerance, default=0)))
        missing = [number for number in wanted if not seen.reply.shown.figures.show(number, tolerance)]
        if not missing:
            return None
        which = "the figure" if len(wanted) == 1 else f"{len(missing)} of the {len(wanted)} figures"
        listed = "; ".join(f"{number:f}" for number in missing)
        return Miss(f"the answer lacks {which} that the reference query returns", f"not in the answer: {listed}")

    def for_judge(self, seen: Evidence) -> ForJudge:
        check = seen.reference(self.value).to_data(min(seen.expect.tolerance, default=0))
        return ForJudge(check, "does not agree with what the reference query returns")


class MeetsRubric(Expected[str]):
    key = "rubric"

    def for_judge(self, seen: Evidence) -> ForJudge:
        return ForJudge(self.value, f"misses {self.value!r}")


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


def _expected(seen: Evidence) -> Iterator[Expected[Any]]:
    return (kind(value) for kind in Expected.__subclasses__() for value in getattr(seen.expect, kind.key))


def misses(seen: Evidence, *, forbids: bool = False) -> list[Miss]:
    found = ((each.key, each.miss(seen)) for each in _expected(seen) if each.forbids == forbids)
    return [miss._replace(reason=f"{key}: {miss.reason}") for key, miss in found if miss]


def misses_by_judge(seen: Evidence) -> tuple[list[Miss], str]:
    """One billed call for all that needs it. Also gives the model that judged."""
    parts = [(each.key, part) for each in _expected(seen) if (part := each.for_judge(seen))]
    named = {f"{key}_{number}": (key, part) for number, (key, part) in enumerate(parts, 1)}
    if not named:
        return [], ""
    rulings = seen.ask_judge({name: part.check for name, (_, part) in named.items()})
    model = rulings[min(named)].model
    unmet = ((key, part, rulings[name]) for name, (key, part) in named.items() if not rulings[name].passed)
    said = f"the judge {model} says that the answer"
    return [
        Miss(f"{key}: {said} {part.otherwise}", f"the judge: {ruling.reason}") for key, part, ruling in unmet
    ], model
