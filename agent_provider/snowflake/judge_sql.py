"""The statements with which an answer is judged."""

from collections.abc import Mapping, Sequence

from agent_provider.snowflake.sql import literal


def _object_of(properties: Mapping[str, str]) -> str:
    """Some models demand that every property is required and that no other is allowed."""
    schemas = ", ".join(f"{literal(name)}: {schema}" for name, schema in properties.items())
    required = ", ".join(map(literal, properties))
    return f"{{'type': 'object', 'properties': {{{schemas}}}, 'required': [{required}], 'additionalProperties': false}}"


def ask_judge(model: str, checks: Sequence[str]) -> str:
    """The prompt is a bound value, because query history keeps a statement's text."""
    ruling = _object_of({"reason": "{'type': 'string'}", "passed": "{'type': 'boolean'}"})
    response = f"{{'type': 'json', 'schema': {_object_of(dict.fromkeys(checks, ruling))}}}"
    return f"SELECT AI_COMPLETE(model => {literal(model)}, prompt => ?, response_format => {response})"


def first_rows(query: str, rows: int) -> str:
    """The query has lines of its own, so that a comment at its end hides nothing of ours."""
    return f"SELECT * FROM (\n{query}\n) LIMIT {rows}"
