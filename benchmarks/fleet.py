"""Generated projects for the benchmark. Text is drawn at random, so it compresses no better than prose does."""

import random
import re
import shutil
import sys
from pathlib import Path

from agent_provider.definition.text import to_yaml

ROOT = Path(__file__).parents[1]
STACKS = ("local", "dev", "staging", "prod")
QUESTION = "What was revenue last quarter?"


def _sentences(rng: random.Random, size: int) -> str:
    letters = "eeeeettttaaaooiinnsshhrrddllcumwfgypbvk"
    vocabulary = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(400)]
    return "".join(" ".join(rng.choices(vocabulary, k=12)).capitalize() + ".\n" for _ in range(size // 80))


def spec(number: int, size: int, release: int, database: str = "${var.database}") -> dict:
    """About `size` bytes of JSON, with a semantic view and a search service of its own."""
    rng = random.Random(number)
    prose = size - 750
    environment = {"type": "warehouse", "warehouse": "AGENTS_WH"}
    return {
        "models": {"orchestration": "auto"},
        "orchestration": {"budget": {"seconds": 60, "tokens": 16000}},
        "instructions": {
            "orchestration": _sentences(rng, prose * 2 // 3),
            "response": f"Release {release}.\n{_sentences(rng, prose // 3)}",
            "sample_questions": [{"question": QUESTION}],
        },
        "tools": [
            {"tool_spec": {"type": "cortex_analyst_text_to_sql", "name": "Revenue", "description": "Revenue by day"}},
            {"tool_spec": {"type": "cortex_search", "name": "Documents", "description": "Contracts and policies"}},
        ],
        "tool_resources": {
            "Revenue": {"semantic_view": f"{database}.DATA.VIEW_{number}", "execution_environment": environment},
            "Documents": {"search_service": f"{database}.DATA.SEARCH_{number}", "max_results": 5},
        },
    }


def account(count: int) -> dict:
    """For the emulator's script. Each semantic view is over a table of its own and a shared one."""
    views = {
        f"DEV.DATA.VIEW_{number}": {"tables": [f"DEV.RAW.FACTS_{number}", "DEV.RAW.DAYS"]} for number in range(count)
    }
    tables = {table for view in views.values() for table in view["tables"]}
    return {
        "objects": [*views, *tables, *(f"DEV.DATA.SEARCH_{number}" for number in range(count))],
        "semantic_views": views,
    }


def write_agents(project: Path, count: int, size: int, release: int, *, cases: int, evals: int = 0) -> None:
    if evals:
        (project / "stacks/evals").mkdir(exist_ok=True)
        rows = "".join(f"What was revenue on day {day}?,Revenue,release\n" for day in range(evals))
        (project / "stacks/evals/set.csv").write_text(f"ask,tools,contains\n{rows}")
    for number in range(count):
        file = {"comment": f"Agent {number}", "spec": spec(number, size, release)}
        if cases:
            file["smoke"] = [{"ask": QUESTION, "expect": {"tools": ["Revenue"]}} for _ in range(cases)]
        if evals:
            file["evals"] = {"file": "set.csv"}
        (project / f"stacks/agents/agent_{number}.yaml").write_text(to_yaml(file))


def write_views(project: Path, count: int, size: int, release: int) -> None:
    """Views of about `size` bytes, SQL and YAML in turn. They have other names than those that the account holds."""
    (project / "stacks/views").mkdir(exist_ok=True)
    for number in range(count):
        comments = _sentences(random.Random(number), size * 2 // 3).splitlines()
        metrics = [(f"m{at}", f"SUM(c{at}) * {release if at == 0 else 1}", text) for at, text in enumerate(comments)]
        if number % 2:
            table = {"name": "t", "base_table": {"database": "${var.database}", "schema": "RAW", "table": "DAYS"}}
            table["metrics"] = [dict(zip(("name", "expr", "description"), each, strict=True)) for each in metrics]
            text, form = to_yaml({"name": f"OWN_{number}", "schema": "DATA", "tables": [table]}), "yaml"
        else:
            lines = ",\n".join("    t.{} AS {} COMMENT = '{}'".format(*each) for each in metrics)
            head = f"CREATE SEMANTIC VIEW DATA.OWN_{number} TABLES (t AS ${{var.database}}.RAW.DAYS)"
            text, form = f"{head}\n  METRICS (\n{lines}\n  );\n", "sql"
        (project / f"stacks/views/own_{number}.{form}").write_text(text)


def point_at_own_views(project: Path, count: int) -> None:
    """The agents read those views in turn."""
    for path in (project / "stacks/agents").iterdir():
        path.write_text(re.sub(r"VIEW_(\d+)", lambda match: f"OWN_{int(match[1]) % count}", path.read_text()))


def write_judged_evals(project: Path, count: int) -> None:
    rows = "".join(f"Who led on day {day}?,SELECT region FROM daily WHERE day = {day}\n" for day in range(count))
    (project / "stacks/evals/set.csv").write_text(f"ask,result\n{rows}")


def new_project(project: Path) -> None:
    (project / "stacks/agents").mkdir(parents=True)
    (project / ".venv").symlink_to(sys.prefix)
    for name in ("Pulumi.yaml", "__main__.py"):
        shutil.copy(ROOT / name, project)
    for stack in STACKS:
        config = {
            "cortex-agents:database": stack.upper(),
            "cortex-agents:schema": "AGENTS",
            "cortex-agents:protect": False,
        }
        (project / f"stacks/Pulumi.{stack}.yaml").write_text(to_yaml({"config": config}))


PYTHON_PROGRAM = """\
import json
from pathlib import Path

from agent_provider import Agent

for name, spec in json.loads(Path("specs.json").read_text()).items():
    Agent(name, spec=spec)
"""
