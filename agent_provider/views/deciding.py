"""What a release does to one view, and how messages name views and their differences. Pure."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.definition.text import changed_fields, to_yaml
from agent_provider.definition.view import View
from agent_provider.snowflake.views import Found

_MAX_FIELDS = 8
_PLAIN_NAME = re.compile(r"[\w$]{1,80}")


@dataclass(frozen=True)
class Change:
    view: View
    # As the release found it. None if there is no such view yet.
    before: Found | None
    # What it will be once it has the file's definition.
    fingerprint: str
    # The source that puts it back as it was found, if we have that.
    earlier: View | None = None
    # The grants that an earlier file declared.
    declared_before: frozenset[Grant] = frozenset()

    @property
    def name(self) -> Name:
        return self.view.name

    @property
    def is_written(self) -> bool:
        return self.before is None or self.before.fingerprint != self.fingerprint

    @property
    def is_final(self) -> bool:
        """Nothing can take this write back."""
        return self.is_written and self.before is not None and self.earlier is None

    @property
    def grants_before(self) -> frozenset[Grant]:
        return self.before.grants if self.before else frozenset()

    @property
    def grants_after(self) -> frozenset[Grant]:
        """Only a grant that a file declared is ever taken away."""
        return (self.grants_before - self.declared_before) | self.view.grants

    @property
    def changes_grants(self) -> bool:
        return self.grants_after != self.grants_before

    def cuts_off(self, roles: Collection[str]) -> list[str]:
        """Those of these roles whose SELECT it revokes. No other revoke waits for a test, as it may be urgent."""
        losers = {each.grantee for each in self.grants_before - self.grants_after if each.privilege == "SELECT"}
        return sorted(role for role in roles if losers & {(role,), ("PUBLIC",)})


def fields_of(definition: Json, *, private: bool = False) -> Json:
    """A flat map, in which tables, metrics and the like go by their names.

    A verified query's name can be somebody's question, so with `private` only plain names of other things are used.
    """

    def walk(path: str, value: object) -> Iterator[tuple[str, object]]:
        if isinstance(value, list) and all(isinstance(each, dict) and "name" in each for each in value):
            named = {str(each["name"]): each for each in value}
            value = named if len(named) == len(value) else value
        hidden = private and isinstance(value, dict) and not all(map(_PLAIN_NAME.fullmatch, value))
        if not isinstance(value, dict) or not value or hidden or (private and path == "verified_queries"):
            yield path, value
            return
        for key, item in value.items():
            yield from walk(f"{path}.{key}", item)

    return {field: item for key, value in definition.items() for field, item in walk(key, value)}


def differing_fields(one: Json, other: Json) -> str:
    """Their names, and none of their values."""
    fields = changed_fields(fields_of(one, private=True), fields_of(other, private=True))
    more = f" and {len(fields) - _MAX_FIELDS:,} more" if len(fields) > _MAX_FIELDS else ""
    return ", ".join(fields[:_MAX_FIELDS]) + more or "the order of its parts"


def adopt_entry(name: Name, found: Found) -> str:
    return "  - " + to_yaml({"view": str(name), "overwrite": found.fingerprint}, inline=True).strip()


def names(views: Sequence[Name], most: int = 5) -> str:
    return ", ".join(map(str, views[:most])) + (f" and {len(views) - most:,} more" if len(views) > most else "")
