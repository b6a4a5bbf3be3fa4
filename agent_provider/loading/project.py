"""A project's agents as one stack sees them."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

from agent_provider.definition.names import Name, parse_parts, spell
from agent_provider.definition.references import called_agents
from agent_provider.errors import AgentError
from agent_provider.loading import documents
from agent_provider.loading.agents import UNNAMED, LoadedAgent, define, name_of, with_parsed_spec
from agent_provider.loading.files import Files
from agent_provider.loading.nodes import Node
from agent_provider.loading.overrides import apply_override
from agent_provider.loading.problems import Place, Problems, suggest
from agent_provider.loading.stack_config import EngineConfig, StackConfig, read_config
from agent_provider.loading.substitution import PROMPTS_FOLDER, Substituter

AGENTS_FOLDER = "stacks/agents"
AGENT_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass
class Stack:
    config: StackConfig
    problems: Problems
    # Each agent comes after those that it calls.
    agents: dict[Name, LoadedAgent] = field(default_factory=dict)
    calls: dict[Name, list[Name]] = field(default_factory=dict)
    # Each agent's file with its override applied and nothing substituted, also for agents that are left out.
    templates: dict[Name, Node] = field(default_factory=dict)

    def select(self, wanted: tuple[str, ...]) -> list[LoadedAgent]:
        """The agents that a command line names, or all of them."""
        chosen = set()
        for text in wanted:
            found = {name for name in self.agents if _parts(text) in name.spellings or text == name.name}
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


class Project:
    """Parses each file once, however many stacks are loaded."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._file_problems = Problems()
        self.unreadable: set[str] = set()

    def _listed(self, folder: str, suffixes: tuple[str, ...]) -> list[str]:
        paths = self._files.paths(folder, deep=True)
        return sorted(path for path in paths if path.lower().endswith(suffixes) and "/." not in path)

    def _read(self, path: str, problems: Problems) -> Node | None:
        with problems.catching():
            text = documents.decode(path, self._files.read(path))
            if path.lower().endswith(".md"):
                # Editors differ on blank lines at either end, so those are not part of a prompt.
                start = re.match(r"(?:[ \t]*\n)*", text).end()  # type: ignore[union-attr]
                place = Place(path, text.count("\n", 0, start) + 1)
                if not text.strip():
                    problems.warning(Place(path), "the prompt is empty. Write it, or remove it")
                return Node(text[start:].rstrip(), place, block=place)
            return with_parsed_spec(documents.parse(text, Place(path), problems), problems)
        self.unreadable.add(path)
        return None

    @cached_property
    def project_file(self) -> Node | None:
        paths = {"Pulumi.yaml", "Pulumi.yml"} & set(self._files.paths(".", deep=False))
        return (self._read(min(paths), self._file_problems) or Node(None, Place(min(paths)))) if paths else None

    @cached_property
    def stack_files(self) -> dict[str, str]:
        if self.project_file is None:
            return {}
        folder = posixpath.normpath(self.project_file["stackConfigDir"].text if self.project_file.value else "stacks")
        matches = (
            re.search(r"(?:^|/)Pulumi\.([\w.-]+)\.ya?ml$", path) for path in self._files.paths(folder, deep=False)
        )
        return dict(sorted((match[1], match.string) for match in matches if match))

    @cached_property
    def prompts(self) -> dict[str, Node]:
        found = {path: self._read(path, self._file_problems) for path in self._listed(PROMPTS_FOLDER, (".md",))}
        return {path[len(PROMPTS_FOLDER) + 1 : -3]: node or Node("", Place(path)) for path, node in found.items()}

    @cached_property
    def agent_files(self) -> dict[str, Node | None]:
        return {path: self._read(path, self._file_problems) for path in self._listed(AGENTS_FOLDER, AGENT_SUFFIXES)}

    def config(self, stack: str, problems: Problems, engine: EngineConfig | None = None) -> StackConfig:
        if stack not in self.stack_files and engine is None:
            advice = suggest(stack, self.stack_files, f"The stacks are: {', '.join(self.stack_files) or 'none'}")
            raise AgentError(f"there is no stack {stack!r} in this project. {advice}")
        nothing = Node(None, Place(self.stack_files.get(stack, f"stacks/Pulumi.{stack}.yaml")))
        written = self._read(self.stack_files[stack], problems) if stack in self.stack_files else None
        return read_config(stack, self.project_file or nothing, written or nothing, engine, problems)

    def load(self, stack: str, engine: EngineConfig | None = None) -> Stack:
        problems = Problems()
        return self.load_with(self.config(stack, problems, engine), problems)

    def load_with(self, config: StackConfig, problems: Problems) -> Stack:
        stack = Stack(config, problems)
        if config.node.place.path in self.unreadable and not config.node.entries:
            return stack  # Without its settings, every var in every file would be one more error.
        for key in ("database", "schema"):
            if config.node[key].value is None:
                advice = f"Run `pulumi config set cortex-agents:{key} NAME`"
                problems.error(config.node.heading, f"the stack does not say in which {key} agents live. {advice}")
        if not self.agent_files:
            advice = "Add one, or run `pulumi destroy` if you mean to drop every agent"
            problems.error(Place(AGENTS_FOLDER, 0), f"there is no .yaml, .yml or .json agent file here. {advice}")

        loader = _StackLoader(stack, self.prompts)
        for path, node in self.agent_files.items():
            if node:
                with problems.catching():
                    loader.add(PurePosixPath(path).stem, node)
        if not self.unreadable:
            loader.check_settings()
        _order_by_calls(stack)
        problems.extend(self._file_problems)
        return stack


