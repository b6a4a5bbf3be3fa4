"""How many agent runs and calls of the judge a deploy costs, by the rules that the deploy itself follows."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from agent_provider.definition.cases import Case, GoldenSet
from agent_provider.definition.names import Name
from agent_provider.evaluation.rules import gate_cost
from agent_provider.loading.agents import LoadedAgent
from agent_provider.loading.stack import Stack
from agent_provider.planning.gating import Callees, Cases, Move, choose_tests
from agent_provider.planning.record import cases_digest
from agent_provider.review.pairs import Pair


class Cost(NamedTuple):
    # If every answer passes.
    least: int
    # With every retry, and every release that the files leave open.
    most: int


def is_gated(agent: LoadedAgent) -> bool:
    return choose_tests(Move.NEW_SPEC, Cases.CHANGED, agent.definition, agent.options, Callees()).gate


def deploy_costs(head: Stack, pairs: Sequence[Pair], going_back: Collection[Name]) -> tuple[Cost, Cost]:
    """In agent runs, and in calls of the judge."""
    runs = _total(head, pairs, going_back, lambda case: len(case.turns))
    return runs, _total(head, pairs, going_back, lambda case: case.judge_calls)


def _total(head: Stack, pairs: Sequence[Pair], going_back: Collection[Name], cost_of: Callable[[Case], int]) -> Cost:
    released = {pair.name for pair in pairs if pair.released and not pair.created}
    # What changed during a hold is not in this change, and may be a new spec.
    perhaps_released = released | {pair.name for pair in pairs if pair.hold_lifted}
    possibilities = [released] if released == perhaps_released else [released, perhaps_released]
    least = most = 0
    for pair in pairs:
        if pair.new is None or pair.held:
            continue
        callees = head.reached_from(pair.name)
        outcomes = [
            _cost(pair, move, Callees(tuple(str(callee) for callee in callees if callee in others)), cost_of)
            for move in _possible_moves(pair, going_back)
            for others in possibilities
        ]
        least += min(each.least for each in outcomes)
        most += max(each.most for each in outcomes)
    return Cost(least, most)


def _possible_moves(pair: Pair, going_back: Collection[Name]) -> Iterator[Move]:
    """Only the stack's state could tell which of two it will be."""
    if pair.released or pair.hold_lifted:
        yield Move.NEW_SPEC
    if not pair.released:
        yield Move.SAME_SPEC
    if pair.name in going_back:
        yield Move.WAY_BACK


def _cost(pair: Pair, move: Move, callees: Callees, cost_of: Callable[[Case], int]) -> Cost:
    old, new = pair
    assert new
    agent, options = new.definition, new.options
    was_asked = old and (old.options.smoke or old.options.gate) and cases_digest(old.definition) == cases_digest(agent)
    cases = Cases.SAME if was_asked or move == Move.WAY_BACK else Cases.CHANGED
    choice = choose_tests(move, cases, agent, options, callees, old.definition.cases if old else ())
    least, most = gate_cost(choice.probe, GoldenSet(), cost_of, deployed=False)
    if not choice.gate:
        return Cost(least, most)
    in_gate = gate_cost(agent.cases, agent.evals if choice.evals else GoldenSet(), cost_of, deployed=not pair.created)
    return Cost(least + in_gate[0], most + in_gate[1])
