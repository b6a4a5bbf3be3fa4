"""A project's agents and views as one stack sees them."""

from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

from agent_provider.definition.names import Name, parse_parts, spell
from agent_provider.definition.references import called_agents
from agent_provider.errors import AgentError
from agent_provider.loading.agent_model import Hold
from agent_provider.loading.agents import UNNAMED, LoadedAgent, define, name_of, with_parsed_spec
from agent_provider.loading.files import Files
from agent_provider.loading.golden_sets import GoldenFiles
from agent_provider.loading.loaded_view import LoadedView
from agent_provider.loading.nodes import Node
from agent_provider.loading.overrides import apply_override
from agent_provider.loading.problems import Place, Problems, suggest
from agent_provider.loading.settings import ViewEntry
from agent_provider.loading.stack_config import StackConfig
from agent_provider.loading.substitution import Substituter
from agent_provider.loading.validation import validate

AGENTS_FOLDER = "stacks/agents"

_NAME_KEYS = ("name", "database", "schema")


@dataclass
class Stack:
    config: StackConfig
    problems: Problems
    # Each agent comes after those that it calls.
    agents: dict[Name, LoadedAgent] = field(default_factory=dict)
    calls: dict[Name, list[Name]] = field(default_factory=dict)
    # Each agent's file with its override applied and nothing substituted, also for agents that are left out.
    templates: dict[Name, Node] = field(default_factory=dict)
    views: dict[Name, LoadedView] = field(default_factory=dict)

    def agents_named(self, text: str) -> set[Name]:
        return {name for name in self.agents if _parts(text) in name.spellings or text == name.name}

    def views_named(self, text: str) -> list[LoadedView]:
        """Those that a command line names, by name or by file."""
        return [
            each
            for name, each in self.views.items()
            if _parts(text) in name.spellings or text.removeprefix("./") in (name.name, each.place.path)
        ]

    def select(self, wanted: tuple[str, ...]) -> list[LoadedAgent]:
        """The agents that a command line names, or all of them."""
        chosen = set()
        for text in wanted:
            found = self.agents_named(text)
            if not found and self.views_named(text):
                raise AgentError(f"{text!r} is a semantic view, and this command takes agents. Name one that reads it")
            if not found:
                advice = suggest(
                    text, (spell(name.name) for name in self.agents), f"Its agents are in {AGENTS_FOLDER}/"
                )
                raise AgentError(f"stack {self.config.name} has no agent {text!r}. {advice}")
            chosen |= found
        return [agent for name, agent in self.agents.items() if not wanted or name in chosen]

    def reached_from(self, caller: Name) -> list[Name]:
        """Every agent of this stack that an agent calls, directly or through others."""
        reached: set[Name] = set()
        waiting = [caller]
        while waiting:
            fresh = set(self.calls.get(waiting.pop(), ())) - reached
            reached |= fresh
            waiting += fresh
        return sorted(reached)


def _parts(text: str) -> tuple[str, ...]:
    try:
        return parse_parts(text)
    except ValueError:
        return (text,)


def fill_stack(
    stack: Stack, agent_files: dict[str, Node | None], prompts: dict[str, Node], files: Files, *, all_read: bool
) -> None:
    """`all_read` is false when some file could not be parsed, so that a setting may name an agent that we lack."""
    config, problems = stack.config, stack.problems
    for key in ("database", "schema"):
        if config.node[key].value is None:
            advice = f"Run `pulumi config set cortex-agents:{key} NAME`"
            problems.error(config.node.heading, f"the stack does not say in which {key} agents live. {advice}")
    if not agent_files:
        advice = "Add one, or run `pulumi destroy` if you mean to drop every agent"
        problems.error(Place(AGENTS_FOLDER, 0), f"there is no .yaml, .yml or .json agent file here. {advice}")

    loader = StackLoader(stack, prompts, files)
    for path, node in agent_files.items():
        if node:
            with problems.catching():
                loader.add(PurePosixPath(path).stem, node)
    if all_read:
        loader.check_settings()
    _order_by_calls(stack, all_read=all_read)


