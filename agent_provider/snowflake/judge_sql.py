"""The statements with which an answer is judged."""

from agent_provider.snowflake.sql import literal

# Some models demand that every property is required and that no other is allowed.
_RULING = (
    "{'type': 'json', 'schema': {'type': 'object', "
    "'properties': {'reason': {'type': 'string'}, 'passed': {'type': 'boolean'}}, "
    "'required': ['reason', 'passed'], 'additionalProperties': false}}"
)


def ask_judge(model: str, prompt: str) -> str:
    return f"SELECT AI_COMPLETE(model => {literal(model)}, prompt => {literal(prompt)}, response_format => {_RULING})"


def first_rows(query: str, rows: int) -> str:
    """The query has lines of its own, so that a comment at its end hides nothing of ours."""
    return f"SELECT * FROM (\n{query}\n) LIMIT {rows}"
