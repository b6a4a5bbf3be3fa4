"""One stack before and after a change, agent by agent."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_provider.definition.names import Name
from agent_provider.loading.agents import LoadedAgent
from agent_provider.loading.stack import Stack


class Pair(NamedTuple):
    """A new agent has no `old`, a dropped one has no `new`, and a renamed or moved one has two names."""

    old: LoadedAgent | None
    new: LoadedAgent | None

    @property
    def name(self) -> Name:
        agent = self.new or self.old
        assert agent
        return agent.definition.name

    @property
    def moved(self) -> bool:
        return self.old is not None and self.old.definition.name != self.name

    @property
    def released(self) -> bool:
        old, new = self
        return new is not None and (old is None or self.moved or old.definition.spec_id != new.definition.spec_id)


def pairs(base: Stack | None, head: Stack) -> Iterator[Pair]:
    before, after = base.agents if base else {}, head.agents
    gone = {name: agent for name, agent in before.items() if name not in after}
    by_likeness = {likeness: name for name, agent in gone.items() for likeness in _likenesses(agent)}
    for name, agent in sorted(after.items()):
        alike = (by_likeness.get(likeness) for likeness in _likenesses(agent))
        yield Pair(before.get(name) or next((gone.pop(other) for other in alike if other in gone), None), agent)
    yield from (Pair(agent, None) for _, agent in sorted(gone.items()))


def _likenesses(agent: LoadedAgent) -> list[tuple[str, str]]:
    definition = agent.definition
    return [("file", agent.node.place.path), ("name", definition.name.name), ("spec", definition.spec_digest)]


def agent_runs(head: Stack, changes: list[Pair]) -> tuple[int, int]:
    """What the deploy costs if every case passes at its first attempt, and if each needs all of them."""
    settings = head.config.settings
    released = {pair.name for pair in changes if pair.released}
    least = most = 0
    for old, new in changes:
        if new is None:
            continue
        name, cases = new.definition.name, new.definition.cases
        retested = (
            old is None or old.definition.cases != cases or not released.isdisjoint([name, *head.reached_from(name)])
        )
        rounds = (settings.gate and name in released) + (settings.smoke and retested)
        least += rounds * sum(len(case.turns) for case in cases)
        most += rounds * sum(len(case.turns) * case.attempts for case in cases)
    return least, most
