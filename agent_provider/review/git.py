"""A project's files at earlier commits. They are read as data: nothing is checked out and no filter or hook runs."""

import os
import posixpath
import subprocess
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from agent_provider.errors import AgentError
from agent_provider.loading.files import MAX_FOLDERS
from agent_provider.loading.problems import Place, refuse

_LINK, _FOLDER, _SUBMODULE = "120000", "040000", "160000"


class GitObject(NamedTuple):
    # "blob" or "tree". Otherwise git's word for why there is neither: "symlink" is a link out of the repository.
    kind: str
    id: str
    content: bytes


class Repository:
    """The repository that holds a project's folder."""

    def __init__(self, root: Path, base: str) -> None:
        self._root = root
        try:
            self._prefix = self._git("rev-parse", "--show-prefix").removesuffix("\n")
            self.base = self._git("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}").strip()
        except FileNotFoundError:
            raise AgentError("`review` needs git, and there is none on PATH. Install it") from None
        except subprocess.CalledProcessError as error:
            reason = error.stderr.strip().removeprefix("fatal: ")
            advice = "Run this inside the repository, and `git fetch` the ref if the clone is shallow"
            raise AgentError(f"git cannot find the commit {base!r}: {reason}. {advice}") from None
        self._trees: dict[str, list[tuple[str, str, str]]] = {}
        command = ["git", "cat-file", "--batch", "--follow-symlinks"]
        self._objects = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _git(self, *arguments: str, given: str = "") -> str:
        command = ["git", "--literal-pathspecs", *arguments]
        run = subprocess.run(
            command, cwd=self._root, input=given, capture_output=True, check=True, encoding="utf-8", errors="replace"
        )
        return run.stdout

    def fetch(self, name: str) -> GitObject:
        requests, replies = self._objects.stdin, self._objects.stdout
        assert requests and replies
        requests.write(f"{name}\n".encode())
        requests.flush()
        header = replies.readline().decode(errors="replace").split()
        if not header[-1].isdigit():
            return GitObject(header[-1], "", b"")
        content = replies.read(int(header[-1]) + 1)[:-1]
        return GitObject(header[-2], header[0] if len(header) == 3 else "", content)

    def at(self, commit: str, path: str) -> GitObject:
        """`path` starts at the project's folder, and may lead through links."""
        from_top = posixpath.normpath(self._prefix + path)
        if from_top.split("/")[0] in ("..", ""):
            return GitObject("symlink", "", b"")
        return self.fetch(f"{commit}:{'' if from_top == '.' else from_top}")

    def entries(self, tree: str) -> list[tuple[str, str, str]]:
        """The mode, id and name of what a folder holds."""
        if tree not in self._trees:
            rows = (row.split("\t", 1) for row in self._git("ls-tree", "-z", "--full-tree", tree).split("\0")[:-1])
            # A line break would end a request to git.
            self._trees[tree] = [(info[:6], info.split()[2], name) for info, name in rows if "\n" not in name]
        return self._trees[tree]

    def before_changes_to(self, paths: Iterable[str], most: int) -> tuple[list[str], bool]:
        """The parent of each commit that changed one of these files, among the base's last `most`, newest first.

        Also whether the clone is too shallow to hold that many.
        """
        line = self._git("rev-list", "--first-parent", f"--max-count={most}", self.base).split()
        top, shallow = self._git("rev-parse", "--show-toplevel", "--is-shallow-repository").rsplit("\n", 2)[:2]
        parents = dict(pairwise(line))
        changed = []
        if parents:
            # Git knows a file behind a link by its real path.
            real = (os.path.realpath(self._root / path) for path in paths)
            inside = sorted(path for path in real if path.startswith(f"{top}/") and "\n" not in path)
            request = "\n".join([f"{line[-1]}..{self.base}", "--", *inside, ""])
            changed = self._git("rev-list", "--first-parent", "--stdin", given=request).split()
        return [parents[commit] for commit in changed], shallow == "true" and len(line) < most

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._objects.communicate()


class CommitFiles:
    """One commit, listed and read as a folder on disk would be: links are followed."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        self._commit = commit
        # Of each file that has been listed. Two files have the same id when they have the same content.
        self.ids: dict[str, str] = {}
        # Submodules, and links to what the repository does not hold. The commit does not say what they held.
        self.out_of_reach: set[str] = set()

    def _follow(self, path: str) -> GitObject:
        found = self._repository.at(self._commit, path)
        if found.kind in ("symlink", "dangling"):
            self.out_of_reach.add(path)
        return found

    def paths(self, folder: str, *, deep: bool) -> list[str]:
        top = self._follow(folder)
        found = []
        # Each folder, with the ids of those that lead to it and its own. The list grows as it is read.
        folders = [(folder, [top.id])] if top.kind == "tree" else []
        for parent, trail in folders:
            for mode, id_, name in self._repository.entries(trail[-1]):
                path = name if parent == "." else f"{parent}/{name}"
                kind = {_FOLDER: "tree", _SUBMODULE: "submodule"}.get(mode, "blob")
                if name.startswith("."):
                    continue
                if mode == _LINK:
                    kind, id_, _ = self._follow(path) if deep else self._repository.at(self._commit, path)
                if kind == "blob":
                    self.ids[path] = id_
                    found.append(path)
                elif deep and kind == "submodule":
                    self.out_of_reach.add(path)
                elif deep and kind == "tree" and id_ not in trail and len(folders) <= MAX_FOLDERS:
                    folders.append((path, [*trail, id_]))
        return found

    def read(self, path: str) -> bytes:
        found = self._repository.fetch(self.ids[path]) if path in self.ids else self._follow(path)
        if found.kind != "blob":
            raise refuse(Place(path), "the commit holds no file here")
        return found.content
