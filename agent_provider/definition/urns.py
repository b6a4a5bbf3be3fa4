"""How Pulumi names an agent's resource. These parts are in every URN, and can never change."""

import shlex
from urllib.parse import quote

from agent_provider.definition.names import Name

MODULE = "cortex-agents"


def resource_name(agent: Name) -> str:
    """The qualified name, with whatever a URN, a shell or a terminal would misread percent-encoded."""
    return "".join(each if each.isalnum() else quote(each, safe='$" ') for each in str(agent))


def plain_urn(project: str, stack: str, resource: str, kind: str) -> str:
    """Of a resource that has no parent."""
    return f"urn:pulumi:{stack}::{project}::pulumi-python:dynamic/{MODULE}:{kind}::{resource}"


def urn_of(project: str, stack: str, agent: Name) -> str:
    """Of an agent that a file defines."""
    return plain_urn(project, stack, resource_name(agent), "Agent")


def unprotect_line(urn: str) -> str:
    """Pulumi removes a protected resource only after this command."""
    stack = urn.removeprefix("urn:pulumi:").partition("::")[0]
    return f"pulumi state unprotect --stack {shlex.quote(stack)} {shlex.quote(urn)}"
