"""What state remembers of an agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agent_provider.definition.agent import Definition
from agent_provider.definition.spec import digest
from agent_provider.planning.existing import Existing
from agent_provider.planning.known_spec import KnownSpec
from agent_provider.planning.mark import Claim
from agent_provider.planning.properties import SMOKE, WHOLE

# In place of a digest of cases: state of format 1 names the previous release, and not what it passed.
ANY_CASES = "any"


def cases_digest(agent: Definition) -> str:
    """An agent that only evals test is not the same as one with no test."""
    return digest(SMOKE.to_data(agent.cases) or bool(agent.evals.cases))


@dataclass(frozen=True)
class Snapshot:
    """The agent as a plan last showed it, or as a release left it. Whatever differs from this is an unseen edit."""

    # Digests of LIVE's spec. Empty if there was no LIVE, or it could not be read.
    live: frozenset[str]
    last: int
    default: int
    # Digests, by the property's key.
    properties: Mapping[str, str]

    @classmethod
    def of(cls, existing: Existing, earlier: "Snapshot | None" = None) -> "Snapshot":
        hidden = earlier.live if earlier and existing.has_live else frozenset()
        properties = {each.key: digest(existing.properties[each.key]) for each in WHOLE}
        return cls(existing.live.digests or hidden, existing.last.number, existing.default_version.number, properties)

    @classmethod
    def of_new(cls, agent: Definition) -> "Snapshot":
        """What CREATE makes, for an agent that could not be looked at afterwards."""
        return cls(frozenset({agent.spec_digest}), 1, 1, {each.key: digest(each.of(agent)) for each in WHOLE})


@dataclass(frozen=True)
class Shipped:
    """A release that finished."""

    spec_id: str
    # The digest of the smoke cases that it passed. Empty if they were not all asked, or did not all pass.
    passed: str = ""


@dataclass(frozen=True)
class Failure:
    """A release that failed after it had written something. It is remembered until one succeeds."""

    # What may be in the agent because of it, and so is nobody's edit.
    attempted: Definition
    # Whether users have what they had before it.
    settled: bool


@dataclass(frozen=True)
class Record:
    # Of the last release that finished, or of a first one that did not.
    definition: Definition
    claim: Claim
    account: str
    # The role that last saw the agent. Only that role can tell that it is gone.
    role: str
    seen: Snapshot
    version: int
    # New whenever answers may have changed, which is what tests the agent's callers again.
    release_id: str
    # The digest of the definition's spec as the account shows it, if the account respells it.
    shown: str = ""
    current: Shipped | None = None
    previous: Shipped | None = None
    # The digest of the smoke cases that were last asked, and the release id that each callee had then.
    asked: str = ""
    callees: Mapping[str, str] = field(default_factory=dict)
    failure: Failure | None = None

    @property
    def spec(self) -> KnownSpec:
        return KnownSpec.of(self.definition.spec, self.shown)
