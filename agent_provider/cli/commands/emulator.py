"""`cortex-agents emulator`."""

import threading
from pathlib import Path

import click

from agent_provider.cli import options
from agent_provider.emulator import Emulator, Script, SetupError
from agent_provider.errors import AgentError


@click.command("emulator")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="A free one by default.")
@click.option("--file", type=options.FILE, help="Keep the agents here. In memory by default.")
@click.option("--script", type=options.FILE, help="Replies, objects and faults, as YAML.")
def command(port: int, file: Path | None, script: Path | None) -> None:
    """Serve the emulator on loopback until interrupted."""
    try:
        with Emulator(Script.load(script) if script else None, file=file, port=port) as running:
            for name, value in (running.connection | {"password": "emulator"}).items():
                click.echo(f"export SNOWFLAKE_{name.upper()}={value}")
            threading.Event().wait()
    except SetupError as error:
        raise AgentError(str(error)) from None
