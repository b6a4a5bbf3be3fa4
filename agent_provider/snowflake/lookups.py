"""What one run has already looked up, and shares between its agents."""

from agent_provider.snowflake.concurrency import Memo


class Lookups:
    def __init__(self) -> None:
        self.memo = Memo()
