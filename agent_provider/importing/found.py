"""What a source yields."""

from typing import NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.loading.problems import InvalidInput


class Found(NamedTuple):
    definition: Definition
    # The stack whose mark the agent bears, if any.
    marked_by: str = ""
    note: str = ""


class Skipped(NamedTuple):
    source: str
    reason: str


def skipped_for(error: InvalidInput) -> list[Skipped]:
    return [Skipped(str(problem.place), problem.message) for problem in error.problems]
