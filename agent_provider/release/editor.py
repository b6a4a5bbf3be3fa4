"""Looking at one agent and sending it a plan's steps, one statement at a time."""

import logging
import re
from collections.abc import Callable, Collection
from dataclasses import replace

from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json, digest
from agent_provider.errors import AgentError
from agent_provider.planning import serving, steps
from agent_provider.planning.existing import LIVE, Existing
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.properties import LISTING
from agent_provider.planning.property_kinds import Source
from agent_provider.planning.steps import Plan
from agent_provider.snowflake import catalog, looking, sql, versions
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.advice import with_advice
from agent_provider.snowflake.concurrency import together
from agent_provider.snowflake.copies import Copies
from agent_provider.snowflake.session import Interrupted, Refused, ReplyLost, retrying

_log = logging.getLogger(__name__)

_NO_INTELLIGENCE = (
    "the agent was not listed, because this role sees no Snowflake Intelligence object. Without one, users see every "
    "agent that they may use. If the account has one, grant this role MODIFY on it and run `pulumi up --refresh`. "
    "Creating one hides every agent that is not added to it, so that is left to an administrator"
)


class Editor:
    def __init__(
        self, account: Account, copies: Copies, name: Name, sources: Collection[Source], warn: Callable[[str], None]
    ) -> None:
        self._account = account
        self._copies = copies
        self._name = name
        self._sources = set(sources)
        self._warn = warn
        self._spellings: list[KnownSpec] = []
        self._unspelled: dict[str, Json] = {}
        self._latest: Existing | None = None
        self._live_is_hidden = False
        # Each write that ran, or may have.
        self.sent: list[steps.Write] = []

    def know(self, spec: KnownSpec) -> None:
        """A spec that a look may find, perhaps in a spelling that is still to be learnt."""
        self._spellings.append(spec)
        if spec.data is not None and len(spec.digests) == 1:
            self._unspelled[digest(spec.data)] = spec.data

    def look(self, *, download: bool = True, properties: bool = True) -> Existing | None:
        existing: Existing | None
        # If only LIVE's file could tell last time, it is fetched beside the look instead of after it.
        hidden = download and self._live_is_hidden
        existing, live_spec = together(
            lambda: looking.look(self._account, self._name, self._sources if properties else ()),
            lambda: versions.download_spec(self._account, self._name, LIVE) if hidden else None,
        )
        if existing is None:
            return None
        self._sources |= looking.sources_in(existing)
        existing = replace(existing, spellings=tuple(self._spellings))
        if self._latest and self._latest.created_on == existing.created_on:
            # A committed version never changes, so its file is downloaded once.
            read = {each.number: each.spec for each in self._latest.versions if each.spec is not None}
            kept = (
                replace(each, spec=read[each.number]) if each.number in read else each for each in existing.versions
            )
            existing = replace(existing, versions=tuple(kept))
        self._live_is_hidden = LIVE in existing.unread
        if download and existing.unread:
            if self._live_is_hidden and live_spec is not None:
                existing = replace(existing, live_spec=live_spec)
            existing = versions.with_served_specs(self._account, self._name, existing)
            self._spellings.append(existing.live)
        self._latest = existing
        return existing

    def look_again(self, *, download: bool = True, properties: bool = True) -> Existing:
        existing = self.look(download=download, properties=properties)
        if existing is None:
            raise AgentError("the agent was dropped meanwhile, or this role can no longer see it")
        return existing

    def also_read(self, existing: Existing, source: Source) -> Existing:
        existing = looking.with_sources(self._account, self._name, existing, [source])
        self._sources.add(source)
        return existing

    def with_spellings(self, existing: Existing) -> Existing:
        """Learn how the account spells our specs. That takes a temporary copy, so ask only when one seems to differ."""
        for sent, spec in list(self._unspelled.items()):
            self._spellings.append(KnownSpec.of(self._copies.spelling(self._name, spec), sent))
            del self._unspelled[sent]
        return replace(existing, spellings=tuple(self._spellings))

    def can_write(self, spec: Json) -> bool:
        return self._copies.keeps_dollars(self._name, spec)

    def confirm(self, existing: Existing, faults_of: Callable[[Existing], list[str]], problem: str) -> Existing:
        if faults_of(existing) and (faults := faults_of(existing := self.with_spellings(existing))):
            raise AgentError(f"{problem}: {'; '.join(faults)}.")
        return existing

    def carry_out(self, plan: Plan, plan_again: Callable[[], Plan], *, just_looked: bool = True) -> None:
        """A write whose reply was lost may have run, so it is never repeated: we look, and plan again."""
        prepared = [plan]

        def attempt() -> None:
            fresh = just_looked or not prepared
            planned = prepared.pop() if prepared else plan_again()
            _log.debug("%s: plan: %s", self._name, ", ".join(type(step).__name__ for step in planned) or "nothing")
            for position, step in enumerate(planned):
                if not isinstance(step, steps.Recheck):
                    self._write(step)
                elif position > 0 or not fresh:  # A plan that starts with one has just been made from a look.
                    self._recheck(step)

        retrying(ReplyLost, attempt)

    def _recheck(self, step: steps.Recheck) -> None:
        now = self.look_again(download=step.download, properties=False)
        self.confirm(now, lambda each: serving.surprises(step, each), "somebody changed the agent meanwhile")

    def _write(self, step: steps.Write) -> None:
        if isinstance(step, steps.WritesSpec) and not any(each.data == step.spec for each in self._spellings):
            self.know(KnownSpec.of(step.spec))
        if isinstance(step, steps.SetListed):
            self._set_listed(step)
        elif isinstance(step, steps.SetAlias) and step.taken:
            self._move_alias(step)
        else:
            self._send(step)

    def _send(self, step: steps.Write, intelligence: str = "") -> None:
        self._account.before_write()
        statement = sql.statement(self._name, step, intelligence)
        self.sent.append(step)
        try:
            self._account.session().write(statement)
        except Refused as error:
            self.sent.pop()
            if isinstance(step, steps.SetListed) and ("already present" if step.listed else "was not found") in str(
                error
            ):
                return  # A replace may or may not keep the listing, and neither statement can be repeated.
            brief = re.split(r"\n|\$\$| = '", statement.replace(f" {sql.identifier(*self._name)}", ""), maxsplit=1)[0]
            raise with_advice(error, f"{brief.rstrip(' =')} failed", self._name, step, intelligence) from None
        if isinstance(step, steps.Drop):
            self._account.lookups.set_listed(self._name, False)
        elif isinstance(step, steps.Create) and self._latest and self._latest.properties.get(LISTING.key):
            catalog.forget_listing(self._account, self._name)

    def _move_alias(self, step: steps.SetAlias) -> None:
        """Where the account moves an alias in one statement, callers never find it missing."""
        try:
            self._send(step)
        except Interrupted:
            raise
        except AgentError:
            self._send(steps.UnsetAlias(step.alias))
            self._send(step)

    def _set_listed(self, step: steps.SetListed) -> None:
        intelligence = catalog.intelligence_object(self._account)
        if intelligence is None:
            self._warn(_NO_INTELLIGENCE)
            return
        try:
            self._send(step, intelligence)
        except Interrupted:
            catalog.forget_listing(self._account, self._name)
            raise
        self._account.lookups.set_listed(self._name, step.listed)
