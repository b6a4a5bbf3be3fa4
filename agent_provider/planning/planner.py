"""From the agent that is wanted and the one that exists, the steps between them.

A plan depends on nothing but what Snowflake reports, so planning again after any step finishes the same job.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent_provider.definition.agent import Definition
from agent_provider.definition.spec import digest
from agent_provider.planning import labels, serving, steps
from agent_provider.planning.drift import serving_faults
from agent_provider.planning.existing import LAST, Existing
from agent_provider.planning.mark import Claim, Mark, SpecAtVersion
from agent_provider.planning.note import Note, Origin, Progress
from agent_provider.planning.properties import (
    ALIAS,
    COMMENT,
    SHARED,
    TAGS,
    WHOLE,
    declared_by,
    drifted_keys,
    value_digests,
)
from agent_provider.planning.steps import Plan, Step


@dataclass(frozen=True)
class Goal:
    definition: Definition
    claim: Claim
    # For the version that the release makes, if it makes one.
    note: Note
    # The connection's role under `updateStrategy: replace`, and None under `alter`.
    replacing_role: str | None = None
    # What state says that the file declared. It rebuilds a mark that was lost.
    declared_before: frozenset[str] = frozenset()


def plan(goal: Goal, existing: Existing | None) -> list[Step]:
    """All but the labels that say a release is over. The caller has established that the agent may be changed."""
    desired = goal.definition
    if existing is None:
        return [create(desired, Mark(goal.claim.stack).claimed_by(goal.claim)), *add_entries(desired, None, LAST)]

    mark = current_mark(goal, existing)
    # Taking away comes first: the mark that says we may is about to be rewritten.
    taken = list(_take_away(desired, existing, mark))
    if would_replace(goal, existing) and TAGS.key in existing.properties:
        return [*taken, create(desired, mark, replacing=True), *add_entries(desired, existing, LAST, replaced=True)]

    commit = not _holds(desired, existing, mark) or _alias_needs_own_version(desired, existing, mark)
    if commit and (existing.live_is_assumed or not existing.live):
        # If we are stopped before COMMIT, no look will show what we wrote to LIVE, so the mark has to say it.
        mark = replace(mark, pending=SpecAtVersion(existing.last.number, desired.spec_id))
    mark = replace(mark, rollback=None, declared=declared_by(desired))
    changes = [*_serve(goal, existing, commit), *add_entries(desired, existing, LAST if commit else existing.last.name)]
    labelled = serving.write_labels(existing, mark) if changes else ()
    return [*_set_whole_properties(desired, existing), *taken, *labelled, *changes]


def plan_keeping_live(goal: Goal, existing: Existing | None) -> list[Step]:
    """An agent that was made by hand may serve a LIVE that no version holds. Commit that before it is overwritten.

    Every caller gets LIVE until the first COMMIT, so this publishes nothing, and it gives a rollback somewhere to go.
    """
    if existing is None or not (
        existing.never_committed and existing.has_live and current_mark(goal, existing).adopted
    ):
        return []
    live, taken_over_for = existing.live, existing.spec_id_of(existing.last)
    if live.matches(goal.definition.spec_digest) or live.matches(existing.spec_of(existing.last)):
        return []
    if taken_over_for and existing.draft:
        return []  # An edit since the take-over, which a plan has shown and the user chose to discard.
    spec_id = taken_over_for or ("" if live.data is None else digest(live.data))
    note = Note(Origin.FOUND, spec_id, Progress.FINISHED, existing.shown_digest(spec_id))
    return [serving.recheck_unchanged(existing), steps.Commit(note.label), steps.AddLive()]


def read_back_faults(goal: Goal, existing: Existing) -> list[str]:
    """How the agent differs from the goal, once every step of the plan has been sent."""
    desired, base = goal.definition, current_mark(goal, existing).base
    taken_over_for = base.spec_id if base and base.version == existing.last.number else ""
    faults = serving_faults(desired.spec_id, existing, existing.spec_id_of(existing.last) or taken_over_for)
    return faults + [f"`{key}` differs" for key in drifted_keys(desired, existing)]


def plan_labels(goal: Goal, existing: Existing, progress: Progress) -> list[Step]:
    """Once the agent has read back as it should: the mark in its place, and the newest version's note."""
    desired, last = goal.definition, existing.last
    mark = replace(current_mark(goal, existing), rollback=None, declared=declared_by(desired))
    if progress == Progress.FINISHED:
        values = value_digests(with_comments(existing, [steps.SetComment(desired.comment)]))
        mark = replace(mark.claimed_by(goal.claim), pending=None if existing.pending else mark.pending, values=values)
    note = last.note
    if note is None and not mark.adopted and existing.written_mark is None:
        note = goal.note  # CREATE made this version.
    if note and note.progress == Progress.UNFINISHED:
        note = replace(goal.note if note.origin == Origin.RELEASE else note, progress=progress, left=note.left)
    if note:
        if progress == Progress.FINISHED:  # The note stands in for a mark that is lost, so it names the same stack.
            note = replace(note, stack=mark.stack, stack_name=mark.stack_name)
        note = replace(note, shown=goal.note.shown or note.shown)
    elif mark.base:
        mark = replace(mark, base=mark.base._replace(shown=goal.note.shown or mark.base.shown))
    planned = list(serving.write_labels(existing, mark, {last.number: note} if note else {}))
    if existing.properties[COMMENT.key] != desired.comment:
        planned.append(steps.SetComment(desired.comment))
    return planned


