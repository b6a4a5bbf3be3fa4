"""The agents and views of all files in one command, as the statements that were followed so far leave them."""

from collections.abc import Callable, Iterator

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.importing.found import Finding, Found, FoundView, Remark, Skipped, skipped_for
from agent_provider.loading.problems import InvalidInput, Place

Amendment = Callable[[Definition], Definition]


class GatheredViews:
    """Kept apart from the agents, since without `--views` they are only counted."""

    def __init__(self, *, wanted: bool = False) -> None:
        self.wanted = wanted
        # One whose name could not be read goes by its place.
        self.found: dict[Name | Place, FoundView | Skipped] = {}
        self.remarks: list[Remark] = []
        self.activity = 0

    def add(self, view: FoundView) -> None:
        self.activity += 1
        self.found[view.name] = view

    def refuse(self, key: Name | Place, error: InvalidInput) -> None:
        """An earlier definition would be the wrong one, so this takes its place."""
        self.activity += 1
        self.found[key] = skipped_for(error)[0]

    def remark(self, place: Place | Name, message: str) -> None:
        self.activity += 1
        self.remarks.append(Remark(str(place), message))


class Gathered:
    def __init__(self, views: GatheredViews | None = None) -> None:
        self.views = views or GatheredViews()
        self.agents: dict[Name, Definition] = {}
        self.places: dict[Name, Place] = {}
        self.reports: list[Skipped | Remark] = []
        self._followed = 0
        # Changes to agents of which no source has given a spec so far.
        self._early: dict[Name, list[tuple[Place, Amendment]]] = {}

    @property
    def activity(self) -> int:
        """Grows with whatever is followed or reported."""
        return self._followed + len(self.reports) + self.views.activity * self.views.wanted

    def remark(self, place: Place, message: str) -> None:
        self.reports.append(Remark(str(place), message))

    def not_followed(self, place: Place, reason: str) -> None:
        self.remark(place, f"not followed: {reason}")

    def define(self, place: Place, agent: Definition, *, creates: bool = True) -> None:
        self._followed += 1
        self.agents[agent.name], self.places[agent.name] = agent, place
        for early, amendment in self._early.pop(agent.name, ()):
            if creates:
                self.not_followed(early, f"it comes before {place} creates {agent.name}. Name the files in their order")
            else:
                self.amend(early, agent.name, amendment)

    def amend(self, place: Place, name: Name, amendment: Amendment) -> None:
        self._followed += 1
        if name in self.agents:
            self.agents[name] = amendment(self.agents[name])
        else:
            self._early.setdefault(name, []).append((place, amendment))

    def findings(self) -> Iterator[Finding]:
        for name, waiting in self._early.items():
            for place, _ in waiting:
                self.not_followed(
                    place, f"no file gave the spec of {name}. Name the one that does, in the same command"
                )
        yield from dict.fromkeys(self.reports)
        yield from map(Found, self.agents.values())
