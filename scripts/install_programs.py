"""Installs conda-forge packages into this virtual environment, for programs that are not Python packages."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(names: list[str]) -> None:
    solution = await rattler.solve(["conda-forge"], names, virtual_packages=rattler.VirtualPackage.detect())
    # The solver also offers a second Python, which these static programs do not need.
    wanted = [record for record in solution if record.name.normalized in names]
    # Whatever it is not told to ignore, the installer removes.
    earlier = {path.name.rsplit("-", 2)[0] for path in Path(sys.prefix, "conda-meta").glob("*.json")} - set(names)
    await rattler.install(
        wanted, sys.prefix, ignored_packages=earlier, reinstall_packages=set(names), show_progress=False
    )


asyncio.run(install(sys.argv[1:]))
