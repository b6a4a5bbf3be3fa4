"""An Agent's outputs. Read and delete are given nothing else, so they hold a record of the last release.

Users' state stores this format. A change to it needs a new FORMAT, and must still read the older ones.
"""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from agent_provider.definition.agent import Definition
from agent_provider.definition.properties import SHARED
from agent_provider.definition.spec import Json, compact, digest
from agent_provider.deployed.evidence import LAST, version_name
from agent_provider.deployed.mark import Claim
from agent_provider.deployed.seen import Seen
from agent_provider.errors import AgentError, printable
from agent_provider.evaluation.verdict import Result, Verdict
from agent_provider.planning.record import ANY_CASES, Failure, Record, Shipped, cases_digest
from agent_provider.resources.inputs import DEFINITION_KEYS, Inputs, decode_definition, encode_definition

FORMAT = 3
GOLDEN_SET = "golden set"
# Characters of an answer. State holds each twice, and Pulumi rewrites all of state at every step.
_MAX_KEPT = 500

# Pulumi leaves a key that starts with two underscores out of what it prints.
_RECORD = "__record"


def require_known_format(found: str | float) -> None:
    if float(found) > FORMAT:
        raise AgentError("a newer pulumi-cortex-agents wrote this stack's state. Upgrade the package")


def squeeze(data: object) -> str:
    return base64.b64encode(zlib.compress(compact(data, sort_keys=True).encode(), 9)).decode()


def unsqueeze(text: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(text)))


def pack_record(stored: Json) -> Inputs:
    return {_RECORD: f"{FORMAT}:{squeeze(stored)}"}


def unpack_record(outputs: Inputs) -> tuple[str, Json]:
    """Its format, and what it holds."""
    found, _, packed = outputs[_RECORD].partition(":")
    require_known_format(found)
    return found, unsqueeze(packed)


def with_definition(inputs: Inputs, agent: Definition) -> Inputs:
    others = {key: value for key, value in inputs.items() if key not in (*DEFINITION_KEYS, "__provider")}
    return others | encode_definition(agent)


def save(record: Record, inputs: Inputs) -> Inputs:
    """Of `inputs`, all but the definition are kept. They are compressed because state already holds them once."""
    failure = record.failure
    stored = {
        "inputs": with_definition(inputs, record.definition),
        "stack": record.claim.stack,
        "token": record.claim.token,
        "account": record.account,
        "role": record.role,
        "seen": asdict(record.seen) | {"specs": sorted(record.seen.specs)},
        "version": record.version,
        "shown": record.respelled,
        "current": record.current and asdict(record.current),
        "previous": record.previous and asdict(record.previous),
        "asked": record.asked,
        "callees": record.callees,
        "failure": failure and {"attempted": encode_definition(failure.attempted), "settled": failure.settled},
    }
    shown = {"name": inputs["name"], "version": version_name(record.version), "release_id": record.release_id}
    return shown | pack_record(stored)


def load(outputs: Inputs) -> tuple[Record, Inputs]:
    found, stored = unpack_record(outputs)
    definition = decode_definition(stored["inputs"])
    if found == "1":
        stored = _from_format_1(stored, definition)
    if found in ("1", "2"):
        stored = _from_format_2(stored, definition)
    failure = stored["failure"]
    record = Record(
        definition=definition,
        claim=Claim(stored["stack"], stored["token"]),
        account=stored["account"],
        role=stored["role"],
        seen=Seen(**stored["seen"] | {"specs": frozenset(stored["seen"]["specs"])}),
        version=stored["version"],
        release_id=outputs["release_id"],
        respelled=stored["shown"],
        current=stored["current"] and Shipped(**stored["current"]),
        previous=stored["previous"] and Shipped(**stored["previous"]),
        asked=stored["asked"],
        callees=stored["callees"],
        failure=failure and Failure(decode_definition(failure["attempted"]), failure["settled"]),
    )
    return record, stored["inputs"]


def _from_format_1(stored: Json, definition: Definition) -> Json:
    """Format 1 kept two fingerprints as lists, and left the tests to another resource."""
    names = ("spec", "comment", "profile", "secure", "last", "default", "has_live")
    released, seen = (dict(zip(names, stored[key], strict=True)) for key in ("released", "seen"))
    default = {"LAST": seen["last"], "FIRST": 1}.get(seen["default"]) or int(seen["default"].rpartition("$")[2])
    properties = {"comment": seen["comment"], "profile": seen["profile"], "secure": digest(seen["secure"])}
    gated = stored["inputs"].get("gate", True)
    live = [seen["spec"]] if seen["spec"] else []
    return stored | {
        "stack": stored["claim"][0],
        "token": stored["claim"][1],
        "seen": {"live": live, "last": seen["last"], "default": default, "properties": properties},
        "version": released["last"],
        "shown": "" if released["spec"] in (None, definition.spec_digest) else released["spec"],
        "current": {"spec_id": definition.spec_id, "passed": cases_digest(definition) if gated else ""},
        "previous": {"spec_id": stored["previous"], "passed": ANY_CASES} if stored["previous"] else None,
        "asked": "",
        "callees": {},
        "failure": None,
    }


def _from_format_2(stored: Json, definition: Definition) -> Json:
    """Format 2 did not say which entries it had seen, so they are taken to be as the last release left them."""
    seen, values = stored["seen"], dict(stored["seen"]["properties"])
    for row in SHARED if stored["current"] else ():
        entries = row.by_id(row.declared_in(definition, version_name(stored["version"])))
        values |= {entry_id: digest(value) for entry_id, value in entries.items()}
    setting = LAST if seen["default"] == seen["last"] else version_name(seen["default"])
    seen = {"specs": seen["live"], "last": seen["last"], "default_setting": setting, "values": values}
    # It knew no views, so a pairing was a spec's id.
    shipped = {
        key: {"pairing": each.pop("spec_id"), **each} for key in ("current", "previous") if (each := stored[key])
    }
    return stored | shipped | {"seen": seen | {"stack": stored["stack"]}}


def results_in(outputs: Inputs) -> Inputs:
    return {key: outputs[key] for key in ("summaries", "answers") if key in outputs}


def save_results(names: Sequence[str], results: Sequence[Result], olds: Inputs, evals: Json | None = None) -> Inputs:
    """The latest run of each of these cases. `answers` is a secret, and holds all that can be business data."""
    summaries, answers = (json.loads(olds.get(key) or "{}") for key in ("summaries", "answers"))
    for result in results:
        summaries[result.case] = result.summary()
        answers[result.case] = {key: printable(_start_of(text)) for key, text in result.confidential().items()}
    kept: dict[str, Any] = {name: summaries.get(name, {"verdict": Verdict.UNTESTED.value}) for name in names}
    if evals:
        kept.setdefault(GOLDEN_SET, evals)
    return {
        "summaries": compact(kept),
        "answers": json.dumps({name: answers[name] for name in names if name in answers}),
    }


def _start_of(text: str) -> str:
    return text if len(text) <= _MAX_KEPT else f"{text[:_MAX_KEPT]}…"


def load_results(summaries: str | None, answers: str | None) -> dict[str, tuple[Json, dict[str, str]]]:
    """By case: what may be shown, and what is confidential. In format 1 that was the answer alone."""
    secret = json.loads(answers or "{}")
    secret = {case: {"answer": texts} if isinstance(texts, str) else texts for case, texts in secret.items()}
    return {case: (summary, secret.get(case, {})) for case, summary in json.loads(summaries or "{}").items()}
