"""Which agents a change takes back to the spec that they had before, as far as git's history tells.

A deploy skips the gate for a stack's previous release (`choose_move`). A review has no state, so it takes each
change of spec on the base's branch for a release.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from agent_provider.definition.names import Name
from agent_provider.loading.agents import LoadedAgent
from agent_provider.loading.nodes import Node
from agent_provider.loading.overrides import overrides_of
from agent_provider.loading.problems import Problems
from agent_provider.loading.project import Project
from agent_provider.loading.stack import AGENTS_FOLDER, Stack, StackLoader
from agent_provider.planning.record import cases_digest
from agent_provider.review.git import CommitFiles, Repository
from agent_provider.review.pairs import Pair
from agent_provider.review.runs import is_gated
from agent_provider.review.sides import Placeholder, Side, placeholders_in

MAX_COMMITS = 1_000
# Of those, the ones that changed a file which bears on an agent in question.
MAX_CHANGES = 50

_IN_EVERY_NAME = {Placeholder("var", "database"), Placeholder("var", "schema")}


class Reverts(NamedTuple):
    agents: set[Name]
    # The clone's history ended before the answer was known.
    too_shallow: bool = False


@dataclass
class _Search:
    """One agent, followed back for as long as its spec is the base's or the head's."""

    # The one whose spec it had at the commit that was last looked at, and the other.
    having: LoadedAgent
    other: LoadedAgent
    path: str
    template: Node
    switches: int = 0

    @property
    def is_revert(self) -> bool:
        """A spec that was reverted away is gated when it comes again, so the revert of a revert is not one."""
        return self.switches % 2 == 1


class _Earlier:
    """The project at one commit. Only the agents that are asked for are parsed."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self.files = CommitFiles(repository, commit)
        self.project = Project(self.files)

    @cached_property
    def ids(self) -> dict[str, str]:
        self.files.paths(AGENTS_FOLDER, deep=True)
        return self.files.ids


class History:
    """The first-parent history of the base, for every stack."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._commits: dict[str, _Earlier] = {}
        self._parsed: dict[str, Node | None] = {}

    def _at(self, commit: str) -> _Earlier:
        return self._commits.setdefault(commit, _Earlier(self._repository, commit))

    def reverts(self, base: Side, pairs: Sequence[Pair]) -> Reverts:
        """Only agents that would otherwise be gated count."""
        searches = {
            pair.name: _Search(pair.old, pair.new, pair.old.node.place.path, base.template(pair.old))
            for pair in pairs
            if pair.old and pair.new and pair.released and not pair.created and is_gated(pair.new)
        }
        if not searches:
            return Reverts(set())
        stack, project = base.stack.config.name, base.project
        shared = (base.stack.config.node, project.project_file, *project.prompts.values())
        paths = {node.place.path for node in shared if node} | {search.path for search in searches.values()}
        commits, too_shallow = self._repository.before_changes_to(paths, MAX_COMMITS)

        going_on, later, later_side = searches, self._at(self._repository.base), base
        for earlier in map(self._at, commits[:MAX_CHANGES]):
            if not going_on or stack not in earlier.project.stack_files:
                going_on = {}
                break
            problems = Problems()
            side = Side(earlier.project, Stack(earlier.project.config(stack, problems), problems))
            loader = StackLoader(side.stack, earlier.project.prompts, earlier.files)
            edited = {name for name, each in going_on.items() if earlier.ids.get(each.path) != later.ids.get(each.path)}
            touched = edited.union(_touched_by_stack(going_on, side, later_side))
            going_on = {
                name: search
                for name, search in going_on.items()
                if name not in touched or self._step(name, search, earlier, side.stack, loader)
            }
            later, later_side = earlier, side
        unknown = too_shallow and any(not search.switches for search in going_on.values())
        return Reverts({name for name, search in searches.items() if search.is_revert}, unknown)

    def _file(self, earlier: _Earlier, path: str) -> Node | None:
        id_ = earlier.ids.get(path, "")
        if id_ and id_ not in self._parsed:
            self._parsed[id_] = earlier.project.with_one_agent(path, earlier.files.read(path)).agent_files[path]
        return self._parsed.get(id_)

    def _step(self, name: Name, search: _Search, earlier: _Earlier, stack: Stack, loader: StackLoader) -> bool:
        """Whether to go on. Most searches end at a third spec, which is told without the cost of validating it."""
        file, stem = self._file(earlier, search.path), PurePosixPath(search.path).stem
        with stack.problems.catching():
            if file is None:
                return False
            name_then, search.template, _ = loader.with_overrides(stem, file)
            if name_then != name:
                return False
            filled = loader.filled(search.template, "spec", "revision")
            if _same_spec(filled, search.having.node):
                return True
            if not _same_spec(filled, search.other.node):
                return False
            if not search.switches:
                loader.add(stem, file)
                if name not in stack.agents or _release(stack.agents[name]) != _release(search.other):
                    return False
            search.having, search.other, search.switches = search.other, search.having, search.switches + 1
            return True
        return False


def _release(agent: LoadedAgent) -> tuple[str, str]:
    return agent.definition.spec_id, cases_digest(agent.definition)


def _same_spec(one: Node, other: Node) -> bool:
    return one["revision"].text == other["revision"].text and _equal(one["spec"], other["spec"])


def _equal(one: Node, other: Node) -> bool:
    """Stops at the first difference."""
    if one.entries:
        return one.entries.keys() == other.entries.keys() and all(_equal(one[key], other[key]) for key in one.entries)
    return bool(one.plain() == other.plain())


def _touched_by_stack(searches: Mapping[Name, _Search], earlier: Side, later: Side) -> Iterator[Name]:
    """The agents that use a var, a prompt or an override which differs between two commits."""
    differing = {each for each, _ in earlier.texts.items() ^ later.texts.items()}
    differing |= {each for each, text in later.texts.items() if differing & placeholders_in(text)}
    overrides = [side.stack.config.node["overrides"] for side in (earlier, later)]
    same_overrides = _equal(*overrides)
    for name, search in searches.items():
        if differing and differing & (_IN_EVERY_NAME | placeholders_in(search.template.plain())):
            yield name
        elif not same_overrides:
            was, now = ([patch.plain() for patch in overrides_of(name, each)] for each in overrides)
            if was != now:
                yield name
