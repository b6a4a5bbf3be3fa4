"""How an agent differs from a finished release of a definition."""

from dataclasses import replace

from agent_provider.definition.agent import Definition, spec_digest_of
from agent_provider.planning.existing import Existing
from agent_provider.planning.history import standing_rollback, unfinished_rollback
from agent_provider.planning.note import Origin, Progress
from agent_provider.planning.properties import COMMENT, declared_by, with_live_properties
from agent_provider.planning.record import Record


def live_definition(agent: Definition, existing: Existing) -> Definition:
    """The definition, with the live value of whatever has drifted. A draft is the latest edit, so it comes first."""
    specs = (existing.draft, existing.served, existing.live)
    edited = (each.data for each in specs if each.data is not None and each.differs_from(agent.spec_digest))
    return replace(with_live_properties(agent, existing), spec=next(edited, agent.spec))


def serving_faults(spec_id: str, existing: Existing, newest: str = "") -> list[str]:
    """Why some caller may not be getting this spec. `newest` is the last version's spec id, if no label says it yet."""
    last = existing.last
    newest = newest or existing.spec_id_of(last)
    undone = last.note is not None and last.note.progress == Progress.UNDONE
    edited = any(each.differs_from(spec_digest_of(spec_id)) for each in (existing.live, existing.served))
    unread = "" if existing.spec_of(last) else ", and its spec cannot be read"
    faults = {
        "the spec was edited": edited and newest == spec_id and existing.serves_last and not undone,
        f"{last.name} was published outside this stack{unread}": not newest and not last.note,
        f"{last.name} holds somebody's draft": not newest and last.note is not None,
        f"{last.name} holds another spec": newest not in ("", spec_id) or undone,
        f"the default is pinned to {existing.default}": not existing.serves_last,
        "no LIVE version": not existing.has_live,
    }
    return [fault for fault, applies in faults.items() if applies]


def stopped_half_way(existing: Existing) -> bool:
    note, mark = existing.last.note, existing.mark
    unfinished = note is not None and note.origin != Origin.DRAFT and note.progress == Progress.UNFINISHED
    unsettled = mark is not None and (mark.is_taking_over or mark.label in existing.properties[COMMENT.key])
    return unfinished or unsettled or existing.pending is not None or unfinished_rollback(existing) is not None


def release_drift(record: Record, existing: Existing) -> list[str]:
    """Reasons to release again, even if the file is changed to match what is live."""
    agent, mark, failure = record.definition, existing.mark, record.failure
    reasons = [f"the last release failed{', and was undone' if failure.settled else ' half way'}"] if failure else []
    if mark is None or mark.stack != record.claim.stack:
        return [*reasons, f"marked by stack {mark.stack}" if mark else "replaced or unmarked outside this stack"]
    rollback = standing_rollback(existing)
    if rollback and rollback.note.spec_id != agent.spec_id:
        reasons.append(f"rolled back by {rollback.note.by}")
    if not mark.tokens:
        reasons.append("its mark was lost")
    elif stopped_half_way(existing) or record.claim.token not in mark.tokens or mark.declared != declared_by(agent):
        reasons.append("a release stopped half way")
    return reasons + serving_faults(agent.spec_id, existing)
