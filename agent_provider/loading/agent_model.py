"""The keys of an agent file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agent_provider.definition.cases import DEFAULT_ATTEMPTS, DEFAULT_TIMEOUT_SECONDS
from agent_provider.loading.model_types import ONE_OR_MORE, Identifier, Open, Roles, Strict, Text, Texts
from agent_provider.loading.spec_model import Spec


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{text!r} is not a regular expression ({error}). Escape it, or use `contains`") from None
    return text


def _alias(name: str) -> str:
    if re.fullmatch(r"LIVE|FIRST|LAST|DEFAULT|VERSION\$.*", name.upper()):
        raise ValueError(f"Snowflake reserves the alias {name}. Choose another")
    return name


def _question(text: str) -> str:
    if not text.strip():
        raise ValueError("the question is empty. Write one")
    return text


class Expect(Strict):
    """Text is compared without regard to letter case."""

    contains: Texts = []
    not_contains: Texts = []
    matches: Annotated[list[Annotated[Text, AfterValidator(_pattern)]], ONE_OR_MORE] = []
    """Regular expressions to find in the answer."""
    tools: Texts = []
    """Tools that must have worked."""
    not_tools: Texts = []
    sql_contains: Texts = []


class ToolChoice(Strict):
    type: Literal["auto", "required", "tool"]
    name: Texts = []


def _tool_choice(value: object) -> object:
    if isinstance(value, dict):
        return value
    return {"type": value} if value in ("auto", "required") else {"type": "tool", "name": value}


_Choice = Annotated[ToolChoice, BeforeValidator(_tool_choice, json_schema_input_type=ToolChoice | str | list[str])]
_Question = Annotated[Text, AfterValidator(_question)]


class Turn(Strict):
    ask: _Question
    expect: Expect | None = None
    tool_choice: _Choice | None = None


def _turn(value: object) -> object:
    return value if isinstance(value, dict) else {"ask": value}


class SmokeCase(Strict):
    name: Text | None = None
    ask: _Question | None = None
    turns: list[Annotated[Turn, BeforeValidator(_turn, json_schema_input_type=Turn | str)]] = []
    """Questions that share a thread, in place of `ask`."""
    expect: Expect | None = None
    """What the last answer must be like."""
    tool_choice: _Choice | None = None
    """`auto`, `required`, or the tools to use."""
    role: Identifier | None = None
    """The role that asks, in place of the stack's `smokeRole`."""
    attempts: int = Field(DEFAULT_ATTEMPTS, ge=1, le=10)
    timeout: int = Field(DEFAULT_TIMEOUT_SECONDS, ge=1, le=900)
    """Seconds for one answer."""

    @model_validator(mode="after")
    def _asks_one_way(self) -> Self:
        if bool(self.ask) == bool(self.turns):
            raise ValueError("a case needs either `ask` or `turns`. Give exactly one")
        return self


class Smoke(Strict):
    smoke: list[SmokeCase] = []


class Profile(Open):
    display_name: Text | None = None
    avatar: Text | None = None
    color: Text | None = None


class Grants(Strict):
    """Roles, and database roles as DATABASE.ROLE."""

    usage: Roles = []
    monitor: Roles = []
    modify: Roles = []


class AgentFile(Strict):
    """A Snowflake Cortex Agent, as pulumi-cortex-agents deploys it."""

    name: Identifier | None = None
    """The file's stem by default. A bare name folds to upper case, and '"A Quoted Name"' does not."""
    database: Identifier | None = None
    schema_: Identifier | None = Field(None, alias="schema")
    enabled: bool = True
    """False leaves the agent out of every stack whose override does not enable it."""
    protect: bool | None = None
    """Refuse to drop this agent. The stack's setting by default."""
    comment: Text = ""
    profile: Profile | None = None
    secure: bool = False
    revision: Text = ""
    """Change this to release and test the same spec again."""
    spec: Annotated[Spec, BeforeValidator(lambda spec: spec, json_schema_input_type=Spec | str)]
    """Snowflake's specification object: a mapping, or a text block of YAML or JSON."""
    grants: Grants | None = None
    intelligence: bool = False
    """List the agent in Snowflake Intelligence."""
    alias: Annotated[Identifier, AfterValidator(_alias)] | None = None
    """A version alias that follows each release."""
    smoke: list[SmokeCase] = []
    editor_schema: str = Field("", alias="$schema")
    """Where an editor finds this schema, in a JSON file."""


def json_schema() -> dict[str, Any]:
    schema = AgentFile.model_json_schema()
    for model in (schema, *schema["$defs"].values()):
        for field in model["properties"].values():
            field.pop("title", None)
            if field.get("anyOf", [field])[0].get("type") in ("boolean", "integer"):
                # A stack's var may stand for any scalar.
                typed = {key: field.pop(key) for key in ("type", "anyOf", "minimum", "maximum") if key in field}
                field["anyOf"] = [typed, {"type": "string", "pattern": r"^\$\{var\.[^}]+\}$"}]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
