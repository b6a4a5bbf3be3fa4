"""Whether a release may change an agent that exists, and if not, the way on."""

from dataclasses import replace
from typing import Any

from agent_provider.definition import fields
from agent_provider.definition.agent import Adoption, Definition, spec_digest_of
from agent_provider.definition.text import difference_lines, to_yaml
from agent_provider.errors import AgentError
from agent_provider.planning.drift import live_definition
from agent_provider.planning.edits import holds_an_edit, unseen_edits
from agent_provider.planning.existing import Existing, version_name
from agent_provider.planning.history import is_banned, standing_rollback, unfinished_rollback
from agent_provider.planning.mark import Claim
from agent_provider.planning.properties import WHOLE, with_edited_properties
from agent_provider.planning.record import Record, Snapshot

_MAX_DIFFERENCE_LINES = 40


def _fields(agent: Definition) -> dict[str, Any]:
    return {each.key: each.of(agent) for each in WHOLE} | fields.labelled(agent.spec)


def _differences(there: Definition, desired: Definition) -> list[str]:
    return difference_lines(_fields(there), _fields(desired))


def serving_doubts(existing: Existing) -> list[str]:
    """Why users may be getting another spec than the newest that can be read."""
    default = existing.default_version.name
    if not (existing.live or existing.served):
        return ["its spec cannot be read: it is secure, or has no LIVE version and its files cannot be downloaded"]
    if not existing.serves_last:
        return [f"its default version ({default}) is not its newest"]
    if existing.live.differs_from(existing.served):
        return [f"its draft differs from its default version ({default})"]
    if not existing.served or (existing.live_is_assumed and not existing.spec_id_of(existing.last)):
        return [f"its draft cannot be compared with its default version ({default}): their files cannot be downloaded"]
    return []


def _refuse(problem: str, changes: list[str], agent: Definition, entry_keys: dict[str, object], way_on: str) -> None:
    entry = to_yaml({"name": str(agent.name)} | entry_keys if entry_keys else str(agent.name), inline=True).strip()
    lines = [f"the agent {problem}. Nothing was changed."]
    if changes:
        lines.append("It differs from its file (- there, + file):")
        lines += (f"  {line}" for line in changes[:_MAX_DIFFERENCE_LINES])
    if len(changes) > _MAX_DIFFERENCE_LINES:
        lines.append(f"  and {len(changes) - _MAX_DIFFERENCE_LINES} more lines")
    lines += [f"{way_on}, put this under `cortex-agents:adopt` in the stack's file:", f"  - {entry}"]
    raise AgentError("\n".join(lines))


def require_ownership(desired: Definition, existing: Existing, claim: Claim, adoption: Adoption | None) -> None:
    if existing.belongs_to(claim.stack):
        return
    mark = existing.mark if existing.mark and existing.mark.stack != claim.stack else None
    # A take-over of ours that stopped half way has passed this check, and has made the agent differ.
    resumed = existing.mark is not None and mark is None
    changes = [] if resumed else [*serving_doubts(existing), *_differences(live_definition(desired, existing), desired)]
    if adoption and (adoption.overwrite or not changes) and (mark is None or mark.stack == adoption.from_stack):
        return
    keys: dict[str, object] = {"overwrite": True} if changes else {}
    problem = "exists, and this stack has not marked it"
    if mark:
        keys["from"] = mark.stack
        problem = f"belongs to another stack, {mark.stack_name or 'of unknown name'}, with id {mark.stack}"
    _refuse(problem, changes, desired, keys, "To take it over")


def require_no_edit(desired: Definition, existing: Existing, adoption: Adoption | None) -> None:
    """For a create that finds an agent with our mark. State has no earlier look at it, so the notes must tell."""
    if adoption and adoption.overwrite:
        return
    pending = existing.pending
    drafted = existing.draft.differs_from(desired.spec_digest) and not (
        pending and existing.draft.matches(spec_digest_of(pending.spec_id))
    )
    published = holds_an_edit(existing.last, existing) or not existing.serves_last
    edited = drafted or (published and not existing.served.matches(desired.spec_digest))
    spec = live_definition(desired, existing).spec if edited else desired.spec
    changes = _differences(replace(with_edited_properties(desired, existing), spec=spec), desired)
    if changes or edited:
        way_on = "To keep the edit, run `cortex-agents pull`. To overwrite it"
        problem = "is this stack's, and was edited in Snowflake"
        _refuse(
            problem, [*(serving_doubts(existing) if edited else ()), *changes], desired, {"overwrite": True}, way_on
        )


def require_no_unseen_edit(seen: Snapshot, existing: Existing, desired: Definition, record: Record | None) -> None:
    if edits := unseen_edits(seen, existing, desired, record):
        raise AgentError(
            f"the agent changed since Pulumi last saw it: {'; '.join(edits)}. That was not overwritten. "
            "`pulumi preview --refresh --diff` shows the change, `cortex-agents pull` copies it into the agent's file, "
            "and `pulumi up --refresh` releases over it"
        )


def require_no_ban(desired: Definition, existing: Existing) -> None:
    if not is_banned(desired.spec_id, existing):
        return
    rollback = standing_rollback(existing)
    if rollback is None or unfinished_rollback(existing):
        raise AgentError(
            "a rollback of this spec began and did not finish. Nothing was changed. "
            "Run `cortex-agents rollback` again to finish it, then revert the agent's file"
        )
    version, note = rollback
    raise AgentError(
        f"{note.by} rolled this spec back on {version.created_on}, to that of {version_name(note.restored)}. "
        "Nothing was changed. Revert the agent's file to what is served, or correct its spec. "
        "To release the same spec again, through the gate, change its `revision`"
    )
