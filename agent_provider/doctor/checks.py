"""One thing that the doctor checks, and what that costs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from agent_provider.doctor.findings import Finding, Health, Unmet
from agent_provider.doctor.scratch import Scratch
from agent_provider.errors import AgentError

Action = Callable[[Scratch], Finding | None]


@dataclass(frozen=True)
class DoctorCheck:
    key: str
    title: str
    action: Action
    # What goes wrong for a user if the check fails, and what to do about it.
    otherwise: str = ""
    # Whether a release works all the same, which makes a failure a warning.
    optional: bool = False
    # The most that it creates and spends.
    agents: int = 0
    temporaries: int = 0
    runs: int = 0
    views: int = 0

    def perform(self, scratch: Scratch) -> Finding:
        try:
            return self.action(scratch) or Finding()
        except Unmet as unmet:
            finding = Finding(summary=unmet.summary, advice=unmet.advice)
        except AgentError as error:
            number = re.search(r"\b(?:25|39)\d{4}(?= \(|:)", str(error))
            kind = type(error).__name__ + (f", error {number[0]}" if number else "")
            finding = Finding(summary=f"could not be finished ({kind})", advice=[str(error)])
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            finding = Finding(summary=f"Snowflake's reply has a shape that we do not know ({type(error).__name__})")
        advice = [*finding.advice, *filter(None, [self.otherwise])]
        return replace(finding, health=Health.WARNING if self.optional else Health.FAILED, advice=advice)


def check(title: str, otherwise: str = "", *, optional: bool = False, **costs: int) -> Callable[[Action], DoctorCheck]:
    return lambda action: DoctorCheck(action.__name__, title, action, otherwise, optional, **costs)
