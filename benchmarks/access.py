"""Times `cortex-agents access --role` on the emulator. Usage: python benchmarks/access.py [AGENTS...]"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fleet
from agent_provider.emulator import Emulator, Latency, Script

SPEC_BYTES = 4000
REPEATS = 3


def _script(count: int) -> Script:
    """Each agent has a search service and a semantic view of its own, over a table of its own and two shared ones."""
    tables = [[f"DEV.RAW.{name}" for name in (f"FACTS_{number}", "DAYS", "CUSTOMERS")] for number in range(count)]
    views = {f"DEV.DATA.VIEW_{number}": {"tables": each} for number, each in enumerate(tables)}
    objects = [*fleet.objects(count), *{table for each in tables for table in each}]
    return Script.model_validate({"objects": objects, "semantic_views": views})


def _deploy(emulator: Emulator, number: int) -> None:
    """The costliest case: a second version that somebody made by hand, so both it and LIVE must be downloaded."""
    name, spec = f"DEV.AGENTS.AGENT_{number}", json.dumps(fleet.spec(number, SPEC_BYTES, 1, "DEV"))
    emulator.sql(f"CREATE AGENT {name} FROM SPECIFICATION $${spec}$$")
    emulator.sql(f"ALTER AGENT {name} COMMIT")
    emulator.sql(f"ALTER AGENT {name} ADD LIVE VERSION FROM LAST")
    emulator.sql(f"GRANT USAGE ON AGENT {name} TO ROLE ANALYST")


def measure(count: int) -> str:
    with tempfile.TemporaryDirectory() as folder, Emulator(_script(count)) as emulator:
        fleet.new_project(Path(folder))
        fleet.write_agents(Path(folder), count, SPEC_BYTES, 1, cases=False)
        for number in range(count):
            _deploy(emulator, number)
        emulator.script.latency = Latency(statement=0.25)
        variables = {f"SNOWFLAKE_{key.upper()}": str(value) for key, value in emulator.connection.items()}
        environment = {"PATH": os.environ["PATH"], "SNOWFLAKE_HOME": folder, "SNOWFLAKE_PASSWORD": "any", **variables}
        command = [str(Path(sys.executable).with_name("cortex-agents")), "access", "--stack=dev", "--role=ANALYST"]
        seconds = []
        for _ in range(REPEATS):
            emulator.statements.clear()
            started = time.perf_counter()
            ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
            seconds.append(time.perf_counter() - started)
            if not ended.stderr.endswith(f"ANALYST: {count} incomplete.\n"):
                sys.exit(ended.stderr)
        return f"{count} agents: {statistics.median(seconds):.1f} s, {len(emulator.statements):,} statements"


if __name__ == "__main__":
    for size in sys.argv[1:] or (1, 60, 600):
        print(measure(int(size)), flush=True)
