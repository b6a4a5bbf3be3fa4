"""What state remembers of a stack's views. Of what the account says, it holds only fingerprints."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name
from agent_provider.definition.view import View


@dataclass(frozen=True)
class Known:
    # By fingerprint, what this stack wrote. There is more than one only after a release that failed half way.
    written: Mapping[str, View]
    # Those of the declared grants that it had when we last looked.
    held: frozenset[Grant] = frozenset()

    @property
    def declared(self) -> frozenset[Grant]:
        return frozenset().union(*(view.grants for view in self.written.values()))


@dataclass(frozen=True)
class Record:
    views: Mapping[Name, Known]
    stack: str
    account: str
    # The role that last saw the views. Only that role can tell that one is gone.
    role: str
    # False after a release that may have left users with some old views and some new ones.
    settled: bool = True
