"""Deploys the agents in stacks/agents/ to the selected stack."""

from pathlib import Path

from agent_provider import deploy

deploy(Path(__file__).parent)
