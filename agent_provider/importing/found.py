"""What a source yields."""

from typing import NamedTuple

from agent_provider.definition.agent import Definition


class Found(NamedTuple):
    definition: Definition
    # The stack whose mark the agent bears, if any.
    marked_by: str = ""
    note: str = ""


class Skipped(NamedTuple):
    source: str
    reason: str
