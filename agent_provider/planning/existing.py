"""An agent as Snowflake reports it, and what follows from that about its specs and its owner.

Sources disagree on whether DESCRIBE shows LIVE or the default version, and on which of the two a caller gets.
Everything here holds either way.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agent_provider.definition.agent import spec_digest_of
from agent_provider.definition.spec import Json, digest
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.mark import Mark, SpecAtVersion, read_mark, split_agent_comment
from agent_provider.planning.note import Note, Progress, read_note

LAST = "LAST"
LIVE = "LIVE"


def version_name(number: int) -> str:
    return f"VERSION${number}"


@dataclass(frozen=True)
class Version:
    number: int
    comment: str = ""
    # From SHOW VERSIONS, on the accounts that have it there, or from the version's file.
    spec: Json | None = None
    created_on: str = ""

    @property
    def name(self) -> str:
        return version_name(self.number)

    @cached_property
    def note(self) -> Note | None:
        return read_note(self.comment)


@dataclass(frozen=True)
class Existing:
    # What DESCRIBE shows. None for a secure agent of another role, and on some accounts when there is no LIVE.
    described: Json | None
    versions: tuple[Version, ...]
    # By the keys of planning/properties.py. One that was not read is absent.
    properties: Mapping[str, Any] = field(default_factory=dict)
    owner: str = ""
    created_on: str = ""
    # LAST, FIRST or a version's name.
    default: str = LAST
    has_live: bool = True
    # As `Version.spec`.
    live_spec: Json | None = None
    # Specs that the reader knows from elsewhere, each with its spellings.
    spellings: tuple[KnownSpec, ...] = ()

    @property
    def last(self) -> Version:
        return self.versions[-1]

    def version(self, number: int) -> Version | None:
        return next((each for each in self.versions if each.number == number), None)

    @cached_property
    def default_version(self) -> Version:
        shortcuts = {LAST: self.last, "FIRST": self.versions[0]}
        return shortcuts.get(self.default) or next(each for each in self.versions if each.name == self.default)

    @property
    def serves_last(self) -> bool:
        return self.default_version is self.last

    @property
    def never_committed(self) -> bool:
        """Until the first COMMIT, every source agrees that DESCRIBE shows LIVE and that callers get it."""
        return self.last.number == 1

    @property
    def replies_disagree(self) -> bool:
        """DESCRIBE shows a spec that SHOW VERSIONS has neither for LIVE nor for the default version."""
        listed = (self.live_spec, self.default_version.spec)
        return self.live_spec is not None and self.described is not None and self.described not in listed

    # Whose it is

    @cached_property
    def written_mark(self) -> Mark | None:
        """The mark in its lasting place."""
        return read_mark(self.versions[0].comment)

    @cached_property
    def mark(self) -> Mark | None:
        """If the mark was dropped with its version or edited away, the newest finished note stands in for it."""
        if self.written_mark:
            return self.written_mark
        if self.never_committed and (passing := split_agent_comment(self.properties.get("comment", ""))[1]):
            return passing
        notes = (each.note for each in reversed(self.versions) if each.note)
        newest = next((note for note in notes if note.stack and note.progress == Progress.FINISHED), None)
        return Mark(newest.stack, newest.stack_name) if newest else None

    def belongs_to(self, stack: str) -> bool:
        return self.mark is not None and self.mark.stack == stack and not self.mark.is_taking_over

    @property
    def pending(self) -> SpecAtVersion | None:
        """A release of ours that began and was not committed."""
        pending = self.mark and self.mark.pending
        return pending if pending and pending.version == self.last.number else None

    # What its versions hold. There are three sources: the spec as it was read, the digests in our own labels, and
    # `spellings`. Whatever is known to be one spec is joined, so that `matches` is true under any of its spellings.

    def _base_at(self, version: Version) -> SpecAtVersion | None:
        base = self.mark and self.mark.base
        return base if base and base.version == version.number else None

    def spec_id_of(self, version: Version) -> str:
        """The spec that we put in this version, or took it over for. Empty if the version is somebody else's."""
        base = self._base_at(version)
        return version.note.spec_id if version.note else base.spec_id if base else ""

    def _by_label(self, version: Version) -> KnownSpec:
        """What the version's note, or the mark, claims that it holds."""
        label = version.note or self._base_at(version)
        return KnownSpec.of(None, spec_digest_of(label.spec_id), label.shown) if label else KnownSpec()

    def _apart_from_live(self, version: Version) -> KnownSpec:
        """A label is believed unread only if we committed the version and have read it back.

        A take-over compares LIVE, which can be newer than the version that the mark then names.
        """
        adopted = version.note is None and self.mark is not None and self.mark.adopted
        unfinished = version.note is not None and version.note.progress == Progress.UNFINISHED
        known = KnownSpec.of(version.spec)
        if not self.has_live and version is self.default_version:
            known = KnownSpec.of(self.described) | known
        labelled = self._by_label(version)
        if not (adopted or unfinished) or labelled.matches(known):
            known |= labelled
        return known.joined_with(self.spellings)

    def spec_of(self, version: Version) -> KnownSpec:
        return self._apart_from_live(version).joined_with([self.live])

    @cached_property
    def live(self) -> KnownSpec:
        """From its own file or column if that was read, and otherwise from DESCRIBE: see `live_is_assumed`."""
        if not self.has_live:
            return KnownSpec()
        default, live = self._apart_from_live(self.default_version), KnownSpec.of(self.live_spec)
        if self.described is not None and (not live or self.never_committed):
            live = KnownSpec.of(self.described)
        elif live.matches(default) and not live.matches(self._by_label(self.default_version)):
            live = KnownSpec.of(self.described) | live  # DESCRIBE shows this spec, whichever of the two it shows.
        return live.joined_with([*self.spellings, self._by_label(self.last), self._apart_from_live(self.last), default])

    @property
    def live_is_assumed(self) -> bool:
        """`live` is then what DESCRIBE shows, which may be the default version, with a draft hidden behind it."""
        if not self.has_live or self.live_spec is not None or self.never_committed:
            return False
        return not self.live.differs_from(self._apart_from_live(self.default_version))

    def shown_digest(self, spec_id: str) -> str:
        """For an agent that has read back with this spec: its digest as DESCRIBE spells it, if that is another."""
        shown = "" if self.described is None else digest(self.described)
        return shown if shown != spec_digest_of(spec_id) and self.live.matches(shown) else ""

    @property
    def served(self) -> KnownSpec:
        """The spec that was published. Where there is a draft, some callers may get that instead."""
        return self.live if self.never_committed and self.has_live else self.spec_of(self.default_version)

    @property
    def draft(self) -> KnownSpec:
        """LIVE, if it is known to hold an edit that no version does."""
        last = self.spec_of(self.last) | self._by_label(self.last).joined_with(self.spellings)
        saved = self.live.matches(self.spec_of(self.default_version)) and not self.serves_last
        return self.live if self.live.differs_from(last) and not saved else KnownSpec()

    @property
    def unread(self) -> list[str]:
        """The versions whose files would settle what LIVE and the default version hold. LIVE comes first, alone."""
        if self.has_live and self.described is None:
            return []  # A secure agent hides its files too.
        if self.live_is_assumed:
            return [LIVE]
        versions = dict.fromkeys((self.default_version.number, self.last.number))
        return [
            each.name
            for each in map(self.version, versions)
            if each and each.spec is None and not self._apart_from_live(each).matches(self.live)
        ]
