"""Comparing one view with its file and with what this stack last wrote, to see whether it may be written."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from agent_provider.definition.view import View
from agent_provider.release.request import Tools
from agent_provider.snowflake import views
from agent_provider.snowflake.views import Found
from agent_provider.views.deciding import Change, adopt_entry, differing_fields
from agent_provider.views.record import Known
from agent_provider.views.request import Request
from agent_provider.views.scratch import Scratch, ScratchViews


class Examined(NamedTuple):
    change: Change
    copy: Scratch | None = None
    # Why it may not be written.
    objection: str = ""


def examine(request: Request, scratch: ScratchViews, tools: Tools, view: View, found: Found | None) -> Examined:
    known = request.record.views.get(view.name, Known({}))
    earlier = known.written.get(found.fingerprint) if found else None
    change = Change(view, found, found.fingerprint if found else "", earlier, known.declared)
    if objection := _reversal(view, known, found, settled=request.record.settled):
        return Examined(change, objection=objection)
    if earlier and earlier.source_id == view.source_id:
        return Examined(change)
    tools.deployment.require_not_cancelled()
    tools.reporter.status("making scratch copies")
    try:
        copy = scratch.make(view)
    except views.WriteRefused as error:
        return Examined(change, objection=f"{request.files[view.name]}: {error}")
    change = replace(change, fingerprint=copy.fingerprint)
    if found is None or not change.is_final:
        return Examined(change, copy)
    # Snowflake may have begun to report the same view in another way. A copy of what we last wrote tells.
    ours = copy
    for written in (each for each in known.written.values() if each.source_id != view.source_id):
        with suppress(views.WriteRefused):
            if (ours := scratch.make(written)).fingerprint == found.fingerprint:
                return Examined(replace(change, earlier=written), copy)
    if request.overwrite.get(view.name) == found.fingerprint:
        return Examined(change, copy)
    problem = "is not as this stack last wrote it" if known.written else "exists, and is not as its file says"
    objection = (
        f"{view.name} {problem}. It differs in {differing_fields(ours.definition, found.definition)}. "
        f"`cortex-agents pull {view.name}` shows how. To keep that, copy it into {request.files[view.name]}. "
        f"To overwrite it for good, put this under `cortex-agents:adopt` in the stack's file:\n"
        f"{adopt_entry(view.name, found)}"
    )
    return Examined(change, copy, objection)


def _reversal(view: View, known: Known, found: Found | None, *, settled: bool) -> str:
    """What somebody has taken away since Pulumi last looked, and this release would bring back."""
    if found is None and known.written and settled:
        return (
            f"{view.name} was dropped since Pulumi last saw it, or this role can no longer see it. "
            "`pulumi up --refresh` creates it anew."
        )
    if found and (revoked := sorted((known.held & view.grants) - found.grants)):
        return (
            f"somebody revoked {', '.join(map(str, revoked))} on {view.name} since Pulumi last saw it. Remove that "
            "from its file, or run `pulumi up --refresh` to grant it again."
        )
    return ""
