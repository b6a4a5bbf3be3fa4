"""Serving an earlier version's spec again. LIVE can be reopened only from the last version, so that takes a new one."""

from dataclasses import dataclass, replace

from agent_provider.definition.agent import spec_digest_of
from agent_provider.definition.properties import ALIAS
from agent_provider.definition.spec import Json, digest
from agent_provider.deployed.edits import RolledBack
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.mark import Mark, RollbackIntent
from agent_provider.deployed.note import Note, Origin, Progress
from agent_provider.deployed.picture import Kind, Picture, Version
from agent_provider.planning import serving, steps
from agent_provider.planning.steps import Step


def default_target(picture: Picture, bad_commit: str = "") -> Version | None:
    """The latest earlier good release with another spec. Ask again once its spec has been read."""
    default = picture.default
    good = [each for each in picture.versions if each.is_good and not made_by(bad_commit, each)]
    if default in good and picture.is_pinned and not picture.live.matches(default.spec):
        return default  # A pin has sent only some callers back.
    # A pin to a good release passes over those that came after it.
    earlier = (each for each in reversed(good) if each.number <= default.number or not default.is_good)
    return next((each for each in earlier if not each.spec.matches(picture.served)), None)


def left_for_views(picture: Picture) -> Version | None:
    """The served release, if it changed nothing but views that are known to differ. No spec takes that back."""
    served = picture.default
    earlier = picture.version(served.same_spec_as)
    return served if earlier and earlier.provenance.reads and not picture.unfinished_rollback else None


def made_by(sha: str, version: Version) -> bool:
    """A note holds only the start of a commit's hash, and so may `sha`."""
    commit = version.provenance.commit
    return bool(sha and commit) and commit.startswith(sha[: len(commit)])


def is_served(spec: KnownSpec, picture: Picture) -> bool:
    return picture.serves_last and picture.live.matches(spec) and not picture.served.differs_from(spec)


def served_releases(picture: Picture) -> list[Version]:
    """Those that some callers get, or got when a rollback began that has not finished."""
    began = picture.unfinished_rollback
    newest = began.last if began else picture.last.number
    versions = [each for each in picture.versions if each.number <= newest and not each.is_unpublished]
    # An undo only puts back what an earlier version had served.
    while len(versions) > 1 and versions[-1].kind == Kind.RESTORED:
        versions.pop()
    # Beside a pinned default, callers who get LIVE still have the newest.
    return [*(each for each in versions if each.number == picture.default.number), *versions[-1:]]


def _following_alias(picture: Picture, target: int) -> str:
    """The alias that follows releases, unless somebody has already sent it further back than the rollback goes."""
    mark, aliases = picture.mark, picture.properties[ALIAS.key]
    if not (mark and mark.tokens):  # With no list of what the file declared, it is the one on the served version.
        return next((alias for alias, at in aliases.items() if at == picture.default.name), "")
    released = picture.last_accepted or picture.default
    further_back = {each.name for each in picture.versions if each.number < min(target, released.number)}
    return next(
        (alias for alias, at in aliases.items() if ALIAS.id_of(alias) in mark.declared and at not in further_back), ""
    )


@dataclass(frozen=True)
class Rollback:
    intent: RollbackIntent
    spec: Json
    note: Note

    @classmethod
    def to(cls, target: Version, spec: Json, picture: Picture, mark: Mark, by: str) -> "Rollback":
        intent = picture.unfinished_rollback or RollbackIntent(picture.last.number, target.number)
        intent = intent._replace(alias=intent.alias or _following_alias(picture, target.number))
        spec_id = target.spec_id if target.spec.matches(spec_digest_of(target.spec_id)) else ""
        left = picture.version(min(picture.default.number, intent.last))
        left_ids = (each.spec_id for each in (left, picture.last_accepted) if each)
        note = Note(
            Origin.ROLLBACK,
            spec_id or digest(spec),
            stack=mark.stack,
            stack_name=mark.stack_name,
            provenance=target.provenance._replace(by=by, tests=""),
            hand_made=target.by_hand or not (spec_id or target.kind == Kind.TAKEN_OVER),
            served_before=left.number if left else 0,
            rolled_back_spec_id=next((each for each in left_ids if each not in ("", spec_id)), ""),
            returns_to=target.number,
        )
        return cls(intent, spec, note)

    def is_committed(self, picture: Picture) -> bool:
        last, wanted = picture.last, digest(self.spec)
        ours = last.number > self.intent.last and last.kind in (Kind.UNFINISHED, Kind.ROLLBACK)
        return ours and (last.spec or picture.live or last.claimed).matches(wanted) and not picture.draft

    def has_draft_to_keep(self, picture: Picture) -> bool:
        kept = (picture.last.spec, picture.default.spec, KnownSpec.of(self.spec))
        return bool(picture.live) and not any(map(picture.live.matches, kept))

    def serve(self, picture: Picture) -> list[Step]:
        """The mark says first where it is going, so that a release gives way, and running it again finishes it."""
        begun = serving.write_labels(picture, picture.mark and replace(picture.mark, rollback=self.intent))
        if self.is_committed(picture):
            served = serving.serve_last(picture)
        else:
            keeping = serving.shelve_live(picture, self.note.provenance.by) if self.has_draft_to_keep(picture) else ()
            served = serving.serve_new_version(picture, self.spec, self.note, list(keeping))
        served = (
            replace(step, expected=RolledBack(None)) if isinstance(step, steps.Recheck) else step for step in served
        )
        return [*begun, *served]

    def finish(self, picture: Picture) -> list[Step]:
        respelled = picture.respelled(spec_digest_of(self.note.spec_id))
        note = replace(self.note, progress=Progress.FINISHED, respelled=respelled)
        # A release may have had the alias on no version at the moment when this began.
        alias = ALIAS.entries(self.intent.alias or _following_alias(picture, self.intent.target), picture.last.name)
        return [
            *steps.set_entries(ALIAS, picture.properties[ALIAS.key], alias),
            *serving.write_labels(picture, picture.written_mark, {picture.last.number: note}),
        ]
