"""A stack's account, for the commands that reach Snowflake outside a Pulumi run."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from agent_provider.cli.output import say
from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.errors import AgentError
from agent_provider.loading.stack_config import StackConfig
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.connection import resolve


def open_account(config: StackConfig) -> Account:
    configured = _ask_pulumi(config.name) if config.connection is None else config.connection
    return Account(resolve(configured, os.environ), say)


def _ask_pulumi(stack: str) -> dict[str, Any]:
    """Only Pulumi can decrypt a secret or open an ESC environment."""
    pulumi = shutil.which("pulumi") or shutil.which("pulumi", path=Path(sys.executable).parent)
    if pulumi is None:
        raise AgentError(
            f"{CONNECTION_KEY} holds secrets, and there is no `pulumi` on PATH to decrypt them. Install it"
        )
    command = [pulumi, "config", "get", CONNECTION_KEY, "--json", f"--stack={stack}"]
    answer = subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, check=False)
    if answer.returncode and "not found for stack" in answer.stderr:
        return {}
    if answer.returncode:
        raise AgentError(
            f"`pulumi config get {CONNECTION_KEY}` failed: {answer.stderr.strip().removeprefix('error: ')}"
        )
    values: dict[str, Any] = json.loads(answer.stdout).get("objectValue") or {}
    return values


@contextmanager
def progress(doing: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and one line in a log. Yields the function that counts one more as done."""
    console = Console(stderr=True)
    if not console.is_terminal:
        say(f"{doing}: {total}")
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(doing, total=total)
        yield lambda: bar.advance(task)
