"""A view, with the places in its file that a message may point at."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent_provider.definition.agent import Grant
from agent_provider.definition.view import View
from agent_provider.loading.problems import Place


@dataclass(frozen=True)
class LoadedView:
    view: View
    place: Place
    grants: Mapping[Grant, Place]
    # Those in which it names a table or a search service.
    databases: Mapping[str, Place]
