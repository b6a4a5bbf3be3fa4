"""Writing a stack's views and their grants as one release, and putting them back if that fails."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name
from agent_provider.definition.view import View
from agent_provider.errors import AgentError
from agent_provider.release.failures import as_agent_error
from agent_provider.snowflake import views
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import map_at_once
from agent_provider.snowflake.session import ReplyLost, TimedOut, retrying
from agent_provider.snowflake.views import Found
from agent_provider.views.deciding import Change


def _fingerprint(found: Found | None) -> str:
    return found.fingerprint if found else ""


@dataclass
class Writer:
    account: Account
    # The views whose definition, and whose grants, a statement of ours may have changed.
    written: set[Name] = field(default_factory=set)
    granted: set[Name] = field(default_factory=set)
    # What a view was read back as, if that was not what its copy had shown.
    misread: dict[Name, str] = field(default_factory=dict)
    # A statement got no answer in time, and may yet take effect.
    in_doubt: bool = False

    @property
    def touched(self) -> set[Name]:
        return self.written | self.granted

    def require_as_found(self, changes: Sequence[Change]) -> None:
        """Snowflake has no compare-and-set, so this look is the nearest."""

        def look(change: Change) -> None:
            if _fingerprint(views.look(self.account, change.name)) != _fingerprint(change.before):
                raise AgentError(f"somebody changed {change.name} meanwhile, and that was not overwritten.")

        map_at_once(look, [each for each in changes if each.is_written])

    def carry_out(self, changes: Sequence[Change]) -> None:
        """What cannot be taken back comes last, when all else has worked."""
        final = [each for each in changes if each.is_final]
        map_at_once(self._write, [each for each in changes if each.is_written and not each.is_final])
        map_at_once(self._grant, changes)
        if self.touched:
            self.require_as_found(final)
        map_at_once(self._write, final)

    def _write(self, change: Change) -> None:
        self.written.add(change.name)
        now = self._send(change.view, _fingerprint(change.before))
        if now != change.fingerprint:
            self.misread[change.name] = now
            raise AgentError(f"{change.name} did not read back as the copy that was tested.")

    def _send(self, view: View, was: str) -> str:
        """Gives the fingerprint afterwards. After a lost reply we look, and send again only if nothing has happened."""
        tried = False

        def attempt() -> None:
            nonlocal tried
            if not tried or _fingerprint(views.look(self.account, view.name)) == was:
                tried = True
                views.write(self.account, view)

        try:
            retrying(ReplyLost, attempt)
        except TimedOut:
            self.in_doubt = True
            raise
        return _fingerprint(views.look(self.account, view.name))

    def _grant(self, change: Change) -> None:
        # A new view may have got some from the schema's future grants.
        is_new = change.before is None and change.view.grants
        has = views.grants_on(self.account, change.name) if is_new else change.grants_before
        self._set_grants(change.name, change.grants_after - has, change.grants_before - change.grants_after)

    def _set_grants(self, name: Name, give: frozenset[Grant], take: frozenset[Grant]) -> None:
        for grant in [*sorted(give), *sorted(take)]:
            self.granted.add(name)
            try:
                views.set_grant(self.account, name, grant, granted=grant in give)
            except TimedOut:
                self.in_doubt = True
                raise

    def put_back(self, changes: Sequence[Change]) -> list[str]:
        """Gives a sentence for each view that users may not have as they had it."""

        def attempt(change: Change) -> str:
            try:
                self._put_back(change)
            except Exception as error:  # The others must still go back.
                return f"{change.name} could not be put back: {as_agent_error(error)}"
            return ""

        problems = map_at_once(attempt, [each for each in changes if each.name in self.touched])
        doubt = ["A statement that got no answer may still take effect."] if self.in_doubt else []
        return [*filter(None, problems), *doubt]

    def _put_back(self, change: Change) -> None:
        now, was = views.look(self.account, change.name), _fingerprint(change.before)
        if now and change.before:
            taken, given = change.grants_before - change.grants_after, change.grants_after - change.grants_before
            self._set_grants(change.name, taken - now.grants, given & now.grants)
        if change.name not in self.written or _fingerprint(now) == was:
            return
        if now is None or now.fingerprint not in (change.fingerprint, self.misread.get(change.name)):
            raise AgentError("somebody has changed it since we wrote it, which was kept.")
        if change.before is None:
            self.account.before_write()
            views.drop(self.account, change.name)
        elif change.earlier is None:
            raise AgentError("no file of this stack ever held its earlier definition.")
        elif self._send(change.earlier, now.fingerprint) != was:
            raise AgentError("its earlier source no longer gives what it was.")
