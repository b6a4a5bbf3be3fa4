"""The `requirements.txt` that installs this very copy. The package is on no index, so its name alone would not."""

import json
import re
from importlib.metadata import distribution
from urllib.parse import urlsplit, urlunsplit

PACKAGE = "pulumi-cortex-agents"

_UNKNOWN = f"""\
# {PACKAGE} is on no package index, and this copy does not record where it was installed from.
# Write that here, and remove the #:
# {PACKAGE} @ git+https://HOST/PATH@COMMIT
"""
_LOCAL = "# CI can install this only if it has the same path. If not, name a git+ URL or a wheel that it can reach.\n"
# An SSH login's usual name, and variables that pip fills in.
_HARMLESS_LOGIN = re.compile(r"git|\$\{\w+\}(:\$\{\w+\})?")


def installed_from() -> str | None:
    """What the installer recorded, as PEP 610 has it."""
    return distribution(PACKAGE).read_text("direct_url.json")


def requirements(record: str | None) -> str:
    if not record:
        return _UNKNOWN
    origin = json.loads(record)
    url = urlsplit(origin["url"])
    login, _, host = url.netloc.rpartition("@")
    # A query is left out too, because a signed URL has its token there.
    address = urlunsplit((url.scheme, url.netloc if _HARMLESS_LOGIN.fullmatch(login) else host, url.path, "", ""))
    if repository := origin.get("vcs_info"):
        address = f"{repository['vcs']}+{address}@{repository['commit_id']}"
    if folder := origin.get("subdirectory"):
        address += f"#subdirectory={folder}"
    return f"{_LOCAL if url.scheme == 'file' else ''}{PACKAGE} @ {address}\n"
