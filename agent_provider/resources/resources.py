"""The three resources as the engine knows them. Their type tokens are in every URN, and can never change."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote
from weakref import WeakKeyDictionary

import pulumi
from pulumi import Output, ResourceOptions, dynamic

from agent_provider.definition.names import Name
from agent_provider.definition.spec import analyst_tools
from agent_provider.loading.agents import LoadedAgent
from agent_provider.resources import providers
from agent_provider.resources.inputs import Inputs, encode_definition, encode_options, pack, unpack

MODULE = "cortex-agents"


def resource_name(agent: Name) -> str:
    """The qualified name, with whatever a URN, a shell or a terminal would misread percent-encoded."""
    return "".join(each if each.isalnum() else quote(each, safe='$" ') for each in str(agent))


def agent_inputs(agent: LoadedAgent) -> Inputs:
    return encode_definition(agent.definition) | encode_options(agent.options)


def smoke_inputs(agent: LoadedAgent) -> Inputs:
    analysts = analyst_tools(agent.definition.spec)
    return {"analysts": pack(analysts) if analysts else None}


class StackIdentity(dynamic.Resource, module=MODULE, name="StackIdentity"):
    identity: Output[str]

    _by_program: "WeakKeyDictionary[Any, StackIdentity]" = WeakKeyDictionary()

    @classmethod
    def shared(cls) -> Output[str]:
        """The stack's id and account. One process can run many programs, through the Automation API."""
        program = pulumi.runtime.get_root_resource() or cls
        if program not in cls._by_program:
            cls._by_program[program] = cls(providers.StackIdentityProvider(), "identity", {"identity": None})
        return cls._by_program[program].identity


class AgentResource(dynamic.Resource, module=MODULE, name="Agent"):
    version: Output[str]
    """The released version, such as `VERSION$3`."""
    release_id: Output[str]
    """New after every release that may change the agent's answers."""

    def __init__(self, name: str, inputs: Inputs, opts: ResourceOptions) -> None:
        self._inputs = inputs
        urn = pulumi.create_urn(name, f"pulumi-python:{self._resource_type_name}", opts.parent)
        ours = {"stack": StackIdentity.shared(), "resource": urn, "status": providers.CURRENT}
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
        inputs: Inputs,
        opts: ResourceOptions | None = None,
    ) -> None:
        self._reveal = agent._inputs.get("revealAnswers")
        release = Output.all(agent.version, *(each.release_id for each in (agent, *callees))).apply(" ".join)
        shared = {"agent": agent._inputs["name"], "cases": agent._inputs.get("smoke"), "revealAnswers": self._reveal}
        ours = {"stack": StackIdentity.shared(), "release": release, "summaries": None, "answers": None}
        opts = ResourceOptions.merge(opts, ResourceOptions(additional_secret_outputs=["answers"]))
        super().__init__(providers.SmokeTestProvider(), name, shared | inputs | ours, opts)

    @property
    def results(self) -> Output[dict[str, dict[str, Any]]]:
        """By case: `verdict`, `tools`, `seconds`, `tokens`, `runId`, `attempts` and `answer`.

        An answer is a secret unless the stack sets `revealAnswers`.
        """

        def combine(values: list[Any]) -> Output[Any]:
            summaries, answers, reveal = json.loads(values[0]), json.loads(values[1]), values[2]
            shown = {case: answer if reveal else Output.secret(answer) for case, answer in answers.items()}
            return {case: summary | {"answer": shown[case]} for case, summary in summaries.items()}

        return Output.all(self.summaries, Output.unsecret(self.answers), self._reveal).apply(combine)
