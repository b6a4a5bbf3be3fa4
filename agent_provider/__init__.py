"""Review, test and release Snowflake Cortex Agents with Pulumi."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent_provider.resources.api import Agent, SmokeTest
    from agent_provider.resources.program import deploy

__all__ = ["Agent", "SmokeTest", "deploy"]


def __getattr__(name: str) -> Any:
    """Import Pulumi only for those who use it: the command line does not."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.resources.{'program' if name == 'deploy' else 'api'}"), name)
