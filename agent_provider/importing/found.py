"""What a source yields."""

from typing import NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.loading.problems import InvalidInput


class Found(NamedTuple):
    definition: Definition
    # The id of the stack whose mark the agent bears, if any.
    marked_by: str = ""
    note: str = ""
    # That stack as `project/stack`. A mark that 0.1.0 wrote does not say.
    marked_by_name: str = ""
    # The role that owns the agent, unless it is the connection's.
    other_owner: str = ""


class Skipped(NamedTuple):
    source: str
    reason: str


def skipped_for(error: InvalidInput) -> list[Skipped]:
    return [Skipped(str(problem.place), problem.message) for problem in error.problems]
