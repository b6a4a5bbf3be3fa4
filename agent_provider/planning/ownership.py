"""Whether a stack may change an agent that exists, and if not, the line that would let it."""

from collections.abc import Collection
from typing import Any

from agent_provider.definition import fields
from agent_provider.definition.agent import Adoption, Definition
from agent_provider.definition.text import changed_fields, line_diff, to_yaml
from agent_provider.errors import AgentError
from agent_provider.planning.existing import Existing
from agent_provider.planning.mark import Claim
from agent_provider.planning.planner import serves_what_it_shows

_MAX_DIFFERENCE_LINES = 40


def differences(desired: Definition, existing: Existing, spellings: Collection[str]) -> list[str]:
    """What taking the agent over would change, as lines to show."""
    there: dict[str, Any] = {"comment": existing.comment, "profile": existing.profile, "secure": existing.secure}
    wanted: dict[str, Any] = {"comment": desired.comment, "profile": desired.profile, "secure": desired.secure}
    lines = []
    if existing.spec is None:
        lines.append("its spec cannot be read: it is secure, or has no LIVE version")
    elif existing.spec_digest not in spellings:
        there |= fields.labelled(existing.spec)
        wanted |= fields.labelled(desired.spec)
    if not serves_what_it_shows(existing):
        lines.append(f"its default version ({existing.default}) is not its newest spec, which users would then get")
    for field in changed_fields(there, wanted):
        lines += [f"{field}:", *(f"  {line:.200}" for line in line_diff(there.get(field), wanted.get(field)))]
    return lines


def require_ownership(
    desired: Definition, existing: Existing, claim: Claim, adoption: Adoption | None, spellings: Collection[str]
) -> None:
    if existing.is_marked_by(claim.stack):
        return
    other = existing.mark.stack if existing.mark else ""
    changes = differences(desired, existing, spellings)
    if adoption and (adoption.overwrite or not changes) and other in ("", adoption.from_stack):
        return

    extras = ({"overwrite": True} if changes else {}) | ({"from": other} if other else {})
    entry = to_yaml({"name": str(desired.name)} | extras if extras else str(desired.name), inline=True).strip()
    owner = f"belongs to another stack, with id {other}" if other else "exists, and this stack has not marked it"
    lines = [f"the agent {owner}. Nothing was changed."]
    if changes:
        lines += [
            "It differs from its file (- there, + file):",
            *(f"  {line}" for line in changes[:_MAX_DIFFERENCE_LINES]),
        ]
    if len(changes) > _MAX_DIFFERENCE_LINES:
        lines.append(f"  and {len(changes) - _MAX_DIFFERENCE_LINES} more lines")
    lines += ["To take it over, put this under `cortex-agents:adopt` in the stack's file:", f"  - {entry}"]
    raise AgentError("\n".join(lines))
