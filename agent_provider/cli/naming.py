"""The agent, the stack and the version that a command line names."""

import re
from typing import NamedTuple

import click

from agent_provider.cli.project import open_project
from agent_provider.definition.names import Name
from agent_provider.errors import AgentError
from agent_provider.loading.agents import LoadedAgent
from agent_provider.loading.problems import Problems
from agent_provider.loading.project import Project
from agent_provider.loading.stack import Stack
from agent_provider.loading.stack_config import StackConfig
from agent_provider.planning.mark import label_name


class _VersionNumber(click.ParamType):  # type: ignore[type-arg]
    name = "N"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number = re.fullmatch(r"(?i)(?:VERSION\$|v)?([0-9]{1,9})", str(value))
        return int(number[1]) if number else self.fail(f"{value!r} is not a version's number, such as 3", param, ctx)


VERSION = _VersionNumber()


class Named(NamedTuple):
    name: Name
    config: StackConfig
    stack_label: str


def project_name(project: Project) -> str:
    return project.project_file["name"].text if project.project_file else ""


def stack_label(project: Project, stack: str) -> str:
    """The stack's name as marks and notes hold it."""
    return label_name(project_name(project), stack)


def one_agent(stack: Stack, text: str) -> LoadedAgent:
    first, *others = stack.select((text,))
    if others:
        names = ", ".join(str(each.definition.name) for each in (first, *others))
        raise AgentError(f"{text!r} could be any of {names}. Give the whole name")
    return first


def named_agent(stack_name: str, text: str) -> Named:
    """In an incident the agent's file may be broken or gone, so nothing but its name is taken from it."""
    project, problems = open_project(), Problems()
    config = project.config(stack_name, problems)
    home = Name(config.settings.database or "", config.settings.schema_ or "", "")
    if not (home.database and home.schema):
        problems.raise_errors()
    stack = project.load_with(config, problems)
    try:
        stack.select((text,))
    except AgentError as unknown:
        try:
            return Named(home.beside(text), config, stack_label(project, stack_name))
        except ValueError:
            raise unknown from None
    return Named(one_agent(stack, text).definition.name, config, stack_label(project, stack_name))
