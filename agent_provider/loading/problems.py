"""Mistakes in a project's files, each with the place to edit."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from agent_provider.errors import AgentError, one_line


class Place(NamedTuple):
    """Lines and columns count from 1. Line 0 is a value that no file holds."""

    path: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}" if self.line else self.path


class Problem(NamedTuple):
    place: Place
    severity: Literal["error", "warning"]
    message: str
    by_policy: bool = False

    def __str__(self) -> str:
        return one_line(f"{self.place}: {self.severity}: {self.message}")


class Problems:
    """Collects, so that one run reports everything."""

    def __init__(self) -> None:
        self._found: set[Problem] = set()

    def error(self, place: Place, message: str, *, by_policy: bool = False) -> None:
        self._found.add(Problem(place, "error", message, by_policy))

    def warning(self, place: Place, message: str) -> None:
        self._found.add(Problem(place, "warning", message))

    def extend(self, problems: Iterable[Problem]) -> None:
        self._found.update(problems)

    def __iter__(self) -> Iterator[Problem]:
        return iter(sorted(self._found))

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self if problem.severity == "error"]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self if problem.severity == "warning"]

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Collect a problem that was too bad to go on from."""
        try:
            yield
        except InvalidInput as error:
            self.extend(error.problems)

    def raise_errors(self) -> None:
        if self.errors:
            raise InvalidInput(self.errors)


class InvalidInput(AgentError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def refuse(place: Place, message: str) -> InvalidInput:
    return InvalidInput([Problem(place, "error", message)])


def nearest(word: str, choices: Iterable[str]) -> str | None:
    folded = {choice.lower().strip()[:100]: choice for choice in choices}
    matches = difflib.get_close_matches(word.lower().strip()[:100], folded, n=1, cutoff=0.65)
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str) -> str:
    match = nearest(word, choices)
    return otherwise if match is None else f"Did you mean {match!r}?"
