"""A definition as resource inputs, in a form that survives Pulumi and reads well in its diff.

Pulumi turns numbers into floats, drops nulls, shuffles keys and compares lists by position. So every value
travels as text, and the spec as a flat map of fields with each tool under its name. Defaults are left out,
because Pulumi rewrites all of state at every step.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from agent_provider.definition import fields
from agent_provider.definition.agent import Adoption, Definition, Grant, Options
from agent_provider.definition.cases import Case
from agent_provider.definition.names import Name
from agent_provider.definition.spec import compact
from agent_provider.errors import printable

Inputs = dict[str, Any]

# Pulumi compares text by line, unless it happens to parse as a YAML list or map. After this line it never does.
_BLOCK = "|\n"
# Other text goes as it is. Pulumi would take one particular UUID for "unknown", so those are quoted too.
_NOT_PLAIN = re.compile(r'["\[{]|(true|false|null|-?\d+(\.\d+)?(e[-+]?\d+)?|[\da-f]{8}-[\da-f-]{27})$', re.ASCII)


def pack(value: object) -> str:
    if isinstance(value, str) and printable(value) == value:
        if "\n" in value:
            return _BLOCK + value
        if not _NOT_PLAIN.match(value):
            return value
    return printable(compact(value, sort_keys=True))


def unpack(text: str) -> Any:
    if text.startswith(_BLOCK):
        return text.removeprefix(_BLOCK)
    return json.loads(text) if _NOT_PLAIN.match(text) else text


def _pack_map(values: Mapping[str, object]) -> dict[str, str]:
    return {printable(compact(key))[1:-1]: pack(value) for key, value in values.items()}


def _unpack_map(packed: Mapping[str, str]) -> dict[str, Any]:
    return {json.loads(f'"{key}"'): unpack(text) for key, text in packed.items()}


def encode_cases(cases: Sequence[Case]) -> dict[str, str]:
    return _pack_map({case.name: case.to_data() for case in cases})


def decode_cases(packed: Mapping[str, str]) -> tuple[Case, ...]:
    return tuple(Case.from_data(name, data) for name, data in sorted(_unpack_map(packed).items()))


def encode_definition(agent: Definition) -> Inputs:
    spec = fields.split(agent.spec)
    order = spec.get(fields.TOOL_ORDER)
    if order and not any("\n" in name for name in order):
        spec[fields.TOOL_ORDER] = "\n".join(order)
    optional = {
        "comment": agent.comment and pack(agent.comment),
        "profile": agent.profile and pack(agent.profile),
        "secure": agent.secure,
        "grants": agent.grants and _pack_map(dict.fromkeys(sorted(map(str, agent.grants)), "granted")),
        "intelligence": agent.intelligence,
        "alias": agent.alias and pack(agent.alias),
        "revision": agent.revision and pack(agent.revision),
        "smoke": encode_cases(agent.cases),
    }
    return {"name": pack(str(agent.name)), "spec": _pack_map(spec)} | {key: v for key, v in optional.items() if v}


def decode_definition(inputs: Inputs) -> Definition:
    spec = _unpack_map(inputs["spec"])
    if isinstance(spec.get(fields.TOOL_ORDER), str):
        spec[fields.TOOL_ORDER] = spec[fields.TOOL_ORDER].split("\n")
    return Definition(
        name=Name.parse(unpack(inputs["name"])),
        spec=fields.join(spec),
        secure=inputs.get("secure", False),
        grants=frozenset(map(Grant.parse, _unpack_map(inputs.get("grants", {})))),
        intelligence=inputs.get("intelligence", False),
        cases=decode_cases(inputs.get("smoke", {})),
        **{key: unpack(inputs[key]) for key in ("comment", "profile", "alias", "revision") if key in inputs},
    )


_OPTIONS = {"updateStrategy": "strategy", "gate": "gate", "references": "references", "revealAnswers": "reveal_answers"}
DEFINITION_KEYS = (
    "name",
    "spec",
    "comment",
    "profile",
    "secure",
    "grants",
    "intelligence",
    "alias",
    "revision",
    "smoke",
)
OPTION_KEYS = (*_OPTIONS, "adopt")


def encode_options(options: Options) -> Inputs:
    chosen, defaults = vars(options), vars(Options())
    inputs = {key: chosen[field] for key, field in _OPTIONS.items() if chosen[field] != defaults[field]}
    return inputs | ({"adopt": pack(vars(options.adoption))} if options.adoption else {})


def decode_options(inputs: Inputs) -> Options:
    adoption = Adoption(**unpack(inputs["adopt"])) if "adopt" in inputs else None
    return Options(adoption=adoption, **{field: inputs[key] for key, field in _OPTIONS.items() if key in inputs})
