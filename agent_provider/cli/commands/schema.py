"""`cortex-agents schema`."""

import json

import click

from agent_provider.loading.agent_model import json_schema


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of an agent file."""
    click.echo(json.dumps(json_schema(), indent=2))
