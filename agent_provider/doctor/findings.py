"""What a check found.

The report is made to be pasted in public. So whatever goes into it is our own wording, with at most an error's number.
Names and Snowflake's messages go in a finding's `advice`, which is shown apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"  # Releases work, with less.
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    health: Health = Health.OK
    summary: str = ""
    advice: Sequence[str] = ()
    # Which way this account goes on a point that the sources dispute, as the emulator's `readings` spell it.
    readings: Mapping[str, str | bool] = field(default_factory=dict)


class Unmet(Exception):
    """Ends a check as failed."""

    def __init__(self, summary: str, *advice: str) -> None:
        super().__init__(summary)
        self.summary = summary
        self.advice = advice


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unmet(otherwise)


def follows(**readings: str | bool) -> Finding:
    return Finding(readings=readings)


def warning(summary: str, *advice: str) -> Finding:
    return Finding(Health.WARNING, summary, advice)


def skipped(reason: str) -> Finding:
    return Finding(Health.SKIPPED, reason)
