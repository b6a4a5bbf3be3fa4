"""The ways in which a release ends badly."""

import traceback
from pathlib import Path

from agent_provider.errors import AgentError
from agent_provider.planning.record import Record


def as_agent_error(error: Exception) -> AgentError:
    """State keeps a failure's reason in plain text, and another error's own text could hold anything."""
    if isinstance(error, AgentError):
        return error
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    place = f"{Path(frame.f_code.co_filename).name}:{line}"
    return AgentError(f"an unexpected {type(error).__name__} at {place}. Please report it")


class TestsFailed(AgentError):
    """The real agent did not pass. The message never holds an answer, and `revealed` does if the stack asks for it."""

    __test__ = False

    def __init__(self, message: str, revealed: str = "") -> None:
        super().__init__(message)
        self.revealed = revealed


class ProbeUnanswered(AgentError):
    """Throttling, or trouble with the connection, which says nothing about the agent."""


class ReleaseFailed(AgentError):
    """A failure after the first write. If there is a `record`, state must keep it, so that no `up` passes it by."""

    def __init__(self, cause: AgentError, outcome: str, record: Record | None, *, taking_over: bool) -> None:
        if taking_over:
            outcome += " Until then the agent is in no state, so removing its file would leave it as it is now."
        super().__init__(f"{cause}\n{outcome}")
        self.record = record
        self.revealed = cause.revealed if isinstance(cause, TestsFailed) else ""
