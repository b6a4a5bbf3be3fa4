"""DATA_AGENT_RUN's JSON, read into the few things that a verdict depends on."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent_provider.definition.spec import Json, mapping, sequence, strings

_SQL_STEP = "system_execute_sql"
_ANALYST_STEP = "system_agentic_semantic_context"
_THROTTLED = re.compile(r"\b429\b|too many requests|rate.?limit|throttl", re.IGNORECASE)
_MAX_TOOL_ERROR = 400


@dataclass
class ToolCall:
    name: str
    worked: bool = False
    error: str = ""
    sql: str = ""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    # Why the run itself failed, if it did.
    failure: str = ""
    tokens: int = 0
    run_id: str = ""
    # What the next turn of the same thread must send.
    thread: Json = field(default_factory=dict)

    @property
    def throttled(self) -> bool:
        return not self.text and bool(_THROTTLED.search(self.failure))


def parse_reply(text: str, analysts: Sequence[str]) -> Reply:
    """`analysts` names the spec's Analyst tools, whose calls arrive under other names."""
    try:
        body = json.loads(text)
    except ValueError:
        body = None
    if not isinstance(body, dict):
        return Reply(failure="the reply is not a JSON object")

    metadata = mapping(body, "metadata")
    run_id = str(metadata.get("run_id") or body.get("request_id") or "")
    if not body.get("content") and body.keys() & {"code", "error_code", "message"}:
        failure = f"error {body.get('code') or body.get('error_code')}: {body.get('message')}"
        return Reply(failure=failure, run_id=run_id)

    content = [mapping(item) for item in sequence(body.get("content"))]
    usage = sequence(mapping(metadata, "usage").get("tokens_consumed"))
    counts = (mapping(model, side).get("total") for model in usage for side in ("input_tokens", "output_tokens"))
    thread = {"thread_id": metadata.get("thread_id"), "parent_message_id": metadata.get("assistant_message_id")}
    return Reply(
        text="\n".join(
            item["text"] for item in content if item.get("type") == "text" and isinstance(item.get("text"), str)
        ),
        calls=_calls(content, analysts),
        failure=_failure(body),
        tokens=sum(count for count in counts if isinstance(count, int)),
        run_id=run_id,
        thread={} if None in thread.values() else thread,
    )


def _failure(body: Json) -> str:
    status = body.get("status") or "completed"
    failures = [] if status == "completed" else [f"the run ended as {status}"]
    for warning in map(mapping, sequence(body.get("warnings"))):
        if str(warning.get("code")) == "399569" or "TOOL_NOT_ACCESSIBLE" in str(warning.get("message")):
            failures.append(str(warning.get("message")))
    return "; ".join(failures)


def _calls(content: list[Json], analysts: Sequence[str]) -> list[ToolCall]:
    results = {str(result.get("tool_use_id")): result for item in content if (result := mapping(item, "tool_result"))}
    calls = []
    # The SQL step belongs to the Analyst tool that was named last, or to the only one that there is.
    analyst = analysts[0] if len(analysts) == 1 else _SQL_STEP
    for use in filter(None, (mapping(item, "tool_use") for item in content)):
        result = results.pop(str(use.get("tool_use_id")), {})
        call = _call(use, result)
        if use.get("type") == _ANALYST_STEP:
            analyst, call.worked = call.name, False  # It has worked once its SQL has.
        elif use.get("type") == _SQL_STEP and call.name == _SQL_STEP:
            call.name = analyst
        calls.append(call)
    return calls + [_call(result, result) for result in results.values()]


def _call(use: Json, result: Json) -> ToolCall:
    parts = [mapping(part) for part in sequence(result.get("content"))]
    queries = [mapping(use, "input").get("sql"), *(mapping(part, "json").get("sql") for part in parts)]
    call = ToolCall(str(use.get("name")), sql="\n".join(query for query in queries if isinstance(query, str)))
    call.worked = result.get("status") == "success"
    if result and not call.worked:
        # Other fields of a result can hold rows of business data.
        said = [part.get("text") or [mapping(part, "json").get(key) for key in ("error", "message")] for part in parts]
        call.error = " ".join(strings(said))[:_MAX_TOOL_ERROR] or "no reason was given"
    return call
