"""The one resource that releases all of a stack's semantic views. Its type token can never change."""

import asyncio
from collections.abc import Sequence

import pulumi
from pulumi import Output, ResourceOptions, dynamic

from agent_provider.definition.properties import VIEWS
from agent_provider.definition.urns import MODULE
from agent_provider.loading.stack import Stack
from agent_provider.resources import providers, view_state
from agent_provider.resources.inputs import FINGERPRINTS, Inputs, pack_by_name
from agent_provider.resources.resources import stack_inputs
from agent_provider.views.readers import agents_of

_NAME = "views"


class ViewsResource(dynamic.Resource, module=MODULE, name="Views"):
    sources: Output[dict[str, str] | None]
    fingerprints: Output[dict[str, str] | None]

    def __init__(self, stack: Stack, after: Sequence[pulumi.Resource]) -> None:
        """`after` are the agents that need no view: a reader may call one, or one may be about to stop reading."""

        async def agents() -> Output[str]:
            # Only a wait. A dependency would tie the views to those agents in `destroy` and `state delete` too.
            await asyncio.gather(*(each.urn.future() for each in after))
            # As a secret it takes one line in a diff.
            return Output.secret(view_state.encode_agents(agents_of(stack)))

        overwrite = {name: found for name in stack.views if (found := stack.config.settings.overwrite_of(name))}
        inputs = view_state.encode_views([each.view for each in stack.views.values()]) | {
            "files": pack_by_name({name: each.place.path for name, each in stack.views.items()}),
            "adopt": pack_by_name(overwrite) or None,
            view_state.AGENTS: agents(),
            **stack_inputs(_NAME, "Views", ResourceOptions()),
        }
        super().__init__(providers.ViewsProvider(), _NAME, inputs | {"sources": None, "fingerprints": None})

    def for_reader(self, inputs: Inputs, opts: ResourceOptions) -> tuple[Inputs, ResourceOptions]:
        """A reader claims only what this resource has released, so that `--target` cannot make it claim more."""
        opts = ResourceOptions.merge(opts, ResourceOptions(depends_on=[self]))
        if pulumi.runtime.is_dry_run():
            # A change to any view makes every output unknown, and would show every reader as changed.
            return inputs, ResourceOptions.merge(opts, ResourceOptions(ignore_changes=[FINGERPRINTS]))

        def its_own(released: dict[str, str] | None) -> dict[str, str] | None:
            return {name: value for name, value in (released or {}).items() if name in inputs[VIEWS.key]} or None

        return inputs | {VIEWS.key: self.sources.apply(its_own), FINGERPRINTS: self.fingerprints.apply(its_own)}, opts
