"""Where a project's files come from: its folder, or one commit of its repository."""

import os
from pathlib import Path, PurePosixPath
from typing import Protocol

from agent_provider.loading.documents import MAX_FILE_BYTES
from agent_provider.loading.problems import Place, refuse

MAX_FOLDERS = 2_000


class Files(Protocol):
    """Paths are relative to the project's folder, with forward slashes."""

    def paths(self, folder: str, *, deep: bool) -> list[str]: ...

    def read(self, path: str) -> bytes: ...


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def paths(self, folder: str, *, deep: bool) -> list[str]:
        """A deep search follows links and passes over hidden names. It refuses a folder that it cannot see whole."""
        top = self.root / folder
        if not top.is_dir():
            return []
        if not deep:
            return [(PurePosixPath(folder) / each.name).as_posix() for each in top.iterdir() if not each.is_dir()]
        found = []
        # Each folder, with the real places of those that lead to it. The list grows as it is read.
        folders = [(folder, [top.resolve()])]
        for parent, trail in folders:
            for entry in self._entries(parent):
                path = f"{parent}/{entry.name}"
                if entry.is_symlink() and not Path(entry).exists():
                    raise refuse(Place(path, 0), "this link leads nowhere. Point it at what it stood for, or remove it")
                if entry.is_file():
                    found.append(path)
                elif entry.is_dir():
                    real = Path(entry).resolve()
                    if any(each.is_relative_to(real) for each in trail):
                        raise refuse(Place(path, 0), "this link leads back to a folder that holds it. Remove it")
                    folders.append((path, [*trail, real]))
            if len(folders) > MAX_FOLDERS:
                limit = f"the limit of {MAX_FOLDERS:,} folders"
                raise refuse(Place(folder, 0), f"with its links followed, this is over {limit}. Remove some")
        return found

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.root / folder) as entries:
                return sorted((each for each in entries if not each.name.startswith(".")), key=lambda each: each.name)
        except OSError as error:
            raise refuse(Place(folder, 0), f"the folder cannot be read: {error.strerror}. Check its mode") from None

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """One byte past the limit is enough to refuse a file."""
        try:
            with (self.root / path).open("rb") as file:
                return file.read(limit + 1)
        except OSError as error:
            raise refuse(Place(path), f"the file cannot be read: {error.strerror}. Check its path and mode") from None
