"""Runs a pydantic model over nodes, and turns its complaints into problems with a place and a fix."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import Problems, suggest
from agent_provider.loading.spec_model import Spec

Model = TypeVar("Model", bound=BaseModel)

_SHAPES = {
    "model_type": "a mapping of keys to values",
    "dict_type": "a mapping of keys to values",
    "list_type": "a list, with '- ' before each item",
    "string_type": "text. Quote it if it holds ': ' or starts with [ or {",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "float_type": "a number, such as 0.5 or 40",
    "float_parsing": "a number, such as 0.5 or 40",
}


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def validate(model: type[Model], node: Node, problems: Problems, **fallbacks: object) -> Model:
    """Report what is wrong, and return the keys that are right, so that later checks and reviews can go on."""
    data = node.plain()
    try:
        return model.model_validate(data)
    except ValidationError as error:
        details = error.errors()
    for detail in details:
        _report(model, node, detail, problems)
    broken = {detail["loc"][0] for detail in details if detail["loc"]}
    return model.model_validate(fallbacks | {key: data[key] for key in node.entries if key not in broken})


def validate_or_none(model: type[Model], node: Node, problems: Problems) -> Model | None:
    """For a value that is of no use unless all of it is right."""
    try:
        return model.model_validate(node.plain())
    except ValidationError as error:
        for detail in error.errors():
            _report(model, node, detail, problems)
    return None


def _report(model: type[BaseModel], root: Node, detail: ErrorDetails, problems: Problems) -> None:
    path = [step for step in detail["loc"] if not str(step).startswith("<") and step != "[key]"]
    node = root.at(path)
    key = next((step for step in reversed(path) if isinstance(step, str)), None)
    subject = "the file" if key is None else f"`{key}`" if key == path[-1] else f"an item of `{key}`"
    place = node.heading if isinstance(node.value, dict | list | None) else node.place
    if detail["type"] == "extra_forbidden":
        owner = _model_at(model, path[:-1])
        known = keys_of(owner)
        advice = suggest(str(key), known, f"The keys here are {', '.join(known)}")
        if "spec" in known and key in keys_of(Spec):
            advice = "Move it under `spec`"
        elif "spec" in known and key == "hold":
            advice = "An agent is held in one stack. Move it to that stack's `cortex-agents:overrides`"
        problems.error(node.heading, f"unknown key {key!r}. {advice}")
    elif detail["type"] == "missing":
        advice = "Put type, name and description under `tool_spec:`" if key == "tool_spec" else "Add it"
        problems.error(node.heading, f"{subject} is missing. {advice}")
    elif detail["type"] == "value_error":
        problems.error(place, str(detail["ctx"]["error"]))
    elif detail["type"] in _SHAPES:
        problems.error(place, f"{subject} must be {_SHAPES[detail['type']]}")
    else:
        problems.error(place, detail["msg"].replace("Input should", f"{subject} must", 1))


def _model_at(model: type[BaseModel], path: list[str | int]) -> type[BaseModel]:
    for step in path:
        field = next((field for name, field in model.model_fields.items() if step == (field.alias or name)), None)
        model = (field and _model_in(field.annotation)) or model
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
