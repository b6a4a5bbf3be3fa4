"""A project's files at one commit. They are read as data: nothing is checked out and no filter or hook runs."""

import posixpath
import subprocess
from pathlib import Path
from typing import Self

from agent_provider.errors import AgentError
from agent_provider.loading.problems import Place, refuse


class Commit:
    def __init__(self, root: Path, ref: str) -> None:
        self._root = root
        try:
            self._prefix = self._git("rev-parse", "--show-prefix").removesuffix("\n")
            self._id = self._git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
        except FileNotFoundError:
            raise AgentError("`review` needs git, and there is none on PATH. Install it") from None
        except subprocess.CalledProcessError as error:
            reason = error.stderr.strip().removeprefix("fatal: ")
            advice = "Run this inside the repository, and `git fetch` the ref if the clone is shallow"
            raise AgentError(f"git cannot find the commit {ref!r}: {reason}. {advice}") from None
        self._paths = self._git("ls-tree", "-r", "-z", "--name-only", self._id).split("\0")[:-1]
        command = ["git", "cat-file", "--batch", "--follow-symlinks"]
        self._objects = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _git(self, *arguments: str) -> str:
        run = subprocess.run(
            ["git", *arguments], cwd=self._root, capture_output=True, check=True, encoding="utf-8", errors="replace"
        )
        return run.stdout

    def paths(self, folder: str, *, deep: bool) -> list[str]:
        inside = (path for path in self._paths if "\n" not in path)  # A line break would end the request to git.
        return [p for p in inside if (p.startswith(f"{folder}/") if deep else (posixpath.dirname(p) or ".") == folder)]

    def read(self, path: str) -> bytes:
        requests, replies = self._objects.stdin, self._objects.stdout
        assert requests and replies
        requests.write(f"{self._id}:{self._prefix}{path}\n".encode())
        requests.flush()
        header = replies.readline().split()
        content: bytes = replies.read(int(header[-1]) + 1)[:-1] if header[-1].isdigit() else b""
        if header[1] != b"blob":
            raise refuse(Place(path), "the commit holds no file here")
        return content

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._objects.communicate()
