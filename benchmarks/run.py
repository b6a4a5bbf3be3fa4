"""Times the product on the emulator, and prints the tables of docs/benchmarks.md."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import fleet
from bench import UP, WIDE, Bench

PEER = "snowflake-cli==3.30.0"
FLEET, SPEC_BYTES, LARGE_SPEC_BYTES = 60, 3_000, 95_000


def install_peer() -> Path:
    venv = fleet.ROOT / ".cortex-agents/peer"
    if not (venv / "bin/snow").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", PEER], check=True, stdout=sys.stderr)
    return venv / "bin/snow"


def time_peer(snow: Path, *, smoke: bool) -> float:
    """One CREATE OR REPLACE for each agent, and one run for each if we smoke-test."""
    request = json.dumps({"messages": [{"role": "user", "content": [{"type": "text", "text": fleet.QUESTION}]}]})
    statements = []
    for number in range(FLEET):
        name, spec = f"DEV.AGENTS.AGENT_{number}", json.dumps(fleet.spec(number, SPEC_BYTES, 1, "DEV"))
        statements.append(f"CREATE OR REPLACE AGENT {name} COMMENT = 'Agent {number}' FROM SPECIFICATION $${spec}$$;")
        statements += [f"SELECT SNOWFLAKE.CORTEX.DATA_AGENT_RUN('{name}', '{request}');"] if smoke else []
    with Bench(FLEET) as bench:
        connection = "".join(f"{key} = {value!r}\n" for key, value in bench.emulator.connection.items())
        config = bench.path / "config.toml"
        config.write_text(f"[cli]\nignore_new_version_warning = true\n[connections.default]\n{connection}")
        config.chmod(0o600)
        (bench.path / "agents.sql").write_text("\n".join(statements))
        seconds = bench.time(str(snow), "--config-file", str(config), "sql", "-f", "agents.sql")
        assert len(bench.emulator.store.names()) == FLEET
        return seconds


def one_round(snow: Path) -> dict[str, float]:
    times = {"peer create": time_peer(snow, smoke=False), "peer release": time_peer(snow, smoke=True)}
    for key, flags in (("create", WIDE), ("default create", ())):
        with Bench(FLEET) as bench:
            fleet.write_agents(bench.path, FLEET, SPEC_BYTES, 1, cases=False)
            times[key] = bench.time(*UP, *flags)
    for count in (1, FLEET):
        with Bench(count) as bench:
            fleet.write_agents(bench.path, count, SPEC_BYTES, 1, cases=True)
            bench.time(*UP, *WIDE)
            times[f"preview {count}"] = bench.time("pulumi", "preview")
            times[f"unchanged {count}"] = bench.time(*UP)
            if count == FLEET:
                times |= time_releases(bench)
    return times


def time_releases(bench: Bench) -> dict[str, float]:
    times = {}
    for release, key in enumerate(("release", "release, no checkpoints"), 2):
        bench.emulator.logins.clear()
        bench.emulator.statements.clear()
        fleet.write_agents(bench.path, FLEET, SPEC_BYTES, release, cases=True)
        times[key] = bench.time(*UP, *WIDE)
        assert sum("DATA_AGENT_RUN" in each for each in bench.emulator.statements) == 2 * FLEET
        bench.environment["PULUMI_SKIP_CHECKPOINTS"] = "true"
    return times | {"logins": len(bench.emulator.logins)}


def compare(rounds: int) -> None:
    snow = install_peer()
    measured = [one_round(snow) for _ in range(rounds)]
    times = {key: median(each[key] for each in measured) for key in measured[0]}
    print(f"| {FLEET} agents, medians of {rounds} | Ours | Beside | Result | Target |\n|---|--:|--:|---|---|")
    for title, ours, peer, target in (
        ("Create, `--parallel 64`", "create", "peer create", "5x"),
        ("Create, default parallelism", "default create", "peer create", "2x"),
        ("Change all and smoke-test each, gate on, `--parallel 64`", "release", "peer release", "15x"),
        ("The same with `PULUMI_SKIP_CHECKPOINTS=true`", "release, no checkpoints", "peer release", "none"),
    ):
        ratio = times[peer] / times[ours]
        print(f"| {title} | {times[ours]:.1f} s | `snow`: {times[peer]:.1f} s | {ratio:.1f}x as fast | {target} |")
    for title, key in (("Preview", "preview"), ("Unchanged `up`", "unchanged")):
        many, one = times[f"{key} {FLEET}"], times[f"{key} 1"]
        print(f"| {title} | {many:.1f} s | one agent: {one:.1f} s | {many / one:.2f}x as long | within 1.3x |")
    print(f"| Logins in a release, with one role | {times['logins']:.0f} | | | 1 |", flush=True)


def time_features(count: int, size: int) -> dict[str, str]:
    times = {}
    with Bench(count, PULUMI_SKIP_CHECKPOINTS="true") as bench:

        def measure(title: str, *command: str) -> None:
            times[title] = f"{bench.time(*command, watch_memory=command[0] == 'pulumi'):.1f} s"

        fleet.write_agents(bench.path, count, size, 1, cases=True)
        measure("First `up`, gate and smoke tests on", *UP, *WIDE)
        measure("`preview`", "pulumi", "preview")
        measure("`refresh`", "pulumi", "refresh", "--yes", "--skip-preview", *WIDE)
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
        for arguments in (("init",), ("add", "Pulumi.yaml", "stacks"), (*identity, "commit", "--message", "Base")):
            bench.time("git", *arguments)
        fleet.write_agents(bench.path, count, size, 2, cases=True)
        measure("`check`, four stacks", "cortex-agents", "check")
        measure("`review`, four stacks, all changed", "cortex-agents", "review", "--base", "HEAD")
        measure("`sql`", "cortex-agents", "sql", "--stack", "dev")
        measure("`smoke`", "cortex-agents", "smoke", "--stack", "dev")
        measure("`smoke --candidate`", "cortex-agents", "smoke", "--stack", "dev", "--candidate")
        measure("Change all, gate and smoke tests on", *UP, *WIDE)
        shutil.rmtree(bench.path / "stacks/agents")
        measure("`import`", "cortex-agents", "import", "--stack", "dev", "DEV.AGENTS")
        measure("`destroy`", "pulumi", "destroy", "--yes", "--skip-preview", *WIDE)

        specs = {f"agent_{number}": fleet.spec(number, size, 1, "DEV") for number in range(count)}
        (bench.path / "specs.json").write_text(json.dumps(specs))
        (bench.path / "__main__.py").write_text(fleet.PYTHON_PROGRAM)
        measure("Python API: create", *UP, *WIDE)
        bench.time("pulumi", "destroy", "--yes", "--skip-preview", *WIDE)
        peaks = {f"Peak memory of the {kind}": f"{peak:.0f} MB" for kind, peak in sorted(bench.peak_megabytes.items())}
        del bench.environment["PULUMI_SKIP_CHECKPOINTS"]
        measure("The same with checkpoints on", *UP, *WIDE)
    return times | peaks


def features() -> None:
    sizes = {"1 agent": (1, SPEC_BYTES), "60": (60, SPEC_BYTES), "600": (600, SPEC_BYTES)}
    sizes["60 of 95 KB"] = (60, LARGE_SPEC_BYTES)
    rows = defaultdict(list)
    for count, size in sizes.values():
        for title, value in time_features(count, size).items():
            rows[title].append(value)
    print(f"| One run each | {' | '.join(sizes)} |\n|---|{'--:|' * len(sizes)}")
    for title, values in rows.items():
        print(f"| {title} | {' | '.join(values)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["peer", "features"], help="print one of the two tables")
    parser.add_argument("--rounds", type=int, default=3, help="how often to repeat the comparison with the peer")
    options = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}\n")
    if options.only != "features":
        compare(options.rounds)
        print()
    if options.only != "peer":
        features()
