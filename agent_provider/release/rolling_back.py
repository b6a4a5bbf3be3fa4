"""A rollback: an earlier version's spec, served again with no gate, no run and no Pulumi."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from agent_provider.definition.names import Name
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.existing import Existing, Version, version_name
from agent_provider.planning.history import unfinished_rollback
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.rollback import Rollback, candidates, is_a_target, is_served
from agent_provider.release.editor import Editor
from agent_provider.release.provenance import releaser
from agent_provider.snowflake import sql, versions
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import together
from agent_provider.snowflake.copies import Copies


class Proposal(NamedTuple):
    """What a rollback is about to do."""

    existing: Existing
    target: Version
    spec: KnownSpec
    resumed: bool
    keeps_draft: bool


def require_this_stacks(name: Name, existing: Existing | None, stack_name: str) -> Existing:
    """The commands have no state, so they go by the stack's name. A mark that version 0.1.0 wrote has none."""
    if existing is None:
        raise AgentError(f"{name} does not exist, or this role cannot see it. Check its name, and the stack")
    if existing.mark is None:
        raise AgentError(f"{name} bears no stack's mark. Take it over with `pulumi up` first")
    if existing.mark.stack_name not in ("", stack_name):
        raise AgentError(f"{name} belongs to the stack {existing.mark.stack_name}. Run this for that stack")
    return existing


def roll_back(
    account: Account, name: Name, stack_name: str, to: int | None, confirm: Callable[[Proposal], bool]
) -> tuple[Proposal, Version | None]:
    """Gives the new version, or None if that spec is served already.

    `confirm` raises to stop before any write, and says whether it waited for a person.
    """
    with Copies(account) as copies:
        editor = Editor(account, copies, name, (), account.say)
        found, identity = together(editor.look, lambda: account.identity)
        existing = require_this_stacks(name, found, stack_name)
        intent = unfinished_rollback(existing)
        existing, target = _read_target(account, name, existing, intent.target if intent else to)
        spec = existing.spec_of(target)
        assert spec.data is not None
        editor.know(spec)
        existing = replace(existing, spellings=(*existing.spellings, spec))
        if intent and existing.live.differs_from(spec):
            existing = editor.with_spellings(existing)
        rollback = Rollback.to(target, spec.data, existing, releaser(identity.user))
        proposal = Proposal(existing, target, spec, intent is not None, rollback.has_draft_to_keep(existing))
        if intent is None and is_served(spec, existing):
            return proposal, None
        if not copies.keeps_dollars(name, spec.data):
            raise _cannot(name, target, "this account does not store `$$` in a spec as we must send it")
        if confirm(proposal) and _outline(editor.look_again()) != _outline(existing):
            raise AgentError(f"{name} changed while you were asked. Nothing was changed. Run the command again")
        try:
            return proposal, _carry_out(editor, rollback, existing)
        except AgentError as error:
            advice = (
                "Run `cortex-agents rollback` again to finish it." if editor.sent or intent else "Nothing was changed."
            )
            raise AgentError(f"{name}: {error}\n{advice}") from None


def _outline(existing: Existing) -> tuple[object, ...]:
    comments = [(each.number, each.comment) for each in existing.versions]
    return existing.created_on, comments, existing.default, existing.described, existing.live_spec


def _cannot(name: Name, target: Version, reason: str) -> AgentError:
    return AgentError(
        f"the spec of {target.name} cannot be written again: {reason}. Nothing was changed. This statement sends "
        "callers of the default version back to it, though not callers who get LIVE:\n"
        f"  {sql.statement(name, steps.SetDefault(target.name))};"
    )


def _read_target(account: Account, name: Name, existing: Existing, to: int | None) -> tuple[Existing, Version]:
    named = None if to is None else existing.version(to)
    if to is not None and named is None:
        raise AgentError(f"{name} has no {version_name(to)}. `cortex-agents history` lists its versions")
    for version in [named] if named else list(candidates(existing)):
        existing = versions.with_specs(account, name, existing, version.name)
        target = existing.version(version.number) or version
        if existing.spec_of(target).data is None:
            raise _cannot(name, target, "this account does not show it, and its file cannot be downloaded")
        if named or is_a_target(target, existing):
            return existing, target
    raise AgentError(
        f"{name} has no earlier version with another spec that was not undone or rolled back. "
        "Revert its file and run `pulumi up`, or name one of the versions in `cortex-agents history` with `--to N`"
    )


def _carry_out(editor: Editor, rollback: Rollback, existing: Existing) -> Version:
    if planned := rollback.keep_draft(existing):
        editor.carry_out(planned, lambda: rollback.keep_draft(editor.look_again()))
        existing = editor.look_again()
    editor.carry_out(rollback.serve(existing), lambda: rollback.serve(editor.look_again()))
    after = editor.confirm(
        editor.look_again(download=False), rollback.faults, "the agent did not read back as it was written"
    )
    editor.carry_out(rollback.finish(after), lambda: rollback.finish(editor.look_again(download=False)))
    return after.last