class StackLoader:
    """Adds agents to a stack, one file at a time."""

    def __init__(self, stack: Stack, prompts: dict[str, Node], files: Files) -> None:
        self._stack = stack
        self._golden_files = GoldenFiles(files, stack.config.variables, prompts)
        self._substituter = Substituter(stack.config.variables, prompts, stack.problems)
        self._overrides: dict[tuple[str, ...], Node] = {}
        self._named: set[tuple[str, ...]] = set()
        for key, patch in stack.config.node["overrides"].entries.items():
            if self._overrides.setdefault(_parts(key), patch) is not patch:
                stack.problems.error(patch.heading, f"a second override names {key!r}. Merge the two")

    def filled(self, node: Node, *keys: str) -> Node:
        return self._substituter.apply(node.holding({key: node[key] for key in keys}))

    def with_overrides(self, stem: str, file: Node) -> tuple[Name, Node, Node]:
        """The agent's name and file as this stack's overrides leave them, and the value that they give `hold`."""
        stack, settings = self._stack, self._stack.config.settings
        name = name_of(self.filled(file, *_NAME_KEYS), stem, settings)
        self._named.update(name.spellings)
        hold = file.holding(None)
        for parts in reversed(name.spellings):
            if (patch := self._overrides.get(parts)) and patch.entries:
                # `hold` is no key of an agent's file, so it is kept apart from what is merged into one.
                hold = patch.entries.get("hold", hold)
                patch = patch.holding({key: value for key, value in patch.entries.items() if key != "hold"})
                file = apply_override(file, with_parsed_spec(patch, stack.problems), stack.problems)
                name = name_of(self.filled(file, *_NAME_KEYS), stem, settings)
        return name, file, hold

    def add(self, stem: str, file: Node) -> None:
        stack, settings = self._stack, self._stack.config.settings
        name, file, hold = self.with_overrides(stem, file)
        held = validate(Hold, self._substituter.apply(hold.holding({"hold": hold})), stack.problems).hold
        if self.filled(file, "enabled")["enabled"].text.lower() in ("false", "no", "off", "n", "f", "0"):
            if held:
                message = "`hold` keeps the deployed agent as it is, and `enabled: false` drops it. Remove one"
                stack.problems.error(hold.heading, message)
            stack.templates.setdefault(name, file)
            return
        if name in stack.agents and name.name != UNNAMED:
            other = stack.agents[name].node.place.path
            stack.problems.error(file["name"].heading, f"{other} also defines {spell(name.name)}. Rename or remove one")
        agent = define(self._substituter.apply(file), stem, settings, stack.problems, self._golden_files, stack.views)
        stack.agents[name] = replace(agent, options=replace(agent.options, hold=True)) if held else agent
        stack.templates[name] = file

    def check_settings(self) -> None:
        stack, config = self._stack, self._stack.config
        known = [spell(name.name) for name in stack.templates]
        for parts, patch in self._overrides.items():
            if parts not in self._named:
                advice = suggest(parts[-1], known, "Remove it, or add the agent's file")
                stack.problems.error(patch.heading, f"this override is for no agent: {'.'.join(parts)}. {advice}")
        present = {parts for name in stack.templates for parts in name.spellings}
        for entry, node in zip(config.settings.adopt, config.node["adopt"].items, strict=False):
            if isinstance(entry, ViewEntry):
                if not stack.views_named(entry.view):
                    stack.problems.warning(node.place, f"no view file defines {entry.view}. Remove this entry")
            elif parse_parts(entry.name) not in present:
                stack.problems.warning(node.place, f"no agent file defines {entry.name}. Remove this entry")
        if config.settings.policy.require_smoke and not (config.settings.smoke or config.settings.gate):
            message = "policy requires smoke tests, and with `smoke` and `gate` off none would run. Turn one on"
            stack.problems.error(config.node["smoke"].heading, message, by_policy=True)


def _order_by_calls(stack: Stack, *, all_read: bool) -> None:
    settings = stack.config.settings
    own_schemas = {(settings.database, settings.schema_), *(name[:2] for name in stack.agents)}
    places: dict[tuple[Name, Name], Place] = {}
    for name, agent in stack.agents.items():
        stack.calls[name] = []
        for callee, path in called_agents(name, agent.definition.spec).items():
            places[name, callee] = agent.node["spec"].at(path).place
            if callee in stack.agents:
                stack.calls[name].append(callee)
            elif callee in stack.templates:
                message = f"this calls {callee}, which the stack leaves out. Enable it, or remove this tool there"
                stack.problems.error(places[name, callee], message)
            elif all_read and callee[:2] in own_schemas:
                # Only a warning, since a Python program or another stack may deploy it.
                advice = "If it was renamed or removed, correct or remove this call"
                stack.problems.warning(places[name, callee], f"this calls {callee}, which no file defines. {advice}")
    try:
        stack.agents = {name: stack.agents[name] for name in TopologicalSorter(stack.calls).static_order()}
    except CycleError as error:
        cycle = error.args[1][::-1]
        chain = " -> ".join(spell(name.name) for name in cycle)
        stack.problems.error(places[cycle[0], cycle[1]], f"agents call each other in a cycle: {chain}. Remove a call")
