"""From the agent that is wanted and the one that exists, the steps between them.

A plan depends on nothing but what Snowflake reports, so planning again after any step finishes the same job.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from agent_provider.definition.agent import Definition
from agent_provider.planning import steps
from agent_provider.planning.existing import Existing
from agent_provider.planning.mark import (
    LISTING,
    At,
    Claim,
    Mark,
    alias_key,
    declared_by,
    grant_key,
    noted_release,
    release_note,
    split_mark,
)
from agent_provider.planning.steps import Step


def plan(
    desired: Definition,
    existing: Existing | None,
    claim: Claim,
    spellings: Collection[str] = (),
    replacing_role: str | None = None,
) -> list[Step]:
    """`spellings` are digests of the desired spec as the server is known to write it.

    `replacing_role` is the connection's role under `updateStrategy: replace`, and None under `alter`.
    The caller has established that this claim may change what exists.
    """
    if existing is None:
        return [*_create(desired, Mark(claim.stack).claimed_by(claim)), *_give(desired, None)]

    holds_spec = existing.spec_digest in (desired.spec_digest, *spellings)
    mark = _claimed(desired, existing, claim, holds_spec)
    # Taking away comes first: the mark that says we may is about to be rewritten.
    taken = list(_take_away(desired, existing, mark))
    last = existing.last
    committed = existing.release_of(last) == desired.release or mark.base == At(last.number, desired.release)
    if not committed and _loses_nothing_if_replaced(existing, mark, replacing_role):
        return [*taken, *_create(desired, mark, existing), *_give(desired, existing, replaced=True)]

    commit = not committed or _alias_needs_own_version(desired, existing, mark)
    return [
        *taken,
        *_alter(desired, existing, replace(mark, declared=declared_by(desired)), holds_spec, commit),
        *_give(desired, existing, new_version=commit),
    ]


def plan_retirement(existing: Existing, claim: Claim) -> list[Step]:
    """Drop the agent if this claim is the only one on it, and otherwise withdraw the claim."""
    mark = existing.mark
    if mark is None or mark.stack != claim.stack or claim.token not in mark.tokens:
        return []
    if mark.tokens == {claim.token}:
        return [steps.Drop()]
    return [_write_mark(existing, replace(mark, tokens=mark.tokens - {claim.token}))]


def _claimed(desired: Definition, existing: Existing, claim: Claim, holds_spec: bool) -> Mark:
    if existing.mark and existing.mark.stack == claim.stack:
        return existing.mark.claimed_by(claim)
    last = existing.last
    release = existing.release_of(last)
    if release is None and holds_spec and serves_what_it_shows(existing):
        release = desired.release
    base = At(last.number, release) if release else None
    return Mark(claim.stack, adopted=True, base=base, pending=existing.pending).claimed_by(claim)


def serves_what_it_shows(existing: Existing) -> bool:
    """False when users may be getting another spec than the one that DESCRIBE shows."""
    if len(existing.versions) == 1:
        return True
    return existing.serves_last and existing.last.spec_digest in (None, existing.spec_digest)


def _loses_nothing_if_replaced(existing: Existing, mark: Mark, role: str | None) -> bool:
    undeclared = {*map(alias_key, existing.aliases), *([LISTING] if existing.listed else [])} - mark.declared
    return existing.owner == role and not mark.adopted and len(existing.versions) == 1 and not undeclared


def _alias_needs_own_version(desired: Definition, existing: Existing, mark: Mark) -> bool:
    last = existing.last
    if not desired.alias or existing.aliases.get(desired.alias) == last.number:
        return False
    # A version holds one alias, so ours would push out somebody else's.
    taken = any(
        number == last.number and alias_key(name) not in mark.declared for name, number in existing.aliases.items()
    )
    # An adopted agent was compared by its LIVE version, and its last commit may be older than that.
    unseen = mark.adopted and noted_release(last.comment) is None
    return taken or (unseen and (last.spec_digest is None or last.spec_digest != existing.spec_digest))


def _create(desired: Definition, mark: Mark, replaced: Existing | None = None) -> Iterator[Step]:
    mark = replace(mark, base=At(1, desired.release), pending=None, declared=declared_by(desired))
    yield steps.Create(desired.spec, mark.after(desired.comment), desired.profile, desired.secure, replaced is not None)
    yield steps.SetVersionComment(1, mark.after(split_mark(replaced.versions[0].comment)[0] if replaced else ""))
    yield steps.ClearMark(desired.comment)


def _write_mark(existing: Existing, mark: Mark) -> Step:
    oldest = existing.versions[0]
    return steps.SetVersionComment(oldest.number, mark.after(split_mark(oldest.comment)[0]))


def _alter(desired: Definition, existing: Existing, mark: Mark, holds_spec: bool, commit: bool) -> Iterator[Step]:
    if commit:
        mark = replace(mark, pending=At(existing.last.number, desired.release))
    if mark != existing.settled_mark:
        yield _write_mark(existing, mark)

    comment = desired.comment if desired.comment != existing.stored_comment else None
    profile = desired.profile if desired.profile != existing.profile else None
    if comment is not None or profile is not None:
        yield steps.SetProperties(comment, profile)
    if desired.secure != existing.secure:
        yield steps.SetSecure(desired.secure)

    # Sources disagree on whether users get LIVE or the default version, so both must end up with the spec.
    if not existing.has_live:
        yield steps.AddLive()
    if commit or existing.pending or (existing.spec is not None and not holds_spec):
        yield steps.ModifyLive(desired.spec)
    if commit:
        yield steps.Commit(release_note(desired.release))
    elif existing.pending:
        yield _write_mark(existing, replace(mark, pending=None))
    if existing.default != "LAST" and (commit or not existing.serves_last):
        yield steps.ServeLast()
    if commit:
        yield steps.AddLive()


def _take_away(desired: Definition, existing: Existing, mark: Mark) -> Iterator[Step]:
    unwanted = mark.declared - declared_by(desired)
    yield from (steps.SetGrant(grant, False) for grant in sorted(existing.grants) if grant_key(grant) in unwanted)
    yield from (steps.UnsetAlias(alias) for alias in existing.aliases if alias_key(alias) in unwanted)
    if existing.listed and LISTING in unwanted:
        yield steps.SetListed(False)


def _give(
    desired: Definition, existing: Existing | None, *, new_version: bool = False, replaced: bool = False
) -> Iterator[Step]:
    """Access comes last, so that nobody new meets the old spec."""
    kept = None if replaced else existing
    holder = kept.aliases.get(desired.alias) if kept else None
    if desired.alias and (kept is None or new_version or holder != kept.last.number):
        if holder is not None:
            yield steps.UnsetAlias(desired.alias)  # Some accounts refuse an alias that another version holds.
        yield steps.AliasLast(desired.alias)
    held = existing.grants if existing else frozenset()
    yield from (steps.SetGrant(grant, True) for grant in sorted(desired.grants - held))
    if desired.intelligence and not (kept and kept.listed):
        yield steps.SetListed(True)
