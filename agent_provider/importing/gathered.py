"""The agents of all files in one command, as the statements that were followed so far leave them."""

from collections.abc import Callable, Iterator

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.importing.found import Finding, Found, Remark, Skipped
from agent_provider.loading.problems import Place

Amendment = Callable[[Definition], Definition]


class Gathered:
    def __init__(self) -> None:
        self.agents: dict[Name, Definition] = {}
        self.places: dict[Name, Place] = {}
        self.reports: list[Skipped | Remark] = []
        self._followed = 0
        # Changes to agents of which no source has given a spec so far.
        self._early: dict[Name, list[tuple[Place, Amendment]]] = {}

    @property
    def activity(self) -> int:
        """Grows with whatever is followed or reported."""
        return self._followed + len(self.reports)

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
