"""The project in the current folder."""

from pathlib import Path

from agent_provider.errors import AgentError
from agent_provider.loading.files import Folder
from agent_provider.loading.nodes import relax_garbage_collection
from agent_provider.loading.project import Project
from agent_provider.loading.stack import Stack


def open_project() -> Project:
    relax_garbage_collection()
    project = Project(Folder(Path()))
    if project.project_file is None:
        raise AgentError("there is no Pulumi.yaml here. Go to the project's folder, or run `cortex-agents init`")
    if not project.stack_files:
        raise AgentError("the project has no stack file. Add stacks/Pulumi.<stack>.yaml, or run `cortex-agents init`")
    return project


def valid_stack(project: Project, name: str) -> Stack:
    stack = project.load(name)
    stack.problems.raise_errors()
    return stack
