"""How an agent in an account compares with its file. With no state to go by, the mark and the notes must tell."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum

from agent_provider.definition import fields
from agent_provider.definition.agent import Definition, Grant
from agent_provider.definition.text import changed_fields
from agent_provider.planning.drift import live_definition, stopped_half_way
from agent_provider.planning.edits import holds_an_edit
from agent_provider.planning.existing import Existing, version_name
from agent_provider.planning.history import standing_rollback, unfinished_rollback
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.note import Progress
from agent_provider.planning.properties import GRANTS, SHARED, declared_by, drifted_keys, edited_keys


class State(StrEnum):
    IN_SYNC = "in sync"
    DIFFERENT = "different"
    EDITED = "edited"
    ROLLED_BACK = "rolled back"
    HELD = "held"
    STOPPED = "stopped half way"
    MISSING = "missing"
    UNMARKED = "not taken over"
    ANOTHER_STACKS = "another stack's"


@dataclass(frozen=True)
class Status:
    state: State
    # The fields in which the agent differs from its file.
    fields: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    # Grants that were made by hand, to roles that the stack's policy forbids.
    forbidden: list[Grant] = field(default_factory=list)

    @property
    def is_fine(self) -> bool:
        return self.state in (State.IN_SYNC, State.HELD) and not self.forbidden


def _differing_fields(agent: Definition, existing: Existing) -> list[str]:
    """Digests say whether two specs differ. This only says where, so it can pass over mere spelling."""
    specs = (live_definition(agent, existing).spec, agent.spec)
    found = changed_fields(*map(fields.essence, specs))
    found = found or changed_fields(*map(fields.labelled, specs))
    if not found and existing.spec_id_of(existing.default_version) not in ("", agent.spec_id):
        found = ["revision" if existing.served.matches(agent.spec_digest) else "spec"]
    unwanted = existing.mark.declared - declared_by(agent) if existing.mark else frozenset()
    still_there = (
        p.key for p in SHARED if any(p.mark_key(entry) in unwanted for entry in existing.properties.get(p.key, ()))
    )
    return list(dict.fromkeys([*found, *drifted_keys(agent, existing), *still_there]))


def _edits(agent: Definition, existing: Existing) -> list[str]:
    last = existing.last
    undone = last.note is not None and last.note.progress == Progress.UNDONE
    is_the_files = existing.spec_id_of(last) == agent.spec_id
    edits = {
        "it has a draft that no version holds": bool(existing.draft),
        f"{last.name} holds a spec that was edited by hand": holds_an_edit(last, existing) and not is_the_files,
        f"its default is pinned to {existing.default_version.name}": not existing.serves_last and not undone,
        "it has no LIVE version": not existing.has_live and not undone,
    }
    # Without the released values, an edit cannot be told from a change in the file.
    keys = edited_keys(agent, existing) if existing.mark and existing.mark.values else []
    return [edit for edit, found in edits.items() if found] + [f"`{key}` was changed in Snowflake" for key in keys]


def _state(
    agent: Definition, existing: Existing, stack_name: str, differs: bool, held: bool
) -> tuple[State, list[str]]:
    mark, last = existing.mark, existing.last
    if mark is None:
        return State.UNMARKED, ["no stack has marked it. `pulumi up` says how to take it over"]
    if mark.stack_name not in ("", stack_name):
        return State.ANOTHER_STACKS, [f"it belongs to {mark.stack_name}, with id {mark.stack}"]
    if intent := unfinished_rollback(existing):
        return State.STOPPED, [
            f"a rollback to {version_name(intent.target)} began. `cortex-agents rollback` finishes it"
        ]
    if stopped_half_way(existing):
        return State.STOPPED, ["a release is under way, or did not finish. `pulumi up --refresh` settles it"]
    edits = _edits(agent, existing)
    if held:
        return State.HELD, edits
    rollback = standing_rollback(existing)
    if rollback and rollback.note.spec_id != agent.spec_id:
        what = f"{rollback.note.by} rolled it back to the spec of {version_name(rollback.note.restored)}"
        return State.ROLLED_BACK, [f"{what}. Revert its file, or correct it, and run `pulumi up`", *edits]
    if edits:
        return State.EDITED, edits
    if last.note and last.note.progress == Progress.UNDONE:
        return State.DIFFERENT, [f"the release of {last.name} failed, and was undone"]
    return State.DIFFERENT if differs else State.IN_SYNC, []


def assess(
    agent: Definition,
    existing: Existing | None,
    stack_name: str,
    *,
    held: bool,
    forbidden_roles: Collection[tuple[str, ...]],
) -> Status:
    if existing is None:
        return Status(State.MISSING, details=["it is not deployed, or this role cannot see it"])
    if (
        existing.mark
        and not existing.mark.stack_name
        and fields.essence(existing.described or {}) == fields.essence(agent.spec)
    ):
        # Version 0.1.0 did not note how the account spells a spec.
        existing = replace(existing, spellings=(KnownSpec.of(agent.spec) | KnownSpec.of(existing.described),))
    differing = _differing_fields(agent, existing)
    state, details = _state(agent, existing, stack_name, bool(differing), held)
    if existing.has_live and not existing.live:
        details.append("it is secure, and this role cannot read its spec, so a draft would not be seen")
    elif existing.live_is_assumed:
        details.append("its files cannot be downloaded, so a draft may not be seen")
    forbidden = sorted(grant for grant in existing.properties.get(GRANTS.key, ()) if grant.grantee in forbidden_roles)
    return Status(state, differing, details, forbidden)
