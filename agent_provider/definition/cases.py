"""Smoke cases: what to ask an agent, and what its answer must be like."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agent_provider.definition.spec import Json

DEFAULT_ATTEMPTS = 2
DEFAULT_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Expectation:
    contains: Sequence[str] = ()
    not_contains: Sequence[str] = ()
    matches: Sequence[str] = ()
    tools: Sequence[str] = ()
    not_tools: Sequence[str] = ()
    sql_contains: Sequence[str] = ()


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

    @classmethod
    def from_data(cls, name: str, data: Json) -> "Case":
        turns = tuple(Turn(**turn | {"expect": Expectation(**turn.get("expect", {}))}) for turn in data["turns"])
        return cls(name, turns, **{key: value for key, value in data.items() if key != "turns"})

    def to_data(self) -> Json:
        """Plain data without the name and without defaults."""
        turns = [_said(turn) | ({"expect": expect} if (expect := _said(turn.expect)) else {}) for turn in self.turns]
        defaults = vars(Case(self.name, ()))
        return {key: value for key, value in vars(self).items() if value != defaults[key]} | {"turns": turns}


@dataclass(frozen=True)
class GoldenSet:
    """Cases that are judged as a whole, and asked only in the gate."""

    cases: tuple[Case, ...] = ()
    pass_rate: float = 0.8


def _said(part: Turn | Expectation) -> Json:
    return {key: value for key, value in vars(part).items() if value and key != "expect"}
