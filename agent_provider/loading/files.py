"""Where a project's files come from: its folder, or one commit of its repository."""

import os
from pathlib import Path
from typing import Protocol

from agent_provider.loading.documents import MAX_FILE_BYTES
from agent_provider.loading.problems import Place, refuse


class Files(Protocol):
    """Paths are relative to the project's folder, with forward slashes."""

    def paths(self, folder: str, *, deep: bool) -> list[str]: ...

    def read(self, path: str) -> bytes: ...


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def paths(self, folder: str, *, deep: bool) -> list[str]:
        found = []
        for parent, folders, names in os.walk(self.root / folder, followlinks=True):
            prefix = Path(parent).relative_to(self.root)
            found += [(prefix / name).as_posix() for name in names]
            if not deep:
                folders.clear()
        return found

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """One byte past the limit is enough to refuse a file."""
        try:
            with (self.root / path).open("rb") as file:
                return file.read(limit + 1)
        except OSError as error:
            raise refuse(Place(path), f"the file cannot be read: {error.strerror}. Check its path and mode") from None
