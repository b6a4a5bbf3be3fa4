"""A reply's tool calls, under the names that the spec gives the tools."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent_provider.definition.cases import tool_key
from agent_provider.definition.spec import Json, analyst_tools, mapping, sequence, strings, tool_types

SQL_STEP = "system_execute_sql"
_ANALYST_STEP = "system_agentic_semantic_context"
# Only where Snowflake puts an error's number. Other digits in an error's text can be business data.
_ERROR_NUMBER = re.compile(r"\b(\d{6}) \([0-9A-Z]{5}\)|^(\d{6}):|(?i:error code\W{1,3})(\d{4,6})\b")


@dataclass
class ToolCall:
    name: str
    worked: bool = False
    # What a failed call said, which can quote business data.
    error: str = ""
    error_number: str = ""
    sql: str = ""
    # SQL ran, and the reply does not say for which tool.
    unattributed: bool = False
    # The run stopped here, for a person to allow the call or for the client to make it.
    awaits_approval: bool = False


class SpecTools:
    def __init__(self, spec: Json) -> None:
        types = tool_types(spec)
        self._names = {tool_key(name): name for name in types} | {name: name for name in types}
        self._sql_tools = analyst_tools(spec) + [name for name, kind in types.items() if kind == "sql_exec"]
        self._borrows = "agent_toolset" in types.values()
        self._by_view: dict[str, list[str]] = {}
        for name in self._sql_tools:
            resource = mapping(spec, "tool_resources", name)
            view = resource.get("semantic_view") or resource.get("semantic_model_file")
            self._by_view.setdefault(tool_key(str(view)), []).append(name)

    def own_name(self, reported: str) -> str | None:
        return self._names.get(reported) or self._names.get(tool_key(reported))

    def could_run_sql(self, name: str) -> bool:
        own = self.own_name(name)
        return own in self._sql_tools if own else self._borrows

    def is_named(self, tool: str, names: Sequence[str]) -> bool:
        """Whether a tool or an MCP server is one of `names`. An MCP server's tools are called `<server>_<tool>`."""
        if tool_key(tool) in map(tool_key, names):
            return True
        servers = [tool_key(name.rpartition(".")[2]) for name in names if not self.own_name(name)]
        key = tool_key(tool.rpartition(".")[2])
        return not self.own_name(tool) and any(f"{key}_".startswith(f"{server}_") for server in servers)

    def calls_in(self, content: Sequence[Json]) -> list[ToolCall]:
        results = {str(each.get("tool_use_id")): each for item in content if (each := mapping(item, "tool_result"))}
        uses = filter(None, (mapping(item, "tool_use") for item in content))
        pairs = [(use, results.pop(str(use.get("tool_use_id")), {})) for use in uses]
        calls, openings = [], set()
        opened = self._sql_tools[0] if len(self._sql_tools) == 1 and not self._borrows else None
        for use, result in (*pairs, *((result, result) for result in results.values())):
            call = _call(use, result)
            call.name = self.own_name(call.name) or call.name
            if use.get("type") == _ANALYST_STEP:
                opened, call.worked = call.name, False  # It has worked once its SQL has.
                openings.add(id(call))
            elif call.name == SQL_STEP:
                owner = self._named_by(use, result) or opened
                call.name, call.unattributed = owner or SQL_STEP, not owner
            calls.append(call)
        # The step that opens an Analyst tool and the SQL that follows are one call.
        queried = {call.name for call in calls if id(call) not in openings}
        return [call for call in calls if call.error or not (id(call) in openings and call.name in queried)]

    def _named_by(self, use: Json, result: Json) -> str | None:
        """A verified query has no step that opens its tool. Its call names the tool, and its result the view."""
        views = (mapping(part, "json").get("semantic_model_path") for part in sequence(result.get("content")))
        for clue in strings([mapping(use, "input").get("semantic_model"), *views]):
            owners = self._by_view.get(tool_key(clue), [])
            if name := self.own_name(clue) or (owners[0] if len(owners) == 1 else None):
                return name
        return None


def _call(use: Json, result: Json) -> ToolCall:
    parts = [mapping(part) for part in sequence(result.get("content"))]
    queries = [mapping(use, "input").get("sql"), *(mapping(part, "json").get("sql") for part in parts)]
    sql = "\n".join(dict.fromkeys(query for query in queries if isinstance(query, str)))
    call = ToolCall(str(use.get("name")), worked=result.get("status") == "success", sql=sql)
    call.awaits_approval = not result and bool(
        mapping(use, "permission").get("options") or use.get("client_side_execute")
    )
    if result and not call.worked:
        bodies = [mapping(part, "json") for part in parts] + [mapping(result, "error")]
        said = [part.get("text") for part in parts] + [body.get(key) for body in bodies for key in ("error", "message")]
        call.error = " ".join(strings(said)) or "no reason was given"
        codes = [str(body.get(key)) for body in bodies for key in ("code", "error_code")]
        codes += filter(None, match.groups() if (match := _ERROR_NUMBER.search(call.error)) else ())
        call.error_number = next((code for code in codes if re.fullmatch(r"\d{3,6}", code)), "")
    return call
