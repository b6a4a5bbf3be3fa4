"""Installs conda-forge packages into this virtual environment, for programs that are not Python packages."""

import asyncio
import sys

import rattler


async def install(names: list[str]) -> None:
    solution = await rattler.solve(["conda-forge"], names, virtual_packages=rattler.VirtualPackage.detect())
    # The solver also offers a second Python, which these static programs do not need.
    wanted = [record for record in solution if record.name.normalized in names]
    await rattler.install(wanted, sys.prefix, installed_packages=[], show_progress=False)


asyncio.run(install(sys.argv[1:]))
