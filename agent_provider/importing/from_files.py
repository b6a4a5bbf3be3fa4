"""Agents in the files that people keep today: a bare spec, or another tool's file with the spec's keys in it."""

import re
from pathlib import PurePath

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json, mapping
from agent_provider.importing.found import Found
from agent_provider.loading import documents
from agent_provider.loading.agents import with_parsed_spec
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import Place, Problems, refuse
from agent_provider.loading.spec_model import Spec
from agent_provider.loading.validation import keys_of

_BESIDE_SPEC = ("name", "comment", "description", "profile")


def parse_mapping(text: str, place: Place, *, exact: bool = True) -> Node:
    problems = Problems()
    node = with_parsed_spec(documents.parse(text, place, problems, exact=exact), problems)
    problems.raise_errors()
    if not isinstance(node.value, dict):
        raise refuse(node.place, "this is not a mapping of keys to values. Give an agent's specification")
    return node


def read_spec_file(path: str, text: str, home: Name) -> Found:
    node = parse_mapping(text, Place(path))
    if "spec" in node.entries:
        spec: Json = mapping(node["spec"].plain())
        ignored = [key for key in node.entries if key not in (*_BESIDE_SPEC, "spec")]
    else:
        spec, ignored = {key: value for key, value in node.plain().items() if key not in _BESIDE_SPEC}, []
    if not spec.keys() & set(keys_of(Spec)):
        raise refuse(node.place, "this holds no `instructions`, `tools` or other key of a specification. Give one")

    written = node["name"].text or re.sub(r"^(?=\d)|[^A-Za-z0-9_$]+", "_", PurePath(path).stem)
    try:
        name = home.beside(written)
    except ValueError:
        name = home._replace(name=written[:255])
    comment = node["comment"].text or node["description"].text
    note = f"these keys were not imported: {', '.join(ignored)}" if ignored else ""
    return Found(Definition(name, spec, comment, mapping(node["profile"].plain())), note=note)
