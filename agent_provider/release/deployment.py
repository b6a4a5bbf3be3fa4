"""What the agents of one `pulumi up` share."""

import threading
from typing import Protocol

from agent_provider.definition.names import Name
from agent_provider.errors import AgentError
from agent_provider.evaluation.gate_report import GateReport
from agent_provider.release.provenance import current_checkout
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import Locks, once


class Reporter(Protocol):
    """Messages about one resource."""

    def status(self, text: str) -> None:
        """What is being done now. The next status replaces it."""

    def say(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...


class Deployment:
    def __init__(self, account: Account, cancelled: threading.Event) -> None:
        self.account = account
        # The agents whose release or tests have failed.
        self.failed: set[Name] = set()
        # The release ids of the agents that went back to an earlier spec.
        self.ways_back: set[str] = set()
        # The project's views that this run has released, each with whether that altered one that users had.
        self.views: dict[Name, bool] = {}
        # What the readers of those views passed, so that none is gated twice.
        self.gated: dict[Name, GateReport] = {}
        # The readers that were not gated, because they return to what they have passed.
        self.going_back: set[Name] = set()
        # Two resources name one agent while a resource is renamed or replaced.
        self.locks = Locks[Name]()
        self.checkout = once(current_checkout)
        self._cancelled = cancelled

    def require_not_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise AgentError("the run was cancelled. Nothing was changed")

    def before_run(self, *, may_cancel: bool = True) -> None:
        self.account.before_write()  # A run costs money, and its tools may write.
        if may_cancel:
            self.require_not_cancelled()
