"""How an agent differs from a definition, whoever is the cause."""

from dataclasses import replace
from typing import Any

from agent_provider.definition.agent import Definition
from agent_provider.definition.properties import SHARED, WHOLE, Property, declared_by
from agent_provider.deployed.edits import RolledBack, SpecEdit, edits
from agent_provider.deployed.picture import Kind, Picture
from agent_provider.deployed.seen import Seen
from agent_provider.planning.record import Record


def drifted_values(agent: Definition, picture: Picture) -> dict[Property[Any], Any]:
    """The live value of each property that was read and differs. Other people's entries are left out."""
    found = picture.properties
    values: dict[Property[Any], Any] = {}
    for whole in (row for row in WHOLE if row.key in found):
        if not whole.same(whole.of(agent), found[whole.key]):
            values[whole] = found[whole.key]
    for shared in (row for row in SHARED if row.key in found):
        wanted = shared.declared_in(agent, picture.last.name)
        held = {entry: value for entry, value in found[shared.key].items() if entry in wanted}
        if held != wanted:
            values[shared] = shared.from_entries(held)
    return values


def live_definition(agent: Definition, picture: Picture) -> Definition:
    """The definition, with the live value of whatever has drifted. A draft is the latest edit, so it comes first."""
    specs = (picture.draft, picture.served, picture.live)
    edited = (each.data for each in specs if each.data is not None and each.differs_from(agent.spec_digest))
    values = {row.field: value for row, value in drifted_values(agent, picture).items()}
    return replace(agent, spec=next(edited, agent.spec), **values)


def spec_shortfalls(agent: Definition, picture: Picture) -> list[str]:
    """Why some caller may not be getting its spec."""
    last = picture.last
    other = (
        last.is_unpublished
        or last.spec_id not in ("", agent.spec_id)
        or not (last.spec_id or last.spec or picture.live)
    )
    shortfalls = {
        f"{last.name} holds another spec": other,
        "it serves another spec": any(each.differs_from(agent.spec_digest) for each in (picture.live, picture.served)),
        f"the default is {picture.default.name}": not picture.serves_last,
        "no LIVE version": not picture.has_live,
    }
    return [shortfall for shortfall, applies in shortfalls.items() if applies]


def release_drift(record: Record, picture: Picture) -> list[str]:
    """Reasons to release again, even if the file is changed to match what is live."""
    agent, mark, failure = record.definition, picture.mark, record.failure
    reasons = [f"the last release failed{', and was undone' if failure.settled else ' half way'}"] if failure else []
    if mark is None or mark.stack != record.claim.stack:
        return [*reasons, f"marked by stack {mark.stack}" if mark else "replaced or unmarked outside this stack"]
    if not mark.tokens:
        reasons.append("its mark was lost")
    elif picture.stopped_half_way or record.claim.token not in mark.tokens or mark.declared != declared_by(agent):
        reasons.append("a release stopped half way")
    if picture.default.spec_id == agent.spec_id and picture.default.pairing != agent.pairing:
        reasons.append(f"{picture.default.name} was released on other views")
    shortfalls = spec_shortfalls(agent, picture)
    found = [each for each in edits(Seen.as_released(picture), picture, [agent]) if isinstance(each, SpecEdit)]
    if shortfalls or picture.rollback or picture.last.kind == Kind.FOREIGN:
        reasons += map(
            str, [each for each in found if picture.rollback or not isinstance(each, RolledBack)] or shortfalls
        )
    return reasons
