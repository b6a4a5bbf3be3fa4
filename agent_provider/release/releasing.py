"""One release, from the first look to the read-back. Create, take-over, update and recovery are all this."""

import secrets
from dataclasses import replace
from functools import cache

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.references import references
from agent_provider.definition.spec import digest
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.drift import Fingerprint, Record, unseen_edits, unsettled
from agent_provider.planning.existing import Existing
from agent_provider.planning.mark import Claim
from agent_provider.planning.ownership import require_ownership
from agent_provider.planning.planner import plan
from agent_provider.release.apply import Plan, apply
from agent_provider.release.upkeep import require_gone
from agent_provider.snowflake import catalog, sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import each, together
from agent_provider.snowflake.copies import Copies
from agent_provider.testing.asking import explain_failures
from agent_provider.testing.tester import Tester
from agent_provider.testing.verdict import Verdict

_ROLLBACK = "rollback-"
_HALF_WAY = (
    "The release may have stopped half way, and the next `pulumi up` finishes it. "
    "If you revert the files instead, run `pulumi up --refresh`: a plain `up` would not see the stopped release."
)


def is_rollback(release_id: str) -> bool:
    return release_id.startswith(_ROLLBACK)


def rollbacks_of(account: Account) -> set[str]:
    """The ids of the rollbacks that this run has made."""
    return account.lookups.memo.get("rollbacks", set)


