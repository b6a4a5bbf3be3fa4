"""What one release of views is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent_provider.definition.names import Name
from agent_provider.definition.view import View
from agent_provider.views.readers import StackAgent
from agent_provider.views.record import Record


@dataclass(frozen=True)
class Request:
    views: Sequence[View]
    # Each view's file, for messages.
    files: Mapping[Name, str]
    # The fingerprint that `adopt` lets us overwrite, for each view that has one.
    overwrite: Mapping[Name, str]
    # All of the stack's, since a served spec may read a view that its file no longer does.
    agents: Sequence[StackAgent]
    stack_name: str
    # On a create it knows no view.
    record: Record
