"""What we last saw of an agent. Whatever differs from it, and is not our own doing, is an edit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from agent_provider.definition.agent import Definition
from agent_provider.definition.properties import ALIAS, SHARED, WHOLE, declared_by, whole_values
from agent_provider.definition.spec import digest
from agent_provider.deployed.evidence import LAST
from agent_provider.deployed.picture import Picture

# In place of the digest of a value of which we know only that it may have been another.
_ANOTHER = ""


@dataclass(frozen=True)
class Seen:
    # The digests of the specs that LIVE and the served versions held. Empty if we cannot say what LIVE may hold.
    specs: frozenset[str]
    last: int
    default_setting: str
    # Digests: of whole properties by their key, and of declared entries by their id.
    values: Mapping[str, str]
    stack: str = ""
    created_on: str = ""

    @classmethod
    def of(cls, picture: Picture, earlier: "Seen | None" = None) -> "Seen":
        newest = picture.last.spec | picture.last.claimed
        specs = (picture.live | picture.described | picture.served | newest).digests
        if not (picture.has_live or newest):
            specs = frozenset()
        if earlier and picture.has_live and not picture.live:
            specs |= earlier.specs
        values = {name: digest(value) for name, value in watched_values(picture).items()}
        return cls(specs, picture.last.number, picture.default_setting, values, picture.stack, picture.created_on)

    @classmethod
    def of_new(cls, agent: Definition) -> "Seen":
        """What CREATE makes, before any entry is given."""
        values = {key: digest(value) for key, value in whole_values(agent).items()}
        return cls(frozenset({agent.spec_digest}), 1, LAST, values)

    @classmethod
    def as_released(cls, picture: Picture) -> "Seen":
        """The agent as the last `up` left it, by its mark and notes. This is for those who have no state.

        Of a property that the mark has no fingerprint for, nothing was seen, and so no value of it is an edit.
        """
        now, release, mark = cls.of(picture), picture.last_accepted, picture.mark
        released, declared = (mark.released_values, mark.declared) if mark else ({}, frozenset())
        values: dict[str, str] = {}
        for key, fingerprint in fingerprints(picture, declared, release.name if release else "").items():
            if key in released:
                row = next((each for each in SHARED if each.key == key), None)
                names = row.ids_among(declared) if row else [key]
                values |= {name: now.values[name] if fingerprint in released[key] else _ANOTHER for name in names}
        specs = (release.claimed or release.spec).digests if release else frozenset()
        return replace(now, specs=specs, last=release.number if release else 0, default_setting=LAST, values=values)

    def with_specs(self, *digests: str) -> "Seen":
        return replace(self, specs=self.specs.union(digests))

    def only(self, names: Collection[str]) -> "Seen":
        """With no other values than these."""
        return replace(self, values={name: value for name, value in self.values.items() if name in names})


def watched_values(picture: Picture) -> dict[str, object]:
    """Each whole property that was read, and each entry that a file declares or has declared. None is no entry."""
    found = picture.properties
    declared = declared_by(*picture.evidence.knowledge.definitions).union(picture.mark.declared if picture.mark else ())
    values = {row.key: found[row.key] for row in WHOLE if row.key in found}
    for row in (each for each in SHARED if each.key in found):
        entries = row.by_id(found[row.key])
        values |= {each: entries.get(each) for each in row.ids_among(declared)}
    return values


def fingerprints(picture: Picture, declared: Collection[str], released_version: str) -> dict[str, str]:
    """By key, for the mark. An alias counts by whether it is on the release, so that the mark need not change."""
    found = picture.properties
    values = {row.key: found[row.key] for row in WHOLE if row.key in found}
    for row in (each for each in SHARED if each.key in found):
        entries = row.by_id(found[row.key])
        if ids := row.ids_among(declared):
            values[row.key] = {i: entries.get(i) == released_version if row is ALIAS else entries.get(i) for i in ids}
    return {key: digest([key, value])[:6] for key, value in values.items()}
