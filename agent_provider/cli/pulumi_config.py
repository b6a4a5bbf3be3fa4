"""The parts of a stack's connection that only Pulumi can give: secrets, and what ESC environments hold."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from agent_provider.cli.output import say
from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.definition.spec import mapping, sequence
from agent_provider.errors import AgentError

_TIMEOUT_SECONDS = 120
# Pulumi writes each of an environment's `files` to disk, and sets the variable to its path. We take the content.
_FILES = {"SNOWFLAKE_PRIVATE_KEY_FILE": "SNOWFLAKE_PRIVATE_KEY", "SNOWFLAKE_TOKEN_FILE_PATH": "SNOWFLAKE_TOKEN"}


def find_pulumi() -> str | None:
    return shutil.which("pulumi") or shutil.which("pulumi", path=Path(sys.executable).parent)


def connection_of(stack: str) -> dict[str, Any]:
    return mapping(_ask("config", "get", CONNECTION_KEY, "--json", f"--stack={stack}"), "objectValue")


def variables_of(stack: str, stack_file: Path) -> dict[str, str]:
    """The environment variables that `pulumi up` would export. A later environment wins over an earlier one."""
    environment = mapping(yaml.load(stack_file.read_bytes(), yaml.BaseLoader)).get("environment")
    organization = stack.partition("/")[0] if "/" in stack else ""
    layers = []
    for name in sequence(environment) or sequence(mapping(environment).get("imports")):
        if isinstance(name, str):  # A mapping is an import that is not merged.
            qualified = f"{organization}/{name if '/' in name else f'default/{name}'}" if organization else name
            layers.append(mapping(_ask("env", "open", "--format=json", "--", qualified)))
    variables: dict[str, Any] = {}
    for layer in layers:
        variables |= mapping(layer, "environmentVariables")
        variables |= {_FILES[name]: text for name, text in mapping(layer, "files").items() if name in _FILES}
    for name, value in mapping(environment, "values", "environmentVariables").items():
        if isinstance(value, str) and "${" not in value:
            variables[name] = value
        elif name.startswith("SNOWFLAKE_"):
            raise AgentError(
                f"{stack_file} computes {name}, which only `pulumi up` can do. Move it into an ESC environment that "
                "the stack imports"
            )
    return {name: str(value) for name, value in variables.items()}


def _ask(*arguments: str) -> object:
    pulumi, shown = find_pulumi(), f"`pulumi {' '.join(arguments)}`"
    if pulumi is None:
        raise AgentError(
            "the stack's connection holds secrets or comes from ESC, and there is no `pulumi` on PATH. Install it"
        )
    try:
        answer = subprocess.run(
            [pulumi, *arguments],
            capture_output=True,
            encoding="utf-8",
            stdin=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise AgentError(f"{shown} did not end within {_TIMEOUT_SECONDS} s. Check `pulumi whoami`") from None
    if answer.returncode and "not found for stack" in answer.stderr:
        return None
    if answer.returncode:
        raise AgentError(f"{shown} failed: {answer.stderr.strip().removeprefix('error: ')}")
    printed = answer.stdout.strip()
    try:
        value, end = json.JSONDecoder().raw_decode(printed)
    except ValueError:
        # What it printed may hold secrets.
        raise AgentError(f"{shown} printed no JSON. Run it to see why") from None
    # An environment with mistakes still exits 0, and its diagnostics follow the JSON.
    if diagnostics := f"{printed[end:]}\n{answer.stderr}".strip():
        say(f"{shown} says:\n{diagnostics}", "warning")
    return value
