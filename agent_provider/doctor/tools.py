"""The programs on this machine."""

import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from agent_provider.definition.spec import Json
from agent_provider.doctor.checks import DoctorCheck
from agent_provider.doctor.findings import Finding, Unmet, skipped

# The oldest that the tests have run on.
_OLDEST_PULUMI = (3, 125, 0)
_INSTALL = "Install the Pulumi CLI: https://www.pulumi.com/docs/install/"


def versions() -> dict[str, str]:
    packages = ("pulumi-cortex-agents", "snowflake-connector-python", "pulumi")
    return {"python": platform.python_version(), "platform": sys.platform} | {
        package: metadata.version(package) for package in packages
    }


def tool_checks(pulumi: str | None, runtime: Json) -> list[DoctorCheck]:
    """`runtime` is the runtime's options in Pulumi.yaml."""
    return [
        DoctorCheck("pulumi", "The Pulumi CLI is installed", lambda _: _pulumi(pulumi)),
        DoctorCheck("environment", "Pulumi's Python environment holds this package", lambda _: _python(runtime)),
    ]


def _output(*command: str) -> str:
    try:
        ended = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return ended.stdout.strip()


def _pulumi(pulumi: str | None) -> Finding:
    version = re.search(r"(\d+)\.(\d+)\.(\d+)", _output(pulumi, "version") if pulumi else "")
    if version is None:
        raise Unmet("there is no `pulumi` on PATH that runs", _INSTALL)
    if tuple(map(int, version.groups())) < _OLDEST_PULUMI:
        raise Unmet(f"version {version[0]} is older than {'.'.join(map(str, _OLDEST_PULUMI))}", _INSTALL)
    return Finding(summary=f"version {version[0]}")


def _python(runtime: Json) -> Finding | None:
    """Pulumi runs the provider in the environment that Pulumi.yaml names, which need not be this one."""
    if not runtime.get("virtualenv"):
        return skipped("Pulumi.yaml names no `virtualenv`")
    folder = Path(str(runtime["virtualenv"]))
    python = str(folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))

    def version_of(package: str) -> str:
        return _output(python, "-I", "-c", f"from importlib.metadata import version; print(version({package!r}))")

    theirs = version_of("pulumi-cortex-agents")
    if theirs != metadata.version("pulumi-cortex-agents"):
        raise Unmet(
            "the one that Pulumi.yaml names " + ("has another version of it" if theirs else "lacks it"),
            f"Run `pulumi install`, which installs requirements.txt into {folder}",
        )
    if runtime.get("toolchain", "pip") == "pip" and not version_of("pip"):
        raise Unmet("it lacks pip, with which Pulumi lists its packages", f"Run `{python} -m ensurepip`")
    return None
