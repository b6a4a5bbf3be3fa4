"""Which commit a version came from, and who released it."""

import os
import subprocess
from typing import NamedTuple

# A pipeline logs in as a service user, and knows the person who started it.
_PERSON_VARIABLES = ("GITHUB_ACTOR", "GITLAB_USER_LOGIN")


class Checkout(NamedTuple):
    """Empty outside a git repository."""

    commit: str = ""
    dirty: bool = False


def current_checkout() -> Checkout:
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--", "."]
    try:
        done = subprocess.run(command, capture_output=True, timeout=10, check=True, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.SubprocessError):
        return Checkout()
    lines = done.stdout.decode(errors="replace").splitlines()
    commit = next((line.split()[2] for line in lines if line.startswith("# branch.oid ")), "(initial)")
    # An untracked file matters only where it can become part of an agent.
    dirty = any(line[0] not in "#?" or (line[0] == "?" and "stacks/" in line) for line in lines)
    return Checkout() if commit == "(initial)" else Checkout(commit[:12], dirty)


def releaser(snowflake_user: str) -> str:
    return next(filter(None, map(os.environ.get, _PERSON_VARIABLES)), snowflake_user)
