"""How many agent runs the account carries at once. A run may hold a place on the warehouse that its tools need too."""

import time
from collections.abc import Sequence
from dataclasses import replace

from agent_provider.definition.view import View
from agent_provider.doctor.analyst import analyst_spec, ask_for_a_query
from agent_provider.doctor.checks import DoctorCheck
from agent_provider.doctor.findings import Finding, Unmet, warning
from agent_provider.doctor.needs import Needs
from agent_provider.doctor.scratch import Scratch, at_once
from agent_provider.evaluation.reply import AgentReply, parse_reply
from agent_provider.evaluation.tools import SpecTools
from agent_provider.snowflake.session import Interrupted

# A run counts as prompt within twice the time that one takes alone, and this much more.
_SPARE_SECONDS = 5


def recommended(alone: float, together: Sequence[float | None]) -> int:
    """From the seconds that each run took, or None if it failed. Runs vary, so one in five may be slow."""
    prompt = sum(each is not None and each <= 2 * alone + _SPARE_SECONDS for each in together)
    return len(together) if None not in together and prompt * 5 >= len(together) * 4 else max(1, prompt)


def _own_view(needs: Needs, among: Sequence[View]) -> View | None:
    return next((view for view in among if str(view.name) == needs.analyst.get("semantic_view")), None)


def _carries_runs(scratch: Scratch) -> Finding:
    resource, most = scratch.needs.analyst, scratch.needs.max_runs
    if view := _own_view(scratch.needs, scratch.usable_views):  # The real one need not exist yet.
        resource = resource | {"semantic_view": str(scratch.view(view).name)}
    spec = analyst_spec(resource)
    agent = scratch.temporary(spec if resource else None)

    def ask() -> AgentReply:
        started = time.monotonic()
        reply = ask_for_a_query(agent) if resource else agent.run()
        return replace(parse_reply(reply, SpecTools(spec)), seconds=time.monotonic() - started)

    first = ask()
    if first.failure:
        raise Unmet("it could not be measured, because a run failed even alone", first.failure)
    alone, queried = first.seconds, any(call.worked for call in first.calls)

    def seconds_or_none(_: int) -> float | None:
        try:
            reply = ask()
        except (Unmet, Interrupted):
            return None
        tool_failed = (
            queried and any(each.error for each in reply.calls) and not any(each.worked for each in reply.calls)
        )
        return None if reply.failure or tool_failed else reply.seconds

    together = at_once(seconds_or_none, range(most))
    slowest = max(filter(None, together), default=0)
    measured = f"one alone took {alone:.0f} s. Of {most} at once, {together.count(None)} failed"
    measured += f", and the slowest took {slowest:.0f} s" if slowest else ""
    measured += ". Its tool ran no query, so the warehouse had no load" if resource and not queried else ""
    if (value := recommended(alone, together)) < most:
        return warning(
            f"{measured}. Set `maxRuns` to {value}", f"Put `cortex-agents:maxRuns: {value}` in the stack's file"
        )
    return Finding(summary=f"{measured}. Keep `maxRuns` at {most}")


def load_check(needs: Needs) -> DoctorCheck:
    title = "The account carries as many runs at once as a gate asks"
    runs, views = needs.max_runs + 1, int(bool(_own_view(needs, needs.views)))
    return DoctorCheck("load", title, _carries_runs, optional=True, temporaries=1, runs=runs, views=views)
