"""Cases: what to ask an agent, and what its answer must be like."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent_provider.definition.spec import Json, digest

DEFAULT_ATTEMPTS = 2
DEFAULT_TIMEOUT_SECONDS = 300
DEFAULT_PASS_RATE = 0.8
MAX_EVALS = 5_000
MAX_RUNS = 64


def tool_key(name: str) -> str:
    """Two names mean the same tool when their keys are equal. Snowflake can report `Two Words` as `two_words`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or name


@dataclass(frozen=True)
class Expectation:
    """Every key holds a list, also where a file gives one value: a case's `expect` adds to its last turn's."""

    contains: Sequence[str] = ()
    not_contains: Sequence[str] = ()
    matches: Sequence[str] = ()
    tools: Sequence[str] = ()
    not_tools: Sequence[str] = ()
    sql_contains: Sequence[str] = ()
    result: Sequence[str] = ()
    tolerance: Sequence[float] = ()
    rubric: Sequence[str] = ()
    max_seconds: Sequence[float] = ()
    max_tokens: Sequence[int] = ()
    may_fail: Sequence[str] = ()


@dataclass(frozen=True)
class Turn:
    ask: str
    expect: Expectation = field(default_factory=Expectation)
    tool_choice: Json | None = None


@dataclass(frozen=True)
class Case:
    name: str
    turns: tuple[Turn, ...]
    role: str | None = None
    attempts: int = DEFAULT_ATTEMPTS
    timeout: int = DEFAULT_TIMEOUT_SECONDS

    @property
    def id(self) -> str:
        """The same while the case asks and expects the same, whatever its name."""
        return digest(self.to_data())

    @property
    def checks(self) -> frozenset[tuple[str, str | float]]:
        """Each key of `expect` with each of its values, in any turn, such as ("contains", "EMEA").

        A case is weaker for losing a pair, but for `may_fail`, where it is weaker for gaining one, and for
        `tolerance`, `max_seconds` and `max_tokens`, where it is weaker for a higher number.
        """
        expected = (pair for turn in self.turns for pair in vars(turn.expect).items())
        return frozenset((key, value) for key, values in expected for value in values)

    @property
    def expects_nothing(self) -> bool:
        """Then any healthy run passes, so reports count it apart, as one that only ran."""
        return all(key == "may_fail" for key, _ in self.checks)

    @property
    def runs(self) -> int:
        """For one attempt."""
        return len(self.turns)

    @property
    def judge_calls(self) -> int:
        """For one attempt in which all else is right."""
        return sum(bool(turn.expect.result or turn.expect.rubric) for turn in self.turns)

    @classmethod
    def from_data(cls, name: str, data: Json) -> "Case":
        turns = tuple(Turn(**turn | {"expect": Expectation(**turn.get("expect", {}))}) for turn in data["turns"])
        return cls(name, turns, **{key: value for key, value in data.items() if key != "turns"})

    def to_data(self) -> Json:
        """Plain data without the name and without defaults."""
        turns = [
            _filled_fields(turn) | ({"expect": expect} if (expect := _filled_fields(turn.expect)) else {})
            for turn in self.turns
        ]
        defaults = vars(Case(self.name, ()))
        return {key: value for key, value in vars(self).items() if value != defaults[key]} | {"turns": turns}


@dataclass(frozen=True)
class GoldenSet:
    """Cases that are judged as a whole, and asked only in the gate."""

    cases: tuple[Case, ...] = ()
    pass_rate: float = DEFAULT_PASS_RATE

    @classmethod
    def from_data(cls, data: Json) -> "GoldenSet":
        cases = tuple(Case.from_data(name, case) for name, case in data.get("cases", ()))
        return cls(cases, data.get("pass_rate", DEFAULT_PASS_RATE))

    def to_data(self) -> Json:
        """Plain data without defaults, so an agent with no evals gives `{}`. Cases are pairs, to keep their order."""
        cases = {"cases": [[case.name, case.to_data()] for case in self.cases]} if self.cases else {}
        return cases | ({} if self.pass_rate == DEFAULT_PASS_RATE else {"pass_rate": self.pass_rate})


def _filled_fields(part: Turn | Expectation) -> Json:
    return {key: value for key, value in vars(part).items() if value and key != "expect"}
