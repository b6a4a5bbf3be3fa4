"""Building blocks of the models: text that stays text, names, and lists that may be written as one value."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from agent_provider.definition.names import parse_identifier, parse_parts
from agent_provider.loading.nodes import as_text


class Strict(BaseModel):
    """Our own keys: an unknown one is a mistake, and one with no value is as good as absent."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, data: object) -> object:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class Open(BaseModel):
    """Snowflake's keys, of which there will be more."""

    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True, defer_build=True)


def listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _role(text: str) -> str:
    parse_parts(text, most=2)
    return text


Scalar = str | float | bool
Text = Annotated[str, BeforeValidator(as_text, json_schema_input_type=Scalar)]
ONE_OR_MORE = BeforeValidator(listed, json_schema_input_type=list[Scalar] | Scalar)
Texts = Annotated[list[Text], ONE_OR_MORE]
Identifier = Annotated[Text, AfterValidator(parse_identifier)]
ObjectName = Annotated[Text, AfterValidator(lambda name: parse_parts(name) and name)]
Roles = Annotated[list[Annotated[Text, AfterValidator(_role)]], ONE_OR_MORE]
