"""Whether git could bring a file back as it is now."""

import subprocess
from pathlib import Path


def has_uncommitted_changes(file: Path) -> bool | None:
    """True also for a file that is staged, untracked or ignored. None outside a repository, or without git."""
    file = file.resolve()  # Writing goes through a link, so its target is what counts.
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "--ignored"]
    command += ["--untracked-files=all", "--", file.name]
    try:
        return bool(subprocess.run(command, cwd=file.parent, capture_output=True, check=True).stdout)
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None
