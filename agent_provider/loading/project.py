"""Finding and parsing a project's files."""

import posixpath
import re
from functools import cached_property

from agent_provider.errors import AgentError
from agent_provider.loading import documents
from agent_provider.loading.agents import with_parsed_spec
from agent_provider.loading.files import Files
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import InvalidInput, Place, Problems, suggest
from agent_provider.loading.stack import AGENTS_FOLDER, Stack, fill_stack
from agent_provider.loading.stack_config import EngineConfig, StackConfig, read_config
from agent_provider.loading.substitution import PROMPTS_FOLDER
from agent_provider.loading.views import VIEW_SUFFIXES, VIEWS_FOLDER, load_views

AGENT_SUFFIXES = (".yaml", ".yml", ".json")

_LEFT_BY_MERGE_TOOL = re.compile(r"[_.](BACKUP|BASE|LOCAL|REMOTE)[_.]\d+\.\w+$")
# How file managers, editors and sync programs name a second copy.
_COPY_ENDING = re.compile(
    r"(?i)( (- )?copy( \(?\d+\)?)?| \(\d+\)| \d+| \(.*conflict.*\)|\.sync-conflict-.*|\.(orig|bak|old))(?=\.\w+$)"
)


class Project:
    """Parses each file once, however many stacks are loaded."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._file_problems = Problems()
        self.found_every_file = True
        self.unreadable: set[str] = set()

    def _listed(self, folder: str, suffixes: tuple[str, ...]) -> list[str]:
        try:
            paths = self.files.paths(folder, deep=True)
        except InvalidInput as error:
            self._file_problems.extend(error.problems)
            self.found_every_file = False
            return []
        return sorted(path for path in paths if path.lower().endswith(suffixes) and "/." not in path)

    def _read(self, path: str, problems: Problems, content: bytes | None = None) -> Node | None:
        with problems.catching():
            text = documents.decode(path, self.files.read(path) if content is None else content)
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
        paths = {"Pulumi.yaml", "Pulumi.yml"} & set(self.files.paths(".", deep=False))
        return (self._read(min(paths), self._file_problems) or Node(None, Place(min(paths)))) if paths else None

    @cached_property
    def _stack_paths(self) -> dict[str, list[str]]:
        """Each stack's files. The first is the one that Pulumi reads, if any is."""
        if self.project_file is None:
            return {}
        folder = posixpath.normpath(self.project_file["stackConfigDir"].text if self.project_file.value else "stacks")
        found: dict[str, list[str]] = {}
        for path in sorted(self.files.paths(folder, deep=False), key=lambda path: (not self._pulumi_reads(path), path)):
            if match := re.search(r"(?:^|/)Pulumi\.([\w.-]+)\.(?i:ya?ml|json)$", path):
                found.setdefault(match[1], []).append(path)
        return found

    @property
    def _stack_suffix(self) -> str:
        """Pulumi looks only for stack files that end as the project's file does."""
        return posixpath.splitext(self.project_file.place.path)[1] if self.project_file else ".yaml"

    def _pulumi_reads(self, path: str) -> bool:
        return path.endswith(self._stack_suffix)

    @cached_property
    def stack_files(self) -> dict[str, str]:
        return {stack: paths[0] for stack, paths in sorted(self._stack_paths.items())}

    @cached_property
    def prompts(self) -> dict[str, Node]:
        found = {path: self._read(path, self._file_problems) for path in self._listed(PROMPTS_FOLDER, (".md",))}
        return {path[len(PROMPTS_FOLDER) + 1 : -3]: node or Node("", Place(path)) for path, node in found.items()}

    @cached_property
    def agent_files(self) -> dict[str, Node | None]:
        found: dict[str, Node | None] = dict.fromkeys(self._listed(AGENTS_FOLDER, AGENT_SUFFIXES))
        for path in found:
            original = _COPY_ENDING.sub("", path)
            if _LEFT_BY_MERGE_TOOL.search(path):
                message = (
                    "this looks like a file that a merge tool left behind. Delete it, or rename it if it is an agent"
                )
                self._file_problems.error(Place(path), message)
            elif original != path and original in found and self._name_in(path) in ("", self._name_in(original)):
                message = f"this looks like a stray copy of {original}. Delete it, or give it a `name` of its own"
                self._file_problems.error(Place(path), message)
            else:
                found[path] = self._read(path, self._file_problems)
        return found

    @cached_property
    def view_files(self) -> dict[str, str]:
        texts = {}
        for path in self._listed(VIEWS_FOLDER, ("",)):
            if path.lower().endswith(VIEW_SUFFIXES):
                with self._file_problems.catching():
                    texts[path] = documents.decode(path, self.files.read(path))
            elif not path.lower().endswith(".md"):
                advice = "If it is a view, rename it. Otherwise move it"
                self._file_problems.warning(Place(path), f"this is ignored, as it is not .sql, .yaml or .yml. {advice}")
        return texts

    def _name_in(self, path: str) -> str:
        node = self._read(path, Problems())
        return ".".join(node[key].text for key in ("database", "schema", "name")).strip(".") if node else ""

    def with_one_agent(self, path: str, content: bytes) -> "Project":
        """This project as it would be with no other agent, and with this content in the agent's file."""
        other = Project(self.files)
        other.project_file, other.prompts, other.view_files = self.project_file, self.prompts, self.view_files
        other.agent_files = {path: other._read(path, other._file_problems, content)}
        return other

    def config(self, stack: str, problems: Problems, engine: EngineConfig | None = None) -> StackConfig:
        if stack not in self.stack_files and engine is None:
            advice = suggest(stack, self.stack_files, f"The stacks are: {', '.join(self.stack_files) or 'none'}")
            raise AgentError(f"there is no stack {stack!r} in this project. {advice}")
        paths = self._stack_paths.get(stack, [])
        for path in (path for path in paths if not self._pulumi_reads(path)):
            read = posixpath.splitext(path)[0] + self._stack_suffix
            advice = "Move its settings there, and delete it" if read in paths else "Rename it"
            problems.error(Place(path), f"Pulumi reads {read}, and never this file. {advice}")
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
        agent_files, prompts = self.agent_files, self.prompts
        stack.views = load_views(self.view_files, config, prompts, problems)
        if self.found_every_file:
            fill_stack(stack, agent_files, prompts, self.files, all_read=not self.unreadable)
        problems.extend(self._file_problems)
        return stack
