"""`Agent` and `SmokeTest`, for programs that build agents in Python."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pulumi
from pulumi import Input, Output, ResourceOptions

from agent_provider.definition.urns import MODULE
from agent_provider.loading.agent_model import Smoke
from agent_provider.loading.agents import UNNAMED, define, define_cases, golden_files_here, with_parsed_spec
from agent_provider.loading.files import Folder
from agent_provider.loading.nodes import Node, from_python
from agent_provider.loading.problems import Place, Problems
from agent_provider.loading.project import Project
from agent_provider.loading.settings import Settings
from agent_provider.loading.stack_config import SECRET_REFUSED, EngineConfig
from agent_provider.loading.validation import validate
from agent_provider.resources import host
from agent_provider.resources.inputs import DEFINITION_KEYS, OPTION_KEYS, Inputs, encode_cases
from agent_provider.resources.program import report
from agent_provider.resources.resources import AgentResource, SmokeTestResource, agent_inputs, once_for_program

Cases = Input[Sequence[Input[Mapping[str, Any]]]]
# Given the arguments that are known, and whether that is all of them.
Encoder = Callable[[Node, bool, Problems], Inputs]

_NAME = ("name", "database", "schema")
# The arguments that each input is made from. In a preview an input is unknown only if one of these is.
_AGENT_SOURCES: dict[str, tuple[str, ...]] = {key: (key,) for key in DEFINITION_KEYS} | dict.fromkeys(OPTION_KEYS, ())
_AGENT_SOURCES |= {"name": _NAME, "adopt": _NAME, "smokeOrder": ("smoke",)}


class Agent(AgentResource, module=MODULE, name="Agent"):
    """A Cortex Agent.

    The arguments are the keys of an agent file, and take other resources' outputs at any depth. `name` defaults
    to `resource_name`. `smoke` and `evals` hold the tests that a new spec must pass. The stack's `cortex-agents:`
    settings apply, `protect` too unless `opts` sets it. Nothing is substituted: `${var.NAME}` is plain text here.
    """

    def __init__(
        self,
        resource_name: str,
        *,
        spec: Input[Mapping[str, Any] | str],
        name: Input[str] | None = None,
        database: Input[str] | None = None,
        schema: Input[str] | None = None,
        comment: Input[str] | None = None,
        profile: Input[Mapping[str, Input[str]]] | None = None,
        secure: Input[bool] | None = None,
        grants: Input[Mapping[str, Input[Sequence[Input[str]]]]] | None = None,
        intelligence: Input[bool] | None = None,
        alias: Input[str] | None = None,
        revision: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        smoke: Cases | None = None,
        evals: Input[Mapping[str, Any]] | None = None,
        opts: ResourceOptions | None = None,
    ) -> None:
        settings, stack = _settings(), pulumi.get_stack()
        arguments: dict[str, Any] = {
            "name": name,
            "database": database,
            "schema": schema,
            "spec": spec,
            "comment": comment,
        }
        arguments |= {"profile": profile, "secure": secure, "grants": grants, "intelligence": intelligence}
        arguments |= {"alias": alias, "revision": revision, "tags": tags, "smoke": smoke, "evals": evals}

        def encode(node: Node, complete: bool, problems: Problems) -> Inputs:
            node = node.holding({"spec": node.holding({})} | node.entries)
            found = Problems()
            # A name that a preview does not know yet needs a valid stand-in, which never reaches the inputs.
            default_name = resource_name if name is None or "name" in node.entries else "PENDING"
            agent = define(
                with_parsed_spec(node, problems), default_name, settings, found, golden_files_here(settings, stack)
            )
            problems.extend(problem for problem in found if complete or not problem.by_policy)
            for key, part in zip(("database", "schema"), agent.definition.name, strict=False):
                if part == UNNAMED and arguments[key] is None:
                    problems.error(node.place, f"the agent has no {key}. Pass `{key}=`, or set cortex-agents:{key}")
            return agent_inputs(agent)

        inputs = _encode(f"Agent {resource_name!r}", arguments, _AGENT_SOURCES, encode)
        opts = ResourceOptions.merge(ResourceOptions(protect=settings.protect), opts)
        if not opts.protect and not all(_is_plain(arguments[key]) for key in _NAME):
            # A name that the preview does not know may turn out to be new, and no agent is dropped unannounced.
            # Pulumi itself refuses to drop a protected one, and would fail its preview over this.
            opts = ResourceOptions.merge(opts, ResourceOptions(replace_on_changes=["name"]))
        super().__init__(resource_name, inputs, opts)


class SmokeTest(SmokeTestResource, module=MODULE, name="SmokeTest"):
    """Asks a deployed agent its cases after each release, and fails the deploy if one does not pass.

    `cases` defaults to the agent's `smoke`. A release of any agent in `calls` runs the test again.
    """

    def __init__(
        self,
        resource_name: str,
        *,
        agent: Agent,
        cases: Cases | None = None,
        calls: Sequence[Agent] = (),
        opts: ResourceOptions | None = None,
    ) -> None:
        settings = _settings()

        def encode(node: Node, _complete: bool, problems: Problems) -> Inputs:
            return {"cases": encode_cases(define_cases(validate(Smoke, node, problems).smoke, settings))}

        if cases is not None:
            cases = _encode(f"SmokeTest {resource_name!r}", {"smoke": cases}, {"cases": ("smoke",)}, encode)["cases"]
        super().__init__(resource_name, agent, calls, cases, opts)


def _settings() -> Settings:
    def load() -> Settings:
        problems = Problems()
        config = Project(Folder(Path())).config(pulumi.get_stack(), problems, EngineConfig(*host.program_config()))
        report(problems)
        return config.settings

    return once_for_program("settings", load)


def _is_plain(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return not isinstance(value, Output) and not inspect.isawaitable(value)


def _encode(
    label: str, arguments: Mapping[str, Any], sources: Mapping[str, tuple[str, ...]], encode: Encoder
) -> Inputs:
    """Validate and encode now if every argument is plain, and otherwise as soon as the outputs among them resolve."""
    place = Place(label, 0)
    given = {key: value for key, value in arguments.items() if value is not None}
    waiting = {key: Output.from_input(value) for key, value in given.items() if not _is_plain(value)}
    known = {key: value for key, value in given.items() if key not in waiting}
    problems = Problems()

    def finish() -> Inputs:
        inputs = {}
        with problems.catching():
            inputs = encode(from_python(known, place), len(known) == len(given), problems)
        report(problems)
        return inputs

    async def resolve() -> Inputs:
        for key, output in waiting.items():
            if await output.is_secret():
                problems.error(place, f"`{key}`: {SECRET_REFUSED}")
            elif await output.is_known():
                known[key] = await output.future()
        return finish()

    if not waiting:
        return finish()
    encoded: Output[Any] = Output.from_input(resolve())

    def later(key: str) -> Output[Any]:
        needed = (waiting[source] for source in sources[key] if source in waiting)
        return Output.all(encoded, *needed).apply(lambda values: values[0].get(key))

    return {key: later(key) for key in sources}
