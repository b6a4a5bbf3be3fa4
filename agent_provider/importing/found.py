"""What a source yields."""

import re
from typing import NamedTuple

from agent_provider.definition.agent import Definition, Grant
from agent_provider.definition.names import Name
from agent_provider.definition.view import Form
from agent_provider.loading.problems import InvalidInput

# The blanks of Jinja, the Snowflake CLI, SnowSQL and shells, and those that a reader is meant to fill in.
TEMPLATE = re.compile(r"\{\{|\{%|<%|[&$]\{|<\w+>")
FROM_ACCOUNT = "import the agent from the account"


class Found(NamedTuple):
    definition: Definition
    # The id of the stack whose mark the agent bears, if any.
    marked_by: str = ""
    note: str = ""
    # That stack as `project/stack`. A mark that 0.1.0 wrote does not say.
    marked_by_name: str = ""
    # The role that owns the agent, unless it is the connection's.
    other_owner: str = ""


class FoundView(NamedTuple):
    source: str
    name: Name
    form: Form
    # Its CREATE statement with its name in full, or its YAML.
    text: str
    grants: frozenset[Grant] = frozenset()
    other_owner: str = ""


class NotFollowed(Exception):
    """The statement was understood, and a file cannot say the same."""


class Skipped(NamedTuple):
    """An agent or a view that was not imported."""

    source: str
    reason: str


class Remark(NamedTuple):
    """Something in a source that was guessed or not followed."""

    source: str
    message: str


Finding = Found | Skipped | Remark


def skipped_for(error: InvalidInput) -> list[Skipped]:
    return [Skipped(str(problem.place), problem.message) for problem in error.problems]
