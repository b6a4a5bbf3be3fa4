"""A definition as resource inputs, in a form that survives Pulumi and reads well in its diff.

Pulumi turns numbers into floats, drops nulls, shuffles keys and compares lists by position. So every value
travels as text, and the spec as a flat map of fields with each tool under its name. Defaults are left out,
because Pulumi rewrites all of state at every step.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agent_provider.definition import fields
from agent_provider.definition.agent import Adoption, Definition, Options
from agent_provider.definition.cases import Case
from agent_provider.definition.names import Name
from agent_provider.definition.properties import PROPERTIES, SMOKE, Property, as_data
from agent_provider.definition.spec import compact
from agent_provider.errors import printable

Inputs = dict[str, Any]

FINGERPRINTS = "viewFingerprints"
_CASE_ORDER = "smokeOrder"
# Each input, with its field of `Options`.
_OPTIONS = {
    "updateStrategy": "strategy",
    "gate": "gate",
    "probe": "smoke",
    "gateEvals": "evals",
    "judgeModel": "judge_model",
    "maxRuns": "max_runs",
    "references": "references",
    "revealAnswers": "reveal_answers",
    "hold": "hold",
}
DEFINITION_KEYS = ("name", "spec", *(row.key for row in PROPERTIES), _CASE_ORDER)
OPTION_KEYS = (*_OPTIONS, "adopt")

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


def pack_key(key: str) -> str:
    return printable(compact(key))[1:-1]


def unpack_key(packed: str) -> str:
    return str(json.loads(f'"{packed}"'))


def _pack_map(values: Mapping[str, object]) -> dict[str, str]:
    return {pack_key(key): pack(value) for key, value in values.items()}


def _unpack_map(packed: Mapping[str, str]) -> dict[str, Any]:
    return {unpack_key(key): unpack(text) for key, text in packed.items()}


def pack_by_name(values: Mapping[Name, str]) -> dict[str, str]:
    return _pack_map({str(name): value for name, value in values.items()})


def unpack_by_name(packed: Mapping[str, str] | None) -> dict[Name, str]:
    return {Name.parse(name): value for name, value in _unpack_map(packed or {}).items()}


def _encode(row: Property[Any], data: Any) -> Any:
    return data if isinstance(data, bool) else _pack_map(data) if row.itemised else pack(data)


def _decode(row: Property[Any], encoded: Any) -> Any:
    return row.from_data(encoded if isinstance(encoded, bool) else (_unpack_map if row.itemised else unpack)(encoded))


def encode_cases(cases: tuple[Case, ...]) -> dict[str, str]:
    return _pack_map(SMOKE.to_data(cases))


def decode_cases(packed: Mapping[str, str]) -> tuple[Case, ...]:
    return SMOKE.from_data(_unpack_map(packed))


def encode_definition(agent: Definition) -> Inputs:
    spec = fields.split(agent.spec)
    order = spec.get(fields.TOOL_ORDER)
    if order and not any("\n" in name for name in order):
        spec[fields.TOOL_ORDER] = "\n".join(order)
    data = as_data(agent)
    inputs = {row.key: _encode(row, data[row.key]) for row in PROPERTIES if row.key in data}
    # A map loses its order, and the probe asks the first case of each role.
    if (names := [case.name for case in agent.cases]) != sorted(names):
        inputs[_CASE_ORDER] = pack(names)
    return {"name": pack(str(agent.name)), "spec": _pack_map(spec)} | inputs


def decode_definition(inputs: Inputs) -> Definition:
    spec = _unpack_map(inputs["spec"])
    if isinstance(spec.get(fields.TOOL_ORDER), str):
        spec[fields.TOOL_ORDER] = spec[fields.TOOL_ORDER].split("\n")
    values = {row.field: _decode(row, inputs[row.key]) for row in PROPERTIES if row.key in inputs}
    if _CASE_ORDER in inputs:
        by_name = {case.name: case for case in values[SMOKE.field]}
        values[SMOKE.field] = tuple(by_name[name] for name in unpack(inputs[_CASE_ORDER]))
    return Definition(Name.parse(unpack(inputs["name"])), fields.join(spec), **values)


def encode_options(options: Options) -> Inputs:
    chosen, defaults = vars(options), vars(Options())
    inputs = {key: chosen[field] for key, field in _OPTIONS.items() if chosen[field] != defaults[field]}
    return inputs | ({"adopt": pack(vars(options.adoption))} if options.adoption else {})


def decode_options(inputs: Inputs) -> Options:
    adoption = Adoption(**unpack(inputs["adopt"])) if "adopt" in inputs else None
    options = Options(adoption=adoption, **{field: inputs[key] for key, field in _OPTIONS.items() if key in inputs})
    return replace(options, max_runs=int(options.max_runs))


def encode_callees(release_ids: Mapping[Name, str | None]) -> dict[str, str]:
    """An agent that `--target` left undeployed has no release id."""
    return pack_by_name({name: release_id for name, release_id in release_ids.items() if release_id})


def decode_callees(inputs: Inputs) -> dict[str, str]:
    return _unpack_map(inputs.get("calls", {}))
