"""What one run has already looked up, and shares between its agents."""

import threading
from collections.abc import Callable

from agent_provider.definition.names import Name
from agent_provider.definition.references import Target
from agent_provider.definition.spec import Json
from agent_provider.snowflake.concurrency import Memo
from agent_provider.snowflake.session import Rows


class Lookups:
    def __init__(self) -> None:
        self._replies = Memo[str, Rows]()
        self._listed: dict[Name, bool] = {}
        # The files of committed versions, which never change, by the agent and the row of SHOW VERSIONS.
        self.version_files = Memo[tuple[Name, str, int, str], Json | None]()
        self.fingerprints = Memo[Target, str]()
        # Set by the first download that the network does not let through. No other is tried in this run.
        self.downloads_blocked = threading.Event()
        # The model that judges in this run, by the models that it was chosen from.
        self.judges: dict[tuple[str, ...], str] = {}

    def rows(self, statement: str, read: Callable[[str], Rows]) -> Rows:
        return self._replies.get(statement, lambda: read(statement))

    def forget(self, statement: str) -> None:
        self._replies.forget(statement)

    def is_listed(self, agent: Name, listing: Rows) -> bool:
        """The listing names every agent, so it is read once, and this run's own changes are laid over it."""
        if agent in self._listed:
            return self._listed[agent]
        return any((row["database_name"], row["schema_name"], row["name"]) == agent for row in listing)

    def set_listed(self, agent: Name, listed: bool | None) -> None:
        """None when it is no longer known."""
        if listed is None:
            self._listed.pop(agent, None)
        else:
            self._listed[agent] = listed