class _StackLoader:
    def __init__(self, stack: Stack, prompts: dict[str, Node]) -> None:
        self._stack = stack
        self._substituter = Substituter(stack.config.variables, prompts, stack.problems)
        self._overrides: dict[tuple[str, ...], Node] = {}
        self._named: set[tuple[str, ...]] = set()
        for key, patch in stack.config.node["overrides"].entries.items():
            if self._overrides.setdefault(_parts(key), patch) is not patch:
                stack.problems.error(patch.heading, f"a second override names {key!r}. Merge the two")

    def _filled(self, node: Node, *keys: str) -> Node:
        return self._substituter.apply(node.holding({key: node[key] for key in keys}))

    def add(self, stem: str, file: Node) -> None:
        stack, settings = self._stack, self._stack.config.settings
        spellings = name_of(self._filled(file, "name", "database", "schema"), stem, settings).spellings
        self._named.update(spellings)
        for parts in reversed(spellings):
            if (patch := self._overrides.get(parts)) and patch.entries:
                file = apply_override(file, with_parsed_spec(patch, stack.problems), stack.problems)
        head = self._filled(file, "name", "database", "schema", "enabled")
        name = name_of(head, stem, settings)
        if head["enabled"].text.lower() in ("false", "no", "off", "n", "f", "0"):
            stack.templates.setdefault(name, file)
            return
        if name in stack.agents and name.name != UNNAMED:
            other = stack.agents[name].node.place.path
            stack.problems.error(file["name"].heading, f"{other} also defines {spell(name.name)}. Rename or remove one")
        stack.agents[name] = define(self._substituter.apply(file), stem, settings, stack.problems)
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
            if parse_parts(entry.name) not in present:
                stack.problems.warning(node.place, f"no agent file defines {entry.name}. Remove this entry")
        if config.settings.policy.require_smoke and not (config.settings.smoke or config.settings.gate):
            message = "policy requires smoke tests, and with `smoke` and `gate` off none would run. Turn one on"
            stack.problems.error(config.node["smoke"].heading, message, by_policy=True)


def _order_by_calls(stack: Stack) -> None:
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
    try:
        stack.agents = {name: stack.agents[name] for name in TopologicalSorter(stack.calls).static_order()}
    except CycleError as error:
        cycle = error.args[1][::-1]
        chain = " -> ".join(spell(name.name) for name in cycle)
        stack.problems.error(places[cycle[0], cycle[1]], f"agents call each other in a cycle: {chain}. Remove a call")
