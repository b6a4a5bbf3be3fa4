"""The inputs and outputs of a stack's Views resource. Users' state stores them, under the format of state.py."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import get_args

from agent_provider.definition.agent import Grant
from agent_provider.definition.properties import GRANTS
from agent_provider.definition.spec import Json, digest
from agent_provider.definition.view import Form, View
from agent_provider.resources import state
from agent_provider.resources.inputs import (
    Inputs,
    decode_definition,
    decode_options,
    encode_definition,
    encode_options,
    pack_by_name,
    pack_key,
    unpack_by_name,
    unpack_key,
)
from agent_provider.views.readers import StackAgent
from agent_provider.views.record import Known, Record

FORMS: tuple[Form, ...] = get_args(Form)
# A change to any other input, such as an agent's file, is no reason to release the views.
_DECISIVE = (*FORMS, "grants", "adopt")
_CURRENT = "__current"
AGENTS = "agents"


def encode_views(views: Sequence[View]) -> Inputs:
    """Each source is text under its view's name, so that Pulumi shows the lines that changed."""
    inputs: Inputs = {form: pack_by_name({v.name: v.source for v in views if v.form == form}) for form in FORMS}
    inputs["grants"] = {pack_key(str(view.name)): _encode_grants(view.grants) for view in views if view.grants}
    return {key: value for key, value in inputs.items() if value}


def decode_views(inputs: Inputs) -> list[View]:
    grants = inputs.get("grants", {})
    sources = sorted((name, form, text) for form in FORMS for name, text in unpack_by_name(inputs.get(form)).items())
    return [View(name, form, text, _decode_grants(grants.get(pack_key(str(name)), {}))) for name, form, text in sources]


def _encode_grants(grants: frozenset[Grant]) -> dict[str, str]:
    return {pack_key(grant): value for grant, value in GRANTS.to_data(grants).items()}


def _decode_grants(packed: Iterable[str]) -> frozenset[Grant]:
    return GRANTS.from_data(map(unpack_key, packed))


def encode_agents(agents: Iterable[StackAgent]) -> str:
    return state.squeeze(
        [[encode_definition(each.definition) | encode_options(each.options), each.calls_later] for each in agents]
    )


def decode_agents(inputs: Inputs) -> list[StackAgent]:
    stored = state.unsqueeze(inputs[AGENTS])
    return [StackAgent(decode_definition(each), decode_options(each), calls_later) for each, calls_later in stored]


def is_current(outputs: Inputs, inputs: Inputs) -> bool:
    return outputs.get(_CURRENT) == _decisive(inputs)


def _decisive(inputs: Inputs) -> str:
    return digest([inputs.get(key) for key in _DECISIVE])


def released(record: Record) -> Inputs:
    """The outputs from which each reader takes what its note says of its views."""
    written = [(name, *each) for name, known in record.views.items() for each in known.written.items()]
    return {
        "sources": pack_by_name({name: view.source_id for name, _, view in written}),
        "fingerprints": pack_by_name({name: fingerprint for name, fingerprint, _ in written}),
    }


def released_in(outputs: Inputs) -> Inputs:
    return {key: outputs.get(key, {}) for key in ("sources", "fingerprints")}


def save(record: Record, inputs: Inputs, *, current: bool) -> Inputs:
    """`current` says that the account has what these inputs ask for, so that the same inputs are no change."""

    def stored(known: Known) -> Json:
        written = [[fingerprint, encode_views([view])] for fingerprint, view in known.written.items()]
        return {"written": written, "held": _encode_grants(known.held)}

    others = {key: value for key, value in inputs.items() if key not in (*FORMS, "grants", AGENTS, "__provider")}
    data = vars(replace(record, views={})) | {"views": [stored(known) for known in record.views.values()]}
    return state.pack_record({"record": data, "inputs": others}) | {_CURRENT: _decisive(inputs) if current else ""}


def load(outputs: Inputs) -> tuple[Record, Inputs]:
    """The record, and the inputs less the views and the agents."""
    (_, stored), views = state.unpack_record(outputs), {}
    for each in stored["record"]["views"]:
        written = {fingerprint: decode_views(view)[0] for fingerprint, view in each["written"]}
        views[next(iter(written.values())).name] = Known(written, _decode_grants(each["held"]))
    return Record(**stored["record"] | {"views": views}), stored["inputs"]
