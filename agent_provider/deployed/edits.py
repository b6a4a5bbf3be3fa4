"""What people changed in an agent. Everything else only filters and words what `edits` gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from agent_provider.definition.agent import Definition, spec_digest_of
from agent_provider.definition.properties import ALIAS, GRANTS, LISTING, SHARED, WHOLE, Shared, Whole
from agent_provider.definition.spec import digest
from agent_provider.deployed.evidence import LAST
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.picture import Kind, Live, Picture, Version
from agent_provider.deployed.seen import Seen, watched_values


@dataclass(frozen=True)
class Replaced:
    def __str__(self) -> str:
        return "somebody replaced it, or took it over"


@dataclass(frozen=True)
class Draft:
    spec: KnownSpec

    def __str__(self) -> str:
        return "a draft was saved"


@dataclass(frozen=True)
class Published:
    """The newest version that came from a person. Those before it are history, which a release leaves as it is."""

    version: Version
    # Somebody has gone on from it in LIVE, so this is where that edit now stands.
    draft_on_top: KnownSpec = KnownSpec()  # noqa: RUF009

    def __str__(self) -> str:
        return f"{self.version.name} {'was published' if self.version.kind == Kind.FOREIGN else 'holds a draft'}"


@dataclass(frozen=True)
class Pinned:
    version: Version

    def __str__(self) -> str:
        return f"the default was pinned to {self.version.name}"


@dataclass(frozen=True)
class Dropped:
    """The newest version is gone, and this one has taken its place."""

    version: Version

    def __str__(self) -> str:
        return f"what came after {self.version.name} was dropped"


@dataclass(frozen=True)
class RolledBack:
    # None until the rollback has finished.
    version: Version | None

    def __str__(self) -> str:
        return f"{self.version.provenance.by} rolled it back" if self.version else "a rollback began"


@dataclass(frozen=True)
class PropertyChanged:
    row: Whole[Any]
    value: Any

    def __str__(self) -> str:
        return f"`{self.row.key}` was changed"


@dataclass(frozen=True)
class EntryChanged:
    """Of a grant, tag, alias or listing that a file declared. A value of None is no entry."""

    row: Shared[Any, Any, Any]
    entry: Any
    value: Any

    def __str__(self) -> str:
        if self.row is GRANTS:
            return f"{self.entry} was {'granted' if self.value else 'revoked'}"
        if self.row is LISTING:
            return f"it was {'listed in' if self.value else 'removed from'} CoWork"
        done = "removed" if self.value is None else f"moved to {self.value}" if self.row is ALIAS else "changed"
        return f"the {'alias' if self.row is ALIAS else 'tag'} {self.entry} was {done}"


SpecEdit = Replaced | Draft | Published | Pinned | Dropped | RolledBack
Edit = SpecEdit | PropertyChanged | EntryChanged


def edits(seen: Seen, picture: Picture, ours: Sequence[Definition] = (), stack: str = "") -> list[Edit]:
    """What has changed since `seen`, other than by the steps of a release, of an undo or of keeping a draft.

    A spec in LIVE or a value that one of `ours` has is no edit, and nor is a mark of this stack.
    """
    anew = picture.created_on != seen.created_on
    if picture.stack not in (seen.stack, stack) if picture.stack else anew:
        return [Replaced()]
    # A rollback showed its maker what came before it, and an `up` went by its own look.
    newer = picture.newer_than(seen.last)
    open_versions = list(takewhile(lambda each: not each.accepted and each.kind != Kind.ROLLBACK, reversed(newer)))
    return [
        *_rollbacks(newer, picture),
        *[Published(each, picture.draft) for each in open_versions if each.is_edit][:1],
        *([Dropped(picture.last)] if picture.last.number < seen.last else []),
        *([Pinned(picture.default)] if _default_was_moved(seen, picture) else []),
        *_drafts(seen, picture, newer[-len(open_versions) - 1 :], ours),
        *_values(seen, picture, ours, replaced_by_us=anew and bool(seen.created_on)),
    ]


def describe(found: Sequence[Edit]) -> str:
    return "; ".join(map(str, found))


def _rollbacks(newer: list[Version], picture: Picture) -> list[RolledBack]:
    if picture.unfinished_rollback:
        return [RolledBack(None)]
    return [RolledBack(each) for each in newer if each.kind == Kind.ROLLBACK][-1:]


def _default_was_moved(seen: Seen, picture: Picture) -> bool:
    moved = picture.default_setting != seen.default_setting
    # We pin the default only to commit on top of it, so a pin below a version that was there already is not ours.
    left_behind = picture.last.kind == Kind.UNFINISHED and picture.default.number < picture.last.number <= seen.last
    return (
        moved
        and (picture.is_pinned or left_behind)
        and (picture.default_setting != LAST or picture.default.is_unpublished)
    )


def _drafts(seen: Seen, picture: Picture, newer: list[Version], ours: Sequence[Definition]) -> Iterator[Draft]:
    pending = picture.pending
    if pending and not (seen.specs or picture.last.spec):
        return  # There was no LIVE to read, and our own first step opened one from a version that we cannot read.
    digests = [*seen.specs, *(each.spec_digest for each in ours), spec_digest_of(pending.spec_id) if pending else ""]
    known = KnownSpec.of(None, *digests) | (KnownSpec() if seen.specs else picture.default.spec)
    shows_default = picture.live.matches(picture.default.spec) or _default_was_moved(seen, picture)
    if picture.live_state == Live.HIDDEN and shows_default:
        return  # This may not be LIVE at all, and whatever LIVE holds is kept before it is overwritten.
    for version in newer:
        # A draft that we kept, or that an undo copied, is still a draft. Every other version is told of by itself.
        if version.is_edit or version.kind == Kind.ROLLBACK or not (version.by_hand or version.kind == Kind.KEPT_DRAFT):
            known |= version.spec | version.claimed
    if picture.live.differs_from(known):
        yield Draft(picture.live)


def _values(seen: Seen, picture: Picture, ours: Sequence[Definition], *, replaced_by_us: bool) -> Iterator[Edit]:
    found = watched_values(picture)
    changed = {name for name, value in found.items() if seen.values.get(name, digest(value)) != digest(value)}
    for whole in (each for each in WHOLE if each.key in changed):
        if not any(whole.same(whole.of(agent), found[whole.key]) for agent in ours):
            yield PropertyChanged(whole, found[whole.key])

    # Our alias follows each new version, and is on none for a moment while it moves.
    newer = picture.newer_than(seen.last)
    followed = {picture.last.name, *(each.name for each in newer)}
    if any(each.kind == Kind.ROLLBACK for each in newer):
        # The rollback took it along, so it is an edit even if it is back where we saw it.
        changed |= {each for each in seen.values if each in ALIAS.by_id(picture.properties[ALIAS.key])}
    for row in SHARED:
        wanted = [row.by_id(row.declared_in(agent, picture.default.name)) for agent in ours]
        files = (*ours, *picture.evidence.knowledge.definitions)
        named = [picture.properties.get(row.key, {}), *map(row.declared_in, files)]
        for entry_id, entry in {row.id_of(entry): entry for entries in named for entry in entries}.items():
            value = found.get(entry_id)
            if entry_id not in changed or any(each.get(entry_id) == value for each in wanted):
                continue
            lost_by_us = value is None and replaced_by_us and not row.survives_replace
            moved_by_us = row is ALIAS and (value in followed or (value is None and picture.stopped_half_way))
            if not (lost_by_us or moved_by_us):
                yield EntryChanged(row, entry, value)
