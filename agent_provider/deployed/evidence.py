"""What a picture is made from: Snowflake's replies as they came, and what the reader knows from elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agent_provider.definition.agent import Definition
from agent_provider.definition.spec import Json
from agent_provider.deployed.known_spec import KnownSpec

LAST = "LAST"
LIVE = "LIVE"


def version_name(number: int) -> str:
    return f"VERSION${number}"


class VersionRow(NamedTuple):
    number: int
    comment: str = ""
    # From SHOW VERSIONS, on the accounts that have it there, or from the version's file.
    spec: Json | None = None
    created_on: str = ""


class Knowledge(NamedTuple):
    """What the files and state say, which the account cannot."""

    # Those that may have been released. A mark that was cut short is completed from them.
    definitions: tuple[Definition, ...] = ()
    # Specs that the agent may hold, each with its spellings as far as they are known.
    specs: tuple[KnownSpec, ...] = ()
    # The version on which state says that an `up` finished, and its spec's id. Notes of format 2 do not say that of a
    # rollback, and a person may have written over any note.
    accepted: int = 0
    accepted_spec_id: str = ""


@dataclass(frozen=True)
class Evidence:
    # What DESCRIBE shows. None for a secure agent of another role, and on some accounts when there is no LIVE.
    described: Json | None
    versions: tuple[VersionRow, ...]
    # By the keys of definition/properties.py. One that was not read is absent.
    properties: Mapping[str, Any] = field(default_factory=dict)
    owner: str = ""
    created_on: str = ""
    # LAST, FIRST or a version's name.
    default: str = LAST
    has_live: bool = True
    # As `VersionRow.spec`.
    live_spec: Json | None = None
    # Whether SHOW VERSIONS has a column for the spec.
    lists_specs: bool = False
    knowledge: Knowledge = Knowledge()  # noqa: RUF009

    @property
    def default_row(self) -> VersionRow:
        shortcuts = {LAST: self.versions[-1], "FIRST": self.versions[0]}
        return shortcuts.get(self.default) or next(r for r in self.versions if version_name(r.number) == self.default)

    @property
    def replies_disagree(self) -> bool:
        """DESCRIBE shows a spec that SHOW VERSIONS has neither for LIVE nor for the default version."""
        listed = (self.live_spec, self.default_row.spec)
        return self.live_spec is not None and self.described is not None and self.described not in listed
