"""The changes that a reviewer must not miss, as Markdown."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.definition.cases import Case
from agent_provider.definition.names import parse_parts, spell
from agent_provider.definition.references import Kind, references
from agent_provider.definition.spec import model_of, tool_types
from agent_provider.loading.settings import Policy, Settings
from agent_provider.review.markdown import code, codes
from agent_provider.review.pairs import Pair


class Rank(IntEnum):
    LOSS = 0
    BRAKES = 1
    ACCESS = 2
    BEHAVIOUR = 3


class Risk(NamedTuple):
    """`detail` differs from stack to stack, such as a qualified name. The rest is what makes two risks the same."""

    rank: Rank
    text: str
    detail: str = ""


def agent_risks(pair: Pair, *, stack_unprotected: bool) -> Iterator[Risk]:
    old, new = pair
    agent = code(spell(pair.name.name))
    if new is None:
        assert old
        blocked = "the deploy stops until it is unprotected" if old.protect else ""
        yield Risk(Rank.LOSS, f"**Dropped:** {agent}", code(pair.name) + (f" ({blocked})" if blocked else ""))
        return
    after = new.definition
    before = old.definition if old else Definition(after.name, {})
    if old and pair.moved:
        what = "Moved" if before.name.name == after.name.name else "Renamed"
        loss = "the old agent is dropped, with its history"
        yield Risk(Rank.LOSS, f"**{what}:** {agent}, and {loss}", f"{code(before.name)} to {code(after.name)}")
    elif old and pair.released and new.options.strategy == "replace":
        yield Risk(Rank.LOSS, f"**Replaced:** {agent} loses its monitoring history and evaluation runs")
    if old and old.protect and not new.protect and not stack_unprotected:
        yield Risk(Rank.BRAKES, f"**Protection turned off:** {agent}")
    if before.secure and not after.secure:
        yield Risk(Rank.ACCESS, f"**No longer secure:** anyone who may use {agent} can read its spec")
    for grant in sorted(after.grants - before.grants):
        yield Risk(Rank.ACCESS, f"**New grant:** {grant.privilege} on {agent} to {code(spell(*grant.grantee))}")
    if old and model_of(before.spec) != model_of(after.spec):
        change = f"{code(model_of(before.spec))} to {code(model_of(after.spec))}"
        yield Risk(Rank.BEHAVIOUR, f"**Model changed:** {agent}", change)
    yield from _test_risks(agent, before, after)
    if pair.released:
        yield from _tool_risks(agent, before, after)


def _tool_risks(agent: str, before: Definition, after: Definition) -> Iterator[Risk]:
    known = set(references(before.name, before.spec).values())
    sources: dict[str, list[str]] = {}
    for path, target in references(after.name, after.spec).items():
        if target not in known and target.kind != Kind.WAREHOUSE:
            user = str(path[1] if path[0] == "tool_resources" else path[0])
            sources.setdefault(user, []).append(f"{target.kind} {code(target.label)}")
    old_tools = tool_types(before.spec)
    for tool, kind in tool_types(after.spec).items():
        if old_tools.get(tool) != kind:
            yield Risk(
                Rank.ACCESS, f"**New tool:** {code(tool)} ({code(kind)}) in {agent}", ", ".join(sources.pop(tool, ()))
            )
    for user, targets in sources.items():
        yield Risk(Rank.ACCESS, f"**New data source:** for {code(user)} in {agent}", ", ".join(targets))


def _checks(case: Case) -> set[tuple[str, str]]:
    return {(key, value) for turn in case.turns for key, values in vars(turn.expect).items() for value in values}


def _test_risks(agent: str, before: Definition, after: Definition) -> Iterator[Risk]:
    by_name = {case.name: case for case in after.cases}
    for case in before.cases:
        kept = by_name.get(case.name) or next((other for other in after.cases if other.turns == case.turns), None)
        if kept is None:
            yield Risk(Rank.BRAKES, f"**Test removed:** {code(case.name)} from {agent}")
        elif lost := sorted(_checks(case) - _checks(kept)):
            checks = codes(f"{key}: {value}" for key, value in lost)
            yield Risk(Rank.BRAKES, f"**Test weakened:** {code(case.name)} of {agent} no longer checks {checks}")


def setting_risks(old: Settings, new: Settings) -> Iterator[Risk]:
    strictness = ["skip", "warn", "error"].index
    brakes = {
        "**Gate turned off:** specs reach users untried": old.gate and not new.gate,
        "**Smoke tests turned off**": old.smoke and not new.smoke,
        "**Protection turned off** for the stack": old.protect and not new.protect,
        "**Replace turned on:** releases lose history": (old.update_strategy, new.update_strategy)
        == ("alter", "replace"),
        "**Answers revealed** in state and logs": new.reveal_answers and not old.reveal_answers,
        "**Reference checks loosened**": strictness(new.references) < strictness(old.references),
        "**Tests no longer run as an end user**": old.smoke_role and not new.smoke_role,
    }
    yield from (Risk(Rank.BRAKES, text) for text, happened in brakes.items() if happened)
    for entry in new.adopt:
        if (entry.overwrite or entry.from_stack) and entry not in old.adopt:
            how = "overwritten" if entry.overwrite else "taken from another stack"
            yield Risk(Rank.LOSS, f"**Taken over:** {code(entry.name)} is {how}")
    yield from (Risk(Rank.BRAKES, f"**Policy loosened:** {how}") for how in _loosened(old.policy, new.policy))


def _loosened(old: Policy, new: Policy) -> Iterator[str]:
    lists = {
        "models": (old.models, new.models),
        "toolTypes": (old.tool_types, new.tool_types),
        "databases": (old.databases, new.databases),
    }
    for key, (before, after) in lists.items():
        if before is not None and after is None:
            yield f"`{key}` no longer limits anything"
        elif before is not None and after is not None and (added := sorted(set(after) - set(before))):
            yield f"`{key}` now allows {codes(added)}"
    for (unit, was), (_, now) in zip(old.max_budget, new.max_budget, strict=True):
        if was is not None and (now is None or now > was):
            yield f"`maxBudget.{unit}` goes from {was} to {now or 'no limit'}"
    if freed := sorted(set(map(parse_parts, old.forbidden_roles)) - set(map(parse_parts, new.forbidden_roles))):
        yield f"{codes(spell(*role) for role in freed)} may now be granted"
    if old.require_smoke and not new.require_smoke:
        yield "smoke tests are no longer required"
