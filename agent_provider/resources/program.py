"""The Pulumi program: a project's agent files, as resources."""

from pathlib import Path
from typing import Any

import pulumi

from agent_provider.definition.names import Name
from agent_provider.errors import AgentError, one_line
from agent_provider.loading.files import Folder
from agent_provider.loading.project import Project
from agent_provider.loading.stack_config import EngineConfig
from agent_provider.planning.verdict import Verdict
from agent_provider.resources.resources import (
    AgentResource,
    SmokeTestResource,
    agent_inputs,
    resource_name,
    smoke_inputs,
)


def engine_config() -> EngineConfig:
    config = pulumi.runtime.config
    values = config.get_config_env() | config.CONFIG.get()
    return EngineConfig(values, [key for key in values if config.is_config_secret(key)])


def deploy(folder: str | Path = ".") -> None:
    """Deploy the agents in `folder`/stacks/agents to the current stack, and export `agents` and `smoke`."""
    try:
        stack = Project(Folder(Path(folder))).load(pulumi.get_stack(), engine_config())
        for warning in stack.problems.warnings:
            pulumi.log.warn(one_line(f"{warning.place}: {warning.message}"))
        stack.problems.raise_errors()
    except AgentError as error:
        raise pulumi.RunError(f"nothing was deployed, because of these problems:\n{error}") from None

    resources: dict[Name, AgentResource] = {}
    agents: dict[str, Any] = {}
    smoke: dict[str, Any] = {}
    for name, agent in stack.agents.items():
        options = pulumi.ResourceOptions(protect=agent.protect, depends_on=[resources[each] for each in stack.calls[name]])
        resource = resources[name] = AgentResource(resource_name(name), agent_inputs(agent), options)
        label = one_line(str(name))
        agents[label] = {"name": label, "version": resource.version}
        if agent.definition.cases and stack.config.settings.smoke:
            callees = [resources[each] for each in stack.reached_from(name)]
            smoke[label] = SmokeTestResource(f"{resource_name(name)}-smoke", resource, callees, smoke_inputs(agent)).results
        elif not agent.definition.cases:
            smoke[label] = {"no cases": {"verdict": Verdict.UNTESTED.value}}
    pulumi.export("agents", agents)
    pulumi.export("smoke", smoke)
