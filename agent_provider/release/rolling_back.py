"""A rollback: an earlier version's spec, served again with no gate and no Pulumi."""

import shlex
from dataclasses import dataclass

from agent_provider.definition.names import Name
from agent_provider.definition.spec import digest
from agent_provider.deployed.edits import Draft, Pinned, Published, RolledBack, SpecEdit, describe, edits
from agent_provider.deployed.evidence import version_name
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.mark import Mark
from agent_provider.deployed.picture import Kind, Picture, Version
from agent_provider.deployed.reads import Doubt
from agent_provider.deployed.seen import Seen
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.rollback import Rollback, default_target, is_served, left_for_views
from agent_provider.release.editor import ChangedMeanwhile, Editor
from agent_provider.release.provenance import releaser
from agent_provider.snowflake import fingerprints, looking, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import together
from agent_provider.snowflake.copies import Copies

_TRIES = 4


class NoGoodRelease(AgentError):
    def __init__(self, name: Name, picture: Picture) -> None:
        super().__init__(
            f"{name} has no earlier release with another spec that was not undone, reverted or rolled back. "
            "Revert its file and run `pulumi up`, or name one of these versions with `--to N`:"
        )
        self.picture = picture


@dataclass(frozen=True)
class Proposal:
    """What a rollback is about to do."""

    editor: Editor
    picture: Picture
    target: Version
    rollback: Rollback
    # What the target reads, and may not be as it was when that was tested.
    doubts: list[Doubt]

    @property
    def is_needed(self) -> bool:
        return bool(self.picture.unfinished_rollback) or not is_served(self.target.spec, self.picture)


def require_this_stacks(name: Name, picture: Picture | None, stack_name: str) -> tuple[Picture, Mark]:
    """The commands have no state, so they go by the stack's name. A mark that version 0.1.0 wrote has none."""
    picture = looking.require_found(name, picture)
    if picture.mark is None:
        raise AgentError(f"{name} bears no stack's mark. Take it over with `pulumi up` first")
    if picture.mark.stack_name not in ("", stack_name):
        raise AgentError(f"{name} belongs to the stack {picture.mark.stack_name}. Run this for that stack")
    return picture, picture.mark


def propose(
    account: Account, copies: Copies, name: Name, stack_name: str, to: int | None, bad_commit: str = ""
) -> Proposal:
    """Writes nothing."""
    editor = Editor(account, copies, name, account.say)
    found, identity = together(editor.look, lambda: account.identity)
    picture, mark = require_this_stacks(name, found, stack_name)
    if to is None and (release := left_for_views(picture)):
        raise _only_views(name, release)
    began = picture.unfinished_rollback
    picture, target = _read_target(account, name, picture, began.target if began else to, bad_commit)
    if target.spec.data is None:
        raise _cannot(name, target, "this account does not show it, and its file cannot be downloaded")
    rollback = Rollback.to(target, target.spec.data, picture, mark, releaser(identity.user))
    editor = editor.knowing(target.spec)
    doubts = fingerprints.doubts_about(account, name, target)
    proposal = Proposal(editor, editor.look_again() if began else picture, target, rollback, doubts)
    if proposal.is_needed and not copies.keeps_dollars(name, rollback.spec):
        raise _cannot(name, target, "this account does not store `$$` in a spec as we must send it")
    return proposal


def roll_back(proposal: Proposal, *, waited: bool) -> Version:
    """Gives the new version. `waited` says that a person was asked since the proposal was made."""
    editor, shown = proposal.editor, proposal.picture
    if waited and ((now := editor.look_again()).last.number != shown.last.number or _theirs(proposal, now)):
        raise AgentError(f"{editor.name} changed while you were asked. Nothing was changed. Run the command again")
    try:
        return _win(proposal, shown, _TRIES)
    except AgentError as error:
        raise AgentError(f"{editor.name}: {error}\nRun `cortex-agents rollback` again to finish it.") from None


def _only_views(name: Name, release: Version) -> AgentError:
    commit = shlex.quote(release.provenance.commit or "COMMIT")
    return AgentError(
        f"{name} was left alone: {release.name} changed nothing but its views, and a rollback never writes a view. "
        f"To go back, revert the commit that changed the view's file, which was this one or one before it:\n"
        f"  git revert {commit} && pulumi up\n"
        "If that commit added the file, write the earlier definition into it instead: removing a file changes no view. "
        "To serve an earlier spec all the same, use `--to N`"
    )


def _cannot(name: Name, target: Version, reason: str) -> AgentError:
    return AgentError(
        f"the spec of {target.name} of {name} cannot be written again: {reason}. Nothing was changed. This statement "
        "sends callers of the default version back to it, though not callers who get LIVE:\n"
        f"  {sql.statement(name, steps.SetDefault(target.name))};"
    )


def _read_target(
    account: Account, name: Name, picture: Picture, to: int | None, bad_commit: str
) -> tuple[Picture, Version]:
    if to is not None:
        picture = looking.with_specs(account, name, picture, to)
        if (named := picture.version(to)) is None:
            raise AgentError(f"{name} has no {version_name(to)}. `cortex-agents history` lists its versions")
        return picture, named
    # No label says what these hold, and a later release may have gone back to one.
    unlabelled = [each.number for each in picture.versions if each.kind == Kind.TAKEN_OVER and not each.claimed]
    picture = looking.with_specs(account, name, picture, *unlabelled)
    tried = set()
    while (target := default_target(picture, bad_commit)) and target.spec.data is None and target.number not in tried:
        tried.add(target.number)
        picture = looking.with_specs(account, name, picture, target.number)
    if target is None:
        raise NoGoodRelease(name, picture)
    return picture, target


def _theirs(proposal: Proposal, now: Picture) -> list[SpecEdit]:
    seen = Seen.of(proposal.picture).with_specs(digest(proposal.rollback.spec))
    return [each for each in edits(seen, now) if isinstance(each, SpecEdit) and each != RolledBack(None)]


def _stops_it(edit: SpecEdit, shown: Picture) -> bool:
    """A release's spec looks like a draft, and a draft is kept. Keeping one pins the default where it is."""
    match edit:
        case Published(version):
            return version.kind == Kind.FOREIGN
        case Pinned(version):
            return version.number < shown.default.number
    return not isinstance(edit, Draft | RolledBack)


def _may_have_raced(now: Picture, shown: Picture) -> bool:
    return bool(now.draft) or now.last.kind == Kind.UNFINISHED or now.last.number > shown.last.number


def _win(proposal: Proposal, picture: Picture, tries: int) -> Version:
    """A release that is under way gives way at its next look. Until then it can spoil a try."""
    editor, rollback = proposal.editor, proposal.rollback

    def look(*, download: bool = True) -> Picture:
        now = editor.look_again(download=download)
        if found := [each for each in _theirs(proposal, now) if _stops_it(each, proposal.picture)]:
            raise ChangedMeanwhile(describe(found))
        return now

    try:
        editor.carry_out(rollback.serve(picture), lambda: rollback.serve(look()))
        after = look(download=False)
        if not (rollback.is_committed(after) and is_served(KnownSpec.of(rollback.spec), after)):
            raise AgentError("the agent did not read back as it was written: it does not serve the earlier spec.")
        editor.carry_out(rollback.finish(after), lambda: rollback.finish(look(download=False)))
    except AgentError:
        if tries > 1 and _may_have_raced(now := look(), proposal.picture):
            return _win(proposal, now, tries - 1)
        raise
    return after.last
