"""An Agent's outputs. Read and delete are given nothing else, so they hold a record of the last release.

Users' state stores this format. A change to it needs a new FORMAT, and must still read this one.
"""

import base64
import json
import zlib
from dataclasses import astuple

from agent_provider.definition.spec import compact
from agent_provider.errors import AgentError
from agent_provider.planning.drift import Fingerprint, Record
from agent_provider.planning.existing import version_name
from agent_provider.planning.mark import Claim
from agent_provider.resources.inputs import Inputs, decode_definition

FORMAT = 1

# Pulumi leaves a key that starts with two underscores out of what it prints.
_RECORD = "__record"


def require_known_format(found: str | float) -> None:
    if float(found) > FORMAT:
        raise AgentError("a newer pulumi-cortex-agents wrote this stack's state. Upgrade the package")


def save(record: Record, inputs: Inputs) -> Inputs:
    """`inputs` are those that were released. They are compressed because state already holds them once."""
    stored = {
        "inputs": {key: value for key, value in inputs.items() if key != "__provider"},
        "claim": [record.claim.stack, record.claim.token],
        "account": record.account,
        "role": record.role,
        "released": astuple(record.released),
        "seen": astuple(record.seen),
        "previous": record.previous_release,
    }
    packed = base64.b64encode(zlib.compress(compact(stored, sort_keys=True).encode(), 9)).decode()
    shown = {"name": inputs["name"], "version": version_name(record.released.last), "release_id": record.release_id}
    return shown | {_RECORD: f"{FORMAT}:{packed}"}


def load(outputs: Inputs) -> tuple[Record, Inputs]:
    found, _, packed = outputs[_RECORD].partition(":")
    require_known_format(found)
    stored = json.loads(zlib.decompress(base64.b64decode(packed)))
    record = Record(
        definition=decode_definition(stored["inputs"]),
        claim=Claim(*stored["claim"]),
        account=stored["account"],
        role=stored["role"],
        released=Fingerprint(*stored["released"]),
        seen=Fingerprint(*stored["seen"]),
        release_id=outputs["release_id"],
        previous_release=stored["previous"],
    )
    return record, stored["inputs"]
