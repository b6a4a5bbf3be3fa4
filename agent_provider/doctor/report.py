"""An examination as text and as JSON, neither of which holds a name, a secret or an answer."""

from collections import Counter

from agent_provider.definition.spec import Json
from agent_provider.doctor.examination import SET_UP, Examination
from agent_provider.doctor.findings import Health
from agent_provider.doctor.tools import versions

_EMULATED = "This is the emulator. The results say nothing about Snowflake."


def _readings(examination: Examination) -> dict[str, str | bool]:
    return dict(sorted(item for _, finding in examination.findings for item in finding.readings.items()))


def as_json(examination: Examination, *, emulated: bool) -> Json:
    checks = {
        check.key: {"title": check.title, "status": finding.health, "summary": finding.summary}
        for check, finding in examination.findings
    }
    return {"versions": versions(), "emulator": emulated, "checks": checks, "readings": _readings(examination)}


def as_text(examination: Examination, *, emulated: bool) -> str:
    lines = [", ".join(f"{name} {version}" for name, version in versions().items()), *[_EMULATED] * emulated]
    for section, findings in examination.sections.items():
        lines += ["", section]
        for check, finding in findings:
            lines.append(f"  {finding.health:8} {check.title}" + (f": {finding.summary}" if finding.summary else ""))
    if readings := _readings(examination):
        lines += ["", "Where the sources disagree, this account follows these readings"]
        lines += [f"  {name}: {str(value).lower()}" for name, value in readings.items()]
        lines.append("  # `publish` is unknown, since only a person can press Publish.")
    counts = Counter(finding.health for _, finding in examination.findings)
    return "\n".join([*lines, "", ", ".join(f"{counts[health]} {health}" for health in Health if counts[health])])


def advice(examination: Examination) -> str:
    """For the user alone: it names the account's objects."""
    blocks = [
        "\n    ".join([f"  {check.title} ({finding.health})", *finding.advice])
        for check, finding in examination.findings
        if finding.advice
    ]
    heading = "\nWhat to do. This part names your objects, so leave it out of a bug report."
    closing = "Where no statement above mends a failure, this package assumes something wrong. Please report it."
    others = (pair for name, section in examination.sections.items() if name != SET_UP for pair in section)
    ours = any(finding.health == Health.FAILED for _, finding in others)
    return "\n\n".join([heading, *blocks, *[closing] * ours]) if blocks else ""
