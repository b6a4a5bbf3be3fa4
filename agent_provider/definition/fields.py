"""A spec as a flat map of named fields, which is the form in which people compare two specs.

`instructions.response` is a field, and so is each tool, by name. Joining the fields gives the spec back.
"""

import json
import re
from typing import Any

from agent_provider.definition.spec import Json, tool_name

TOOL_ORDER = "tool order"

_SECTIONS = ("instructions", "models", "orchestration", "tool_resources")


def split(spec: Json) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in spec.items():
        if key in _SECTIONS and value and isinstance(value, dict):
            fields.update((f"{key}.{name}", item) for name, item in value.items())
        elif key == "tools" and (tools := _by_name(value)):
            fields.update((f"tools.{name}", tool) for name, tool in tools.items())
            fields[TOOL_ORDER] = list(tools)
        else:
            fields[key if re.fullmatch(r"[a-z][a-z0-9_]*", key) else json.dumps(key)] = value
    return fields


def labelled(spec: Json) -> dict[str, Any]:
    """The fields as a message names them, beside an agent's other keys."""
    return {f"spec.{field}": value for field, value in split(spec).items()}


def essence(spec: Json) -> dict[str, Any]:
    """The labelled fields, less what an account may respell: empty values, trailing space and quotes around numbers."""
    return labelled(_unspelled(spec))


def _unspelled(value: Any) -> Any:
    if isinstance(value, dict):
        items = ((key, _unspelled(item)) for key, item in value.items())
        return {key: item for key, item in items if item not in (None, "", [], {})}
    if isinstance(value, list):
        return [_unspelled(item) for item in value]
    return value if value is None else str(value).rstrip()


def _by_name(tools: object) -> dict[str, Any]:
    if not isinstance(tools, list):
        return {}
    named = {tool_name(tool): tool for tool in tools}
    return named if len(named) == len(tools) else {}


def join(fields: dict[str, Any]) -> Json:
    spec: Json = {}
    for field, value in sorted(fields.items()):
        section, dot, name = field.partition(".")
        if field.startswith('"'):
            spec[json.loads(field)] = value
        elif field == TOOL_ORDER:
            spec["tools"] = [fields[f"tools.{name}"] for name in value]
        elif not dot:
            spec[field] = value
        elif section != "tools":
            spec.setdefault(section, {})[name] = value
    return spec