def with_comments(existing: Existing, sent: Plan) -> Existing:
    """The agent as the steps of `plan_labels` leave it."""
    comments = {step.version: step.comment for step in sent if isinstance(step, steps.SetVersionComment)}
    own = next((step.comment for step in sent if isinstance(step, steps.SetComment)), existing.properties[COMMENT.key])
    versions = (replace(each, comment=comments.get(each.number, each.comment)) for each in existing.versions)
    return replace(existing, versions=tuple(versions), properties={**existing.properties, COMMENT.key: own})


def plan_retirement(existing: Existing, claim: Claim) -> list[Step]:
    """Drop the agent if this claim is the only one on it, and otherwise withdraw the claim."""
    mark = existing.mark
    if mark is None or mark.stack != claim.stack or claim.token not in mark.tokens:
        return []
    if mark.tokens == {claim.token}:
        return [steps.Drop()]
    return list(serving.write_labels(existing, replace(mark, tokens=mark.tokens - {claim.token})))


def current_mark(goal: Goal, existing: Existing) -> Mark:
    """The agent's mark as this release takes it on."""
    mark, claim, desired = existing.mark, goal.claim, goal.definition
    if mark and existing.belongs_to(claim.stack):
        return (mark if mark.tokens else replace(mark, declared=goal.declared_before)).claimed_by(claim)
    last = existing.last
    equal = existing.serves_last and existing.served.matches(desired.spec_digest)
    equal &= not existing.live.differs_from(desired.spec_digest)
    spec_id = existing.spec_id_of(last) or (desired.spec_id if equal else "")
    return Mark(
        claim.stack,
        claim.stack_name,
        adopted=True,
        base=SpecAtVersion(last.number, spec_id) if spec_id and not last.note else None,
        pending=existing.pending,
        declared=mark.declared if mark and mark.stack == claim.stack else frozenset(),
    )


def _holds(desired: Definition, existing: Existing, mark: Mark) -> bool:
    """Whether the newest version can stand for this definition, so that no new one is needed."""
    last = existing.last
    if last.note:
        named = last.note.spec_id == desired.spec_id and last.note.progress != Progress.UNDONE
    else:
        named = mark.base is not None and mark.base[:2] == (last.number, desired.spec_id)
    if not named or existing.never_committed:
        return named
    # A note that was never finished may be on somebody's draft. LIVE was opened from that version, so it can tell.
    return not (existing.spec_of(last) or existing.live).differs_from(desired.spec_digest)


def would_replace(goal: Goal, existing: Existing) -> bool:
    """Only an agent with nothing to lose is replaced. Its tags are read once all else allows it."""
    mark = current_mark(goal, existing)
    if existing.owner != goal.replacing_role or _holds(goal.definition, existing, mark):
        return False
    lost = (each for each in SHARED if not each.survives_replace)
    entries = {each.mark_key(entry) for each in lost for entry in existing.properties.get(each.key, ())}
    undeclared = entries - mark.declared - declared_by(goal.definition)
    # An undo would have to create the agent again, from one spec that it can read.
    one_spec = existing.never_committed and bool(existing.live) and not existing.draft
    return one_spec and not mark.adopted and not undeclared


def _alias_needs_own_version(desired: Definition, existing: Existing, mark: Mark) -> bool:
    aliases, last = existing.properties[ALIAS.key], existing.last
    if not desired.alias or aliases.get(desired.alias) == last.name:
        return False
    # A version holds one alias, so ours would push out somebody else's.
    taken = any(at == last.name and ALIAS.mark_key(alias) not in mark.declared for alias, at in aliases.items())
    # An adopted agent was compared by LIVE, and its only version may be older than that.
    return taken or (mark.adopted and not last.note and not existing.spec_of(last).matches(desired.spec_digest))


def create(agent: Definition, mark: Mark, *, replacing: bool = False) -> Step:
    mark = replace(mark, base=SpecAtVersion(1, agent.spec_id), pending=None, declared=declared_by(agent))
    return steps.Create(agent.spec, labels.append(agent.comment, mark.label), agent.profile, agent.secure, replacing)


def _set_whole_properties(desired: Definition, existing: Existing) -> Iterator[Step]:
    differing = (each for each in WHOLE if not each.same(each.of(desired), existing.properties[each.key]))
    return (each.step(each.of(desired)) for each in differing)


def _serve(goal: Goal, existing: Existing, commit: bool) -> Iterator[Step]:
    desired = goal.definition
    if commit:
        left = 0 if existing.serves_last else existing.default_version.number
        yield from serving.serve_new_version(existing, desired.spec, replace(goal.note, left=left))
        return
    doubtful = existing.live_is_assumed and (existing.pending is not None or not existing.serves_last)
    if doubtful or existing.live.differs_from(desired.spec_digest):
        yield from serving.overwrite_live(existing, desired.spec)
    yield from serving.serve_last(existing)


def _take_away(desired: Definition, existing: Existing, mark: Mark) -> Iterator[Step]:
    unwanted = mark.declared - declared_by(desired)
    for each in reversed(SHARED):
        found = existing.properties.get(each.key, {})
        yield from each.changes(found, {entry: None for entry in found if each.mark_key(entry) in unwanted})


def add_entries(
    agent: Definition, existing: Existing | None, version: str, *, replaced: bool = False
) -> Iterator[Step]:
    """`version` is the one that holds the agent's spec by the time these steps are sent."""
    for each in SHARED:
        found = existing.properties.get(each.key, {}) if existing and (each.survives_replace or not replaced) else {}
        yield from each.changes(found, each.entries(each.of(agent), version))
