"""DATA_AGENT_RUN's JSON, read into the few things that a verdict depends on."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from itertools import islice

from agent_provider.definition.spec import Json, mapping, sequence
from agent_provider.evaluation.shown import Grid, Shown
from agent_provider.evaluation.text import fold
from agent_provider.evaluation.tools import SpecTools, ToolCall

_THROTTLED = re.compile(r"\b429\b|too many requests|rate.?limit|throttl", re.IGNORECASE)
# The agent speaks of its own limit, at the end. A customer who "reached the time limit for returns" does not count.
_OUT_OF_BUDGET = re.compile(
    r"\bi(?:'ve| have)? (?:reached|hit|exceeded) (?:the|my) (?:time|token) (?:limit|budget)"
    r"|\b(?:time|token) (?:limit|budget)(?: for this \w+)? (?:was |has been )?(?:reached|exceeded)"
    r"(?: for this \w+)?\W*$"
)
_NO_ACCESS = re.compile(r"TOOL_NOT_ACCESSIBLE: (.{1,255}?) \(\w+\)")
_MCP_SERVER = re.compile(r"MCP server ['\"]?([^'\"\s:,]{1,800})", re.IGNORECASE)
# An error's own text can quote business data, so these are our words for those that we know.
_ADVICE = {
    r"allowed model|unknown model": (
        "the agent's model is unknown, retired or not allowed here. Correct it, or run `cortex-agents doctor`"
    ),
    r"^429 |(?i:rate.?limit|too many requests)": "the run was throttled. If that goes on, lower `maxRuns`",
    r"trial account": "a trial account cannot run agents",
    r"missing an execution environment": "an Analyst tool needs an `execution_environment` with a warehouse",
    r"TOOL_NOT_ACCESSIBLE": "a tool is missing, or out of this role's reach",
    r"Tool type .* is not valid": "Snowflake does not know the type of one of its tools",
    r"^000606 |No active warehouse": "the session has no warehouse. Give the connection one that this role may use",
    r"^399513 ": "the agent does not exist, or this role may not use it",
    r"^399518 ": "a router tool has no entry under `tool_resources`",
    r"^399535 ": "the agent has no such version",
}
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class OutOfReach:
    """A warning that a tool or an MCP server could not be used. `name` is empty if the warning gives none."""

    name: str
    label: str
    message: str


@dataclass(frozen=True)
class AgentReply:
    shown: Shown = field(default_factory=Shown)
    calls: Sequence[ToolCall] = ()
    out_of_reach: Sequence[OutOfReach] = ()
    # Why the run itself failed, if it did, in our own words.
    failure: str = ""
    # What Snowflake said of that, which can quote business data.
    failure_detail: str = ""
    timed_out: bool = False
    tokens: int = 0
    seconds: float = 0
    run_id: str = ""
    # What the next turn of the same thread must send.
    thread: Json = field(default_factory=dict)

    @property
    def throttled(self) -> bool:
        """A run that has called a tool may have changed something, so it must not be sent again for that."""
        return not (self.calls or self.shown.parts) and bool(_THROTTLED.search(f"{self.failure} {self.failure_detail}"))


def refused_run(code: str, message: str) -> AgentReply:
    return AgentReply(failure=_error_words(code, message), failure_detail=message)


def _error_words(code: str, message: str) -> str:
    number = code if re.fullmatch(r"\d{1,6}", code) else ""
    known = (words for sign, words in _ADVICE.items() if re.search(sign, f"{number} {message[:2000]}"))
    return ": ".join([f"error {number}" if number else "an error with no number", *islice(known, 1)])


def parse_reply(text: str | Json, tools: SpecTools) -> AgentReply:
    body = _json_object(text)
    if body is None:
        return AgentReply(failure="the reply is not a JSON object")

    metadata = mapping(body, "metadata")
    run_id = str(metadata.get("run_id") or body.get("request_id") or "")
    is_error = body.keys() & {"code", "error_code"} or ("message" in body and not body.get("content"))
    error = body if is_error else mapping(body, "error")
    content = [mapping(item) for item in sequence(body.get("content"))]
    texts = (item["text"] for item in content if item.get("type") == "text" and isinstance(item.get("text"), str))
    shown = Shown("\n".join(texts), list(_tables(content)))
    usage = sequence(mapping(metadata, "usage").get("tokens_consumed"))
    counts = (mapping(model, side).get("total") for model in usage for side in ("input_tokens", "output_tokens"))
    thread = {"thread_id": metadata.get("thread_id"), "parent_message_id": metadata.get("assistant_message_id")}
    calls = tools.calls_in(content)
    return AgentReply(
        shown=shown,
        calls=calls,
        out_of_reach=list(_out_of_reach(body)),
        failure=_failure(str(body.get("status") or "completed"), error, calls, shown.text),
        failure_detail=str(error.get("message") or ""),
        tokens=sum(count for count in counts if isinstance(count, int)),
        run_id=run_id,
        thread={} if None in thread.values() else thread,
    )


def _json_object(text: object) -> Json | None:
    with suppress(ValueError, RecursionError):
        value = json.loads(text) if isinstance(text, str) else text
        return value if isinstance(value, dict) else None
    return None


def _failure(status: str, error: Json, calls: Sequence[ToolCall], text: str) -> str:
    if waiting := [call.name for call in calls if call.awaits_approval]:
        advice = "A test cannot give that. Let the tool run without asking, or ask a question that does not need it"
        return f"the run stopped to wait for approval of the tool {waiting[0]!r}. {advice}"
    if any(error.get(key) for key in ("code", "error_code", "message")):
        return _error_words(str(error.get("code") or error.get("error_code")), str(error.get("message")))
    if status != "completed":
        return f"the run ended as {status}" if re.fullmatch(r"[a-z_]{1,30}", status) else "the run did not complete"
    if _OUT_OF_BUDGET.search(fold(text[-400:])):
        return "the run used up its budget before it had answered. Raise `orchestration.budget`, or ask for less"
    return ""


def _out_of_reach(body: Json) -> Iterator[OutOfReach]:
    for warning in map(mapping, sequence(body.get("warnings"))):
        code, message = str(warning.get("code") or ""), str(warning.get("message"))
        numbered = f" (warning {code})" if code.isdecimal() else ""
        if code == "399569" or "TOOL_NOT_ACCESSIBLE" in message:
            for name in _NO_ACCESS.findall(message) or [""]:
                label = f"TOOL_NOT_ACCESSIBLE: {name or 'a tool'} is missing or out of this role's reach{numbered}"
                yield OutOfReach(name, label, message)
        elif code.lstrip("0") == "3001" or (_MCP_SERVER.search(message) and re.search(r"(?i)not|fail|unable", message)):
            for name in _MCP_SERVER.findall(message) or [""]:
                yield OutOfReach(name, f"MCP server {name!r} could not be reached{numbered}", message)


def _tables(content: Sequence[Json]) -> Iterator[Grid]:
    # A table can leave its rows to the result of the call that it names.
    results = {str(each.get("tool_use_id")): each for item in content if (each := mapping(item, "tool_result"))}
    for item in content:
        if table := mapping(item, "table"):
            parts = sequence(results.get(str(table.get("tool_use_id")), {}).get("content"))
            sets = [mapping(table, "result_set"), *(mapping(part, "json", "result_set") for part in parts)]
            yield _grid(next(filter(None, sets), {}), str(table.get("title") or ""))
        elif chart := _json_object(mapping(item, "chart").get("chart_spec")):
            yield from _chart_data(chart)


def _grid(result_set: Json, title: str) -> Grid:
    columns = [mapping(column) for column in sequence(mapping(result_set, "resultSetMetaData").get("rowType"))]
    kinds = {place: str(column.get("type")).lower() for place, column in enumerate(columns)}
    rows = [
        [_cell(cell, kinds.get(place, "")) for place, cell in enumerate(sequence(row))]
        for row in sequence(result_set.get("data"))
    ]
    return Grid(rows, [str(column.get("name") or "") for column in columns], title)


def _cell(cell: object, kind: str = "") -> str:
    """A result set counts dates in days and times in seconds, and the user is shown neither number."""
    text = "" if cell is None else str(cell)
    with suppress(ValueError, OverflowError):
        if kind == "date":
            return str((_EPOCH + timedelta(days=int(text))).date())
        if kind.startswith("timestamp"):
            seconds, _, offset = text.partition(" ")  # A zone is given in minutes, plus 1,440.
            moment = _EPOCH + timedelta(seconds=float(seconds))
            zone = timezone(timedelta(minutes=int(offset) - 1440)) if offset else UTC
            return str(moment.replace(tzinfo=UTC).astimezone(zone) if kind.endswith(("_tz", "_ltz")) else moment)
    return text


def _chart_data(chart: Json) -> Iterator[Grid]:
    """Vega-Lite keeps rows under `data.values` or `datasets`, at the top or in any of a chart's parts."""
    parts = [chart]
    for part in parts:
        parts += [
            mapping(each) for key in ("layer", "concat", "hconcat", "vconcat") for each in sequence(part.get(key))
        ]
        title = mapping(part, "title").get("text") or part.get("title")
        for values in (mapping(part, "data").get("values"), *mapping(part, "datasets").values()):
            if records := [mapping(record) for record in sequence(values)]:
                rows = [list(map(_cell, record.values())) for record in records]
                yield Grid(rows, list(records[0]), title if isinstance(title, str) else "")