class Release:
    """`record` is what state remembers of the agent, and None on a create."""

    def __init__(
        self, account: Account, desired: Definition, options: Options, claim: Claim, home: str, record: Record | None
    ) -> None:
        self._account = account
        self._desired = desired
        self._options = options
        self._claim = claim
        self._home = home
        self._record = record
        self._tidy = Copies(account)
        self._seen = record.seen if record else None
        self._spellings = {desired.spec_digest}
        self._server_spelling = cache(lambda: digest(self._tidy.spelling(desired.name, desired.spec)))
        if record and record.released.spec and record.definition.spec_digest == desired.spec_digest:
            self._spellings.add(record.released.spec)
        # The current release and the one before it have been in front of users, so no test may block going back.
        self._proven = record is not None and desired.release in (record.definition.release, record.previous_release)

    def run(self) -> Record:
        with self._account.lookups.memo.lock(("agent", self._desired.name)), self._tidy:
            _, found, _ = together(lambda: self._account.require(self._home), self._first_look, self._prefetch)
            self._seen = self._seen or (found and Fingerprint.of(found))
            planned = self._decide(found)
            taking_over = found is not None and not found.is_marked_by(self._claim.stack)
            if (taking_over or any(isinstance(step, steps.WritesSpec) for step in planned)) and self._vet():
                planned = self._decide(self._look())  # Trials are slow, and the agent may have moved meanwhile.
            if found and not planned:
                return self._new_record(found, found, planned)
            try:
                name = self._desired.name
                result = apply(self._account, name, planned, lambda: self._decide(self._look()), self._read_back)
            except AgentError as error:
                raise AgentError(f"{error}\n{_HALF_WAY}") from None
        return self._new_record(found, result, planned)

    def _first_look(self) -> Existing | None:
        if self._record is None and not catalog.is_visible(self._account, self._desired.name):
            return None
        return self._look()

    def _look(self) -> Existing | None:
        desired = self._desired
        listing = desired.intelligence or self._options.strategy == "replace"
        return catalog.look(self._account, desired.name, grants=bool(desired.grants), listing=listing)

    def _prefetch(self) -> None:
        """Start on what a new spec will need while the first look is under way."""
        if self._record is None or self._record.definition.release != self._desired.release:
            roles = {case.role for case in self._desired.cases if case.role and self._options.gate and not self._proven}
            together(self._missing_objects, *(self._account.session(role).login for role in roles))

    def _decide(self, existing: Existing | None) -> Plan:
        desired, record = self._desired, self._record
        if existing is None and record:
            require_gone(self._account, record)
            raise AgentError(
                "the agent was dropped since Pulumi last saw it. Run `pulumi up --refresh` to create it anew, "
                f"or first bring it back with its history: {sql.undrop(desired.name)};"
            )
        if existing is not None:
            familiar = (None, *self._spellings, *((record.released.spec, record.seen.spec) if record else ()))
            if existing.spec_digest not in familiar:
                self._spellings.add(self._server_spelling())
            require_ownership(desired, existing, self._claim, self._options.adoption, self._spellings)
            edits = unseen_edits(self._seen, existing, desired, self._spellings) if self._seen else []
            if edits:
                raise AgentError(
                    f"the agent changed since Pulumi last saw it: {'; '.join(edits)}. That was not overwritten. "
                    "`pulumi preview --refresh --diff` shows the change, and `pulumi up --refresh` releases over it"
                )
        replacing_role = self._account.identity.role if self._options.strategy == "replace" else None
        return plan(desired, existing, self._claim, self._spellings, replacing_role)

    def _missing_objects(self) -> list[str]:
        if self._options.references == "skip":
            return []
        targets = sorted(set(references(self._desired.name, self._desired.spec).values()))
        found = each(lambda target: catalog.exists(self._account, target), targets)
        return [str(target) for target, present in zip(targets, found, strict=True) if not present]

    def _vet(self) -> bool:
        """Stop a spec that must not ship. Returns whether that took an agent run."""
        account, desired, options = self._account, self._desired, self._options
        if missing := self._missing_objects():
            problem = f"role {account.identity.role} cannot find the {', the '.join(missing)}"
            if options.references == "error" and not self._proven:
                advice = "Correct the name or grant access, or set `cortex-agents:references` to warn"
                raise AgentError(f"{problem}. Nothing was changed. {advice}")
            account.say(f"warning: {desired.name}: {problem}")
        if self._proven:
            return False
        self._tidy.require_intact_dollars(desired.name, desired.spec)
        if not desired.cases:
            account.say(f"warning: {desired.name} is untested. Add cases under `smoke`")
        if not (desired.cases and options.gate):
            return False
        results = Tester(account, self._tidy, options).gate(desired, deployed=self._record is not None).smoke
        if failures := explain_failures(results, reveal_answers=options.reveal_answers):
            raise AgentError(f"the gate stopped this release, and users keep what they had. {failures}")
        for result in results:
            if result.verdict == Verdict.FLAKY:
                account.say(f"warning: {desired.name}: in the gate, {result.explain(reveal_answer=False)}")
        return True

    def _read_back(self) -> Existing:
        desired = self._desired
        result = catalog.look_at_versions(self._account, desired.name)
        if result is None:
            raise AgentError("the agent cannot be seen right after its release.")
        # The last steps may still be under way, and one of them takes the mark out of the comment.
        result = replace(result, secure=desired.secure, stored_comment=result.comment)
        if trouble := unsettled(desired, result, self._claim):
            raise AgentError(f"the agent did not read back as it was released: {'; '.join(trouble)}.")
        return result

    def _new_record(self, found: Existing | None, result: Existing, planned: Plan) -> Record:
        record, release = self._record, self._desired.release
        fingerprint = Fingerprint.of(result)
        release_id, previous = secrets.token_hex(4), ""
        if record is not None:
            same = release == record.definition.release
            stopped = found is not None and (found.pending or found.release_of(found.last) not in (None, release))
            rewritten = any(isinstance(step, steps.ChangesAnswers) for step in planned)
            if self._proven and (not same or stopped):
                release_id = _ROLLBACK + release_id
                rollbacks_of(self._account).add(release_id)
            elif same and fingerprint.answers == record.released.answers == record.seen.answers and not rewritten:
                release_id = record.release_id
            # What was rolled back is not proven: shipping it again goes through the gate.
            previous = record.previous_release if same else "" if self._proven else record.definition.release
        role = self._account.identity.role
        return Record(self._desired, self._claim, self._home, role, fingerprint, fingerprint, release_id, previous)
