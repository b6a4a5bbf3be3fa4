"""Snowflake's specification object: its text on the wire, its identity and its parts.

A spec may come from Snowflake or from a file with mistakes, so nothing here trusts its shape.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

MAX_SPEC_BYTES = 100_000
MAX_PROFILE_BYTES = 1_000
ANALYST = "cortex_analyst_text_to_sql"
SEARCH = "cortex_search"

# `$$` would end the SQL literal. Snowflake reads the text as YAML, which refuses or folds the others.
_NEEDS_ESCAPE = re.compile(r"\$\$+|[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def compact(value: object, *, sort_keys: bool = False) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys)


def wire_text(spec: Json) -> str:
    """JSON that can stand between `$$` and `$$`."""
    return _NEEDS_ESCAPE.sub(lambda match: "".join(f"\\u{ord(each):04x}" for each in match[0]), compact(spec))


def digest(value: object) -> str:
    """Two specs are equal when their digests are: key order does not count, and everything else does."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def mapping(value: object, *path: str) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def tool_name(entry: object) -> str:
    return str(mapping(entry, "tool_spec").get("name", ""))


def tool_types(spec: Json) -> dict[str, str]:
    """Each tool's type by its name, in order."""
    return {tool_name(entry): str(mapping(entry, "tool_spec").get("type")) for entry in sequence(spec.get("tools"))}


def analyst_tools(spec: Json) -> list[str]:
    return [name for name, kind in tool_types(spec).items() if kind == ANALYST]


def model_of(spec: Json) -> str:
    return str(mapping(spec, "models").get("orchestration") or "auto")


def strings(value: object) -> Iterator[str]:
    """Every key and text in a value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from strings(item)
