"""The agents that read a changed view: whether they let it go out, and what the gate asks of each."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.cases import Expectation, GoldenSet, Turn
from agent_provider.definition.names import Name
from agent_provider.definition.references import views_read
from agent_provider.definition.spec import Json, tool_types
from agent_provider.deployed import reads
from agent_provider.deployed.picture import Picture, Version, Withdrawal
from agent_provider.evaluation.rules import gate_cost
from agent_provider.planning.gating import Callees, Cases, Move, choose_tests
from agent_provider.planning.record import has_passed
from agent_provider.views.deciding import names

if TYPE_CHECKING:  # The provider would pay for the loader at every start.
    from agent_provider.loading.stack import Stack


@dataclass(frozen=True)
class StackAgent:
    """An agent's file, as the views' release is told of it."""

    definition: Definition
    options: Options
    # It calls an agent that is released only after the views, so a test before them does not have the whole change.
    calls_later: bool = False

    def reads(self, views: Collection[Name]) -> bool:
        return not self.definition.views.keys().isdisjoint(views)

    @property
    def has_tests(self) -> bool:
        return bool(self.definition.cases or (self.options.evals and self.definition.evals.cases))


def agents_of(stack: "Stack") -> list[StackAgent]:
    return [
        StackAgent(each.definition, each.options, calls_a_reader(stack, name)) for name, each in stack.agents.items()
    ]


def calls_a_reader(stack: "Stack", agent: Name) -> bool:
    return any(stack.agents[callee].definition.views for callee in stack.reached_from(agent))


def served_specs(picture: Picture | None) -> list[Json]:
    """Some callers may get LIVE. An account may also show only that."""
    return [each.data for each in (picture.served, picture.live) if each.data is not None] if picture else []


def served_views(name: Name, picture: Picture | None) -> set[Name]:
    return {view for spec in served_specs(picture) for view in views_read(name, spec)}


def goes_back(agent: Definition, picture: Picture, fingerprints: reads.Fingerprints) -> bool:
    """Whether its current or previous release passed these smoke cases, with this spec on these very views."""
    current: Version | None = None
    previous: Version | None = None
    for version in (each for each in picture.versions if each.accepted):
        if not (current and current.pairing == version.pairing):
            # What was reverted away is no way back.
            previous = None if previous and previous.pairing == version.pairing else current
        current = version
    rollback = picture.rollback.version if picture.rollback else None
    return any(
        each.spec_id == agent.spec_id
        and each.withdrawn != Withdrawal.ROLLED_BACK
        and has_passed(each.provenance.passed, agent)
        and reads.on_same_views(each.provenance, agent, fingerprints)
        for each in (current, previous, rollback)
        if each
    )


def as_served(agent: Definition, spec: Json) -> Definition:
    """The served spec with the file's smoke cases. Those are for another spec, so only what they forbid is checked."""
    tools = tool_types(spec).keys()

    def lenient(turn: Turn) -> Turn:
        expect, choice = turn.expect, turn.tool_choice
        forbidden = Expectation(not_contains=expect.not_contains, not_tools=expect.not_tools, may_fail=expect.may_fail)
        return Turn(turn.ask, forbidden, choice if choice and tools >= set(choice.get("name", ())) else None)

    # An agent with only evals is asked the first of those, to see that it runs.
    cases = (replace(case, turns=tuple(map(lenient, case.turns))) for case in agent.cases or agent.evals.cases[:1])
    return replace(agent, spec=spec, cases=tuple(cases), evals=GoldenSet())


def least_runs(agent: StackAgent) -> int:
    """For a change to its views alone, if every answer passes."""
    definition = agent.definition
    choice = choose_tests(Move.NEW_SPEC, Cases.CHANGED, definition, agent.options, Callees())
    evals = definition.evals if choice.evals else GoldenSet()
    gate = gate_cost(definition.cases, evals, lambda case: case.runs, deployed=False)[0] if choice.gate else 0
    return gate + sum(case.runs for case in choice.probe)


def untested(view: Name, agents: Sequence[StackAgent]) -> str:
    """Why nothing tests the view before users get it. Empty if something does."""
    readers = [each for each in agents if view in each.definition.views]
    if any(each.has_tests and each.options.gate for each in readers):
        return ""
    if not readers:
        return "no agent of this stack reads it"
    return "the stack has `gate: false`" if any(each.has_tests for each in readers) else "its readers have no cases"


def untested_warnings(views: Iterable[Name], agents: Sequence[StackAgent]) -> list[str]:
    return [f"no test covers {view} before users get it: {why}" for view in views if (why := untested(view, agents))]


def forecast(changed: Sequence[Name], agents: Sequence[StackAgent]) -> list[str]:
    """For a preview, which knows only the files."""
    lines = []
    for view in changed:
        readers = [each.definition.name for each in agents if view in each.definition.views]
        lines += [f"{view} is read by {names(readers)}"] if readers else []
        lines += untested_warnings([view], agents)
    if runs := sum(least_runs(each) for each in agents if each.reads(changed)):
        cost = f"{runs:,} agent run{'s' * (runs != 1)}"
        lines.append(f"Testing takes at least {cost}, unless this is a revert or Snowflake has the view already")
    return lines
