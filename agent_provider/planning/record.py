"""What state remembers of an agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agent_provider.definition.agent import Definition
from agent_provider.definition.properties import SMOKE
from agent_provider.definition.spec import digest
from agent_provider.deployed.evidence import Knowledge
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.mark import Claim
from agent_provider.deployed.seen import Seen

# In place of a digest of cases: state of format 1 names the previous release, and not what it passed.
ANY_CASES = "any"


def cases_digest(agent: Definition) -> str:
    """An agent that only evals test is not the same as one with no test."""
    return digest(SMOKE.to_data(agent.cases) or bool(agent.evals.cases))


@dataclass(frozen=True)
class Shipped:
    """A spec, on its views, whose release finished."""

    pairing: str
    # The digest of the smoke cases that it passed. Empty if they were not all asked, or did not all pass.
    passed: str = ""
    # That of the cases which it had passed before they were last changed.
    passed_before: str = ""

    @property
    def for_note(self) -> str:
        return ",".join(each[:6] for each in (self.passed, self.passed_before) if each)


def has_passed(noted: str, agent: Definition) -> bool:
    """Whether a note says that its release passed this agent's smoke cases."""
    return cases_digest(agent)[:6] in noted.split(",")


@dataclass(frozen=True)
class Failure:
    """A release that failed after it had written something. It is remembered until one succeeds."""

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
    # The agent as a plan last showed it, or as a release left it.
    seen: Seen
    version: int
    # New whenever answers may have changed, which is what tests the agent's callers again.
    release_id: str
    # The digest of the definition's spec as the account shows it, if the account respells it.
    respelled: str = ""
    current: Shipped | None = None
    previous: Shipped | None = None
    # The digest of the smoke cases that were last asked, and the release id that each callee had then.
    asked: str = ""
    callees: Mapping[str, str] = field(default_factory=dict)
    failure: Failure | None = None

    @property
    def left_behind(self) -> list[Definition]:
        """What may still be in the agent because a release failed half way, and so is nobody's edit."""
        return [self.failure.attempted] if self.failure and not self.failure.settled else []


def knowledge_of(record: Record | None, *files: Definition) -> Knowledge:
    agents = (*files, *([record.definition, *record.left_behind] if record else ()))
    specs = {agent.spec_digest: KnownSpec.of(agent.spec) for agent in agents}
    if record:
        specs[record.definition.spec_digest] = KnownSpec.of(record.definition.spec, record.respelled)
    known = Knowledge(agents, tuple(specs.values()))
    if record and record.current:
        return known._replace(accepted=record.version, accepted_spec_id=record.definition.spec_id)
    return known
