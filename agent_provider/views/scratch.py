"""Scratch copies of views. Snowflake has no temporary view, so each is a real one that must be dropped again."""

import re
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.definition.view import View
from agent_provider.errors import AgentError
from agent_provider.snowflake import views
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import Locks, map_at_once
from agent_provider.snowflake.fingerprints import fingerprint, read_view
from agent_provider.snowflake.session import ReplyLost, retrying

# Whose a copy is, if no `pulumi up` made it. Several commands may run at once.
COMMAND = "COMMAND"
_ABANDONED_AFTER = timedelta(days=1)
_TIME = "%Y%m%d%H%M%S"
_COPY = re.compile(r".+_GATE_(?P<whose>[0-9A-Z]+)_(?P<time>\d{14})_[0-9A-F]{6}", re.DOTALL)


class Scratch(NamedTuple):
    name: Name
    # As the account reports it, and as the real view would be reported.
    definition: Json
    fingerprint: str


def left_behind(account: Account, schemas: Iterable[tuple[str, str]], whose: str) -> list[Name]:
    """Pulumi runs one update of a stack at a time, so a copy with its id is abandoned however young it is."""
    distinct, too_old = sorted(set(schemas)), f"{datetime.now(UTC) - _ABANDONED_AFTER:{_TIME}}"
    listings = map_at_once(lambda schema: views.owners_in(account, schema) or {}, distinct)
    return [
        Name(*schema, name)
        for schema, owners in zip(distinct, listings, strict=True)
        for name, owner in owners.items()
        if (copy := _COPY.fullmatch(name))
        and (copy["whose"] == whose.upper() != COMMAND or (copy["time"] < too_old and owner == account.identity.role))
    ]


class ScratchViews:
    """Leaving the `with` block drops every copy. `whose` is a stack's id, or COMMAND."""

    def __init__(self, account: Account, whose: str, warn: Callable[[str], None]) -> None:
        self._account = account
        self._whose = whose.upper()
        self._warn = warn
        self._names: list[Name] = []
        self._being_made = Locks[Name]()
        self._closed = False
        # Those that could not be dropped.
        self.left: list[Name] = []

    def sweep(self, beside: Iterable[Name]) -> None:
        """Drop what a killed run left in these views' schemas. Call it before `make`."""
        map_at_once(self._drop, left_behind(self._account, (name[:2] for name in beside), self._whose))

    def make(self, view: View) -> Scratch:
        """With the statement that a release would send."""
        suffix = f"_GATE_{self._whose}_{datetime.now(UTC):{_TIME}}_{secrets.token_hex(3).upper()}"
        name = view.name._replace(name=view.name.name + suffix)
        with self._being_made[name]:
            self._names.append(name)
            if self._closed:  # By Ctrl-C, in another thread.
                raise AgentError("the run was cancelled")
            retrying(ReplyLost, lambda: views.write(self._account, view, suffix))
        definition = read_view(self._account, view.name, suffix)
        return Scratch(name, definition, fingerprint(definition))

    def share(self, copy: Scratch, grants: frozenset[Grant]) -> None:
        missing = sorted(grants - views.grants_on(self._account, copy.name))  # It has the schema's future grants.
        map_at_once(lambda grant: views.set_grant(self._account, copy.name, grant, granted=True), missing)

    def _drop(self, name: Name) -> None:
        with self._being_made[name]:
            try:
                views.drop(self._account, name)
            except AgentError as error:
                with suppress(AgentError):
                    if name.name not in (views.owners_in(self._account, name[:2]) or ()):
                        return
                self.left.append(name)
                self._warn(f"a scratch copy may be left: {error}\nTo drop it: {views.drop_statement(name)};")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        map_at_once(self._drop, list(self._names))
