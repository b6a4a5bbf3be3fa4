"""An earlier report of `eval --json`, to which the deployed agents are held."""

import json
from pathlib import Path

from agent_provider.errors import AgentError
from agent_provider.evaluation.rules import Baseline

_MAX_BYTES = 200_000_000


def read_baselines(file: Path) -> dict[str, Baseline]:
    """By the agent's full name."""
    if file.stat().st_size > _MAX_BYTES:
        raise AgentError(f"{file} is over the limit of {_MAX_BYTES:,} bytes. Write it without --reveal")
    try:
        return {
            agent: {
                case["id"]: any(attempt["verdict"] == "passed" for attempt in case["attempts"])
                for case in report["cases"]
                if case["kind"] == "eval"
            }
            for agent, report in json.loads(file.read_bytes()).items()
        }
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise AgentError(
            f"{file} is not a report of `cortex-agents eval` that names each case by its id. "
            "Write one with `cortex-agents eval --deployed --json FILE`"
        ) from None
