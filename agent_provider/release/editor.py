"""Looking at one agent and sending it a plan's steps, one statement at a time."""

import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from agent_provider.definition.names import Name
from agent_provider.deployed.edits import describe, edits
from agent_provider.deployed.evidence import Knowledge
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.picture import Kind, Picture
from agent_provider.deployed.resolving import resolve
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.steps import Plan
from agent_provider.snowflake import looking, writing
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.copies import Copies, CopyRefused
from agent_provider.snowflake.session import ReplyLost, retrying

_log = logging.getLogger(__name__)


class ChangedMeanwhile(AgentError):
    def __init__(self, what: str) -> None:
        super().__init__(f"somebody changed the agent meanwhile: {what}.")


@dataclass(frozen=True)
class Editor:
    account: Account
    copies: Copies
    name: Name
    warn: Callable[[str], None]
    # The properties that a look reads, what it knows beforehand, and the stack whose mark is no surprise to it.
    keys: Collection[str] = ()
    knowledge: Knowledge = Knowledge()  # noqa: RUF009
    stack: str = ""

    def knowing(self, *specs: KnownSpec) -> "Editor":
        return replace(self, knowledge=self.knowledge._replace(specs=(*self.knowledge.specs, *specs)))

    def look(self, *, download: bool = True, only_live: bool = False, like: Picture | None = None) -> Picture | None:
        """`like` is an earlier picture, which only tells what is worth fetching at once."""
        hidden = like is not None and like.wants_live_file
        picture = looking.look(
            self.account,
            self.name,
            self.keys,
            self.knowledge,
            download=download,
            only_live=only_live,
            expect_hidden_live=hidden,
        )
        if picture is None or not picture.needs_spellings:
            return picture
        specs = tuple(map(self._as_spelt_here, self.knowledge.specs))
        return resolve(replace(picture.evidence, knowledge=self.knowledge._replace(specs=specs)))

    def look_again(self, *, download: bool = True, only_live: bool = False, like: Picture | None = None) -> Picture:
        picture = self.look(download=download, only_live=only_live, like=like)
        if picture is None:
            raise AgentError("the agent was dropped meanwhile, or this role can no longer see it")
        return picture

    def _as_spelt_here(self, spec: KnownSpec) -> KnownSpec:
        """This takes a temporary copy, so it is asked only when the agent holds a spec that is strange to us."""
        if spec.data is not None and len(spec.digests) == 1:
            with suppress(CopyRefused):  # Then the agent cannot be holding it either.
                return spec | KnownSpec.of(self.copies.spelling(self.name, spec.data))
        return spec

    def carry_out(self, plan: Plan, plan_again: Callable[[], Plan], *, just_looked: bool = True) -> None:
        """A write whose reply was lost may have run, so it is never repeated: we look, and plan again."""
        prepared = [plan]

        def attempt() -> None:
            fresh = just_looked or not prepared
            planned = prepared.pop() if prepared else plan_again()
            _log.debug("%s: plan: %s", self.name, ", ".join(type(step).__name__ for step in planned) or "nothing")
            for position, step in enumerate(planned):
                if not isinstance(step, steps.Recheck):
                    writing.write(self.account, self.name, step, self.warn)
                elif position > 0 or not fresh:  # A plan that starts with one has just been made from a look.
                    self._recheck(step, planned[position:])

        retrying(ReplyLost, attempt)

    def tell_of_kept_drafts(self, before: Picture | None, now: Picture) -> None:
        for version in now.newer_than(before.last.number if before else 0):
            if version.kind == Kind.KEPT_DRAFT and not version.is_edit:
                self.warn(f"LIVE could not be read, so what it held was kept, unpublished, as {version.name}")

    def _recheck(self, step: steps.Recheck, remaining: Plan) -> None:
        """Of the properties, only those count that we have yet to write."""
        ahead = [each for each in remaining if isinstance(each, steps.SetProperty)]
        keys = {each.key for each in ahead if each.key in self.keys}
        now = replace(self, keys=keys).look_again(download=step.download)
        seen = step.seen.only([each.entry_id or each.key for each in ahead])
        if found := [each for each in edits(seen, now, stack=self.stack) if each != step.expected]:
            raise ChangedMeanwhile(describe(found))
