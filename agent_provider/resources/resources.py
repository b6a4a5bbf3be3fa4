"""The three resources as the engine knows them. Their type tokens are in every URN, and can never change."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import quote
from weakref import WeakKeyDictionary

import pulumi
from pulumi import Output, ResourceOptions, dynamic

from agent_provider.definition.names import Name
from agent_provider.definition.spec import analyst_tools
from agent_provider.loading.agents import LoadedAgent
from agent_provider.resources import providers
from agent_provider.resources.inputs import Inputs, encode_definition, encode_options, pack, unpack

T = TypeVar("T")

MODULE = "cortex-agents"

_by_program: WeakKeyDictionary[object, dict[str, Any]] = WeakKeyDictionary()


def resource_name(agent: Name) -> str:
    """The qualified name, with whatever a URN, a shell or a terminal would misread percent-encoded."""
    return "".join(each if each.isalnum() else quote(each, safe='$" ') for each in str(agent))


def agent_inputs(agent: LoadedAgent) -> Inputs:
    """With `analysts`, which the agent hands on to its smoke tests."""
    analysts = analyst_tools(agent.definition.spec)
    return encode_definition(agent.definition) | encode_options(agent.options) | {"analysts": pack(analysts)}


def once_for_program(key: str, make: Callable[[], T]) -> T:
    """One process can run many programs, through the Automation API."""
    values = _by_program.setdefault(pulumi.runtime.get_root_resource() or pulumi, {})
    if key not in values:
        values[key] = make()
    value: T = values[key]
    return value


class StackIdentity(dynamic.Resource, module=MODULE, name="StackIdentity"):
    identity: Output[str]

    @classmethod
    def shared(cls) -> Output[str]:
        """The stack's id and account."""
        provider = providers.StackIdentityProvider()
        return once_for_program("identity", lambda: cls(provider, "identity", {"identity": None})).identity


class AgentResource(dynamic.Resource, module=MODULE, name="Agent"):
    version: Output[str]
    """The released version, such as `VERSION$3`."""
    release_id: Output[str]
    """New after every release that may change the agent's answers."""

    def __init__(self, name: str, inputs: Inputs, opts: ResourceOptions) -> None:
        self._inputs = inputs = dict(inputs)
        self._analysts = inputs.pop("analysts")
        urn = pulumi.create_urn(name, f"pulumi-python:dynamic/{MODULE}:Agent", opts.parent)
        # Only the value: to depend on a parent component is to depend on its children, this resource among them.
        ours = {"stack": StackIdentity.shared(), "resource": urn.future(), "status": providers.CURRENT}
        super().__init__(providers.AgentProvider(), name, inputs | ours | {"version": None, "release_id": None}, opts)

    @property
    def qualified_name(self) -> Output[str]:
        """`DATABASE.SCHEMA.NAME`, quoted where Snowflake needs it. Whatever uses it waits for the release."""
        return Output.all(self._inputs["name"], self.urn).apply(lambda values: str(unpack(values[0])))


class SmokeTestResource(dynamic.Resource, module=MODULE, name="SmokeTest"):
    summaries: Output[str]
    answers: Output[str]

    def __init__(
        self,
        name: str,
        agent: AgentResource,
        callees: Sequence[AgentResource],
        cases: pulumi.Input[Any] | None = None,
        opts: ResourceOptions | None = None,
    ) -> None:
        self._reveal = agent._inputs.get("revealAnswers")
        release = Output.all(agent.version, *(each.release_id for each in (agent, *callees))).apply(" ".join)
        inputs = {
            "agent": agent._inputs["name"],
            "analysts": agent._analysts,
            "cases": agent._inputs.get("smoke") if cases is None else cases,
            "release": release,
            "revealAnswers": self._reveal,
            "stack": StackIdentity.shared(),
        }
        opts = ResourceOptions.merge(opts, ResourceOptions(additional_secret_outputs=["answers"]))
        super().__init__(providers.SmokeTestProvider(), name, inputs | {"summaries": None, "answers": None}, opts)

    @property
    def results(self) -> Output[dict[str, dict[str, Any]]]:
        """By case: `verdict`, `tools`, `seconds`, `tokens`, `runId`, `attempts` and `answer`.

        An answer is a secret unless the stack sets `revealAnswers`.
        """

        def combine(values: list[Any]) -> dict[str, dict[str, Any]]:
            summaries, answers, reveal = json.loads(values[0]), json.loads(values[1]), values[2]
            shown = {case: answer if reveal else Output.secret(answer) for case, answer in answers.items()}
            return {case: summary | {"answer": shown[case]} for case, summary in summaries.items()}

        return Output.all(self.summaries, Output.unsecret(self.answers), self._reveal).apply(combine)
