"""Finding and parsing a project's files."""

import posixpath
import re
from functools import cached_property

from agent_provider.errors import AgentError
from agent_provider.loading import documents
from agent_provider.loading.agents import with_parsed_spec
from agent_provider.loading.files import Files
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import Place, Problems, suggest
from agent_provider.loading.stack import AGENTS_FOLDER, Stack, fill_stack
from agent_provider.loading.stack_config import EngineConfig, StackConfig, read_config
from agent_provider.loading.substitution import PROMPTS_FOLDER

AGENT_SUFFIXES = (".yaml", ".yml", ".json")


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
        fill_stack(stack, self.agent_files, self.prompts, self._files, all_read=not self.unreadable)
        problems.extend(self._file_problems)
        return stack
