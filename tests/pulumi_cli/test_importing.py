import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from agent_provider.loading.stack_keys import MAX_CONFIG_BYTES
from support.samples import REAL_AGENTS, ROOT, create_by_hand, needs_real_agents, quoted, spec, tool, writes

AWKWARD = [
    "Sales Agent",
    "sales agent",
    "SALES_AGENT",
    "select",
    "../../up",
    "con",
    "a.b",
    'say "hi"',
    "日本語",
    "1st",
    "a::b",
]
AWKWARD += ["${var.x}", "x" * 255, "it's", "-", "back\\slash", "100%", "wow!"]


def test_sixty_agents_are_imported_and_adopted_untouched(workspace, emulator):
    specs = [path.read_text() for path in sorted(REAL_AGENTS.glob("spec_*.yaml"))]
    names = [f"DB.S.{quoted(name)}" for name in AWKWARD] + [
        f"DB.S.AGENT_{number}" for number in range(60 - len(AWKWARD))
    ]
    for number, name in enumerate(names):
        text = (
            specs[number]
            if number < len(specs)
            else json.dumps({"instructions": {"response": f"${{var.x}}\n{number}"}})
        )
        emulator.sql(f"CREATE AGENT {name} COMMENT = ' No. {number} ' FROM SPECIFICATION $${text}$$")
        if number % 2:
            emulator.sql(f"GRANT USAGE ON AGENT {name} TO ROLE ANALYST")
        if number % 3 == 0:
            emulator.publish(name)
            emulator.sql(f"ALTER AGENT {name} ADD LIVE VERSION FROM LAST")
            emulator.sql(f"ALTER SNOWFLAKE INTELLIGENCE SNOWFLAKE_INTELLIGENCE_OBJECT_DEFAULT ADD AGENT {name}")
    before = [emulator.agent(name) for name in names]

    workspace.cli("import", "--stack", "dev", "DB.S")
    assert len(list((workspace.path / "stacks/agents").glob("*.yaml"))) == 60
    workspace.up("--parallel", "64")
    assert len(writes(emulator.statements)) == 60
    after = [emulator.agent(name) for name in names]
    for agent in after:
        assert agent.versions[0].comment.startswith("[pulumi-cortex-agents:")
        agent.versions[0].comment = None
    assert after == before
    workspace.refresh("--expect-no-changes")
    workspace.pulumi("preview", "--expect-no-changes")


ENVIRONMENTS = {
    "dev": ("SHOP_DEV", "SMALL_WH", "claude-haiku-4-5"),
    "staging": ("SHOP_TEST", "TEST_WH", "claude-sonnet-5"),
    "prod": ("SHOP", "BIG_WH", "claude-opus-5"),
}


def eight_specs(database, warehouse, model):
    running = {"execution_environment": {"type": "warehouse", "warehouse": warehouse}}
    analyst = "cortex_analyst_text_to_sql"
    tools = {
        "SALES": (analyst, {"semantic_view": f"{database}.SALES.REVENUE", **running}),
        "STOCK": (analyst, {"semantic_model_file": f"@{database}.STOCK.MODELS/stock.yaml", **running}),
        "MANUALS": ("cortex_search", {"search_service": f'"{database}"."HELP"."MANUALS"', "max_results": 5}),
        "RULES": ("cortex_search", {"name": f"{database}.BOTS.RULES"}),
        "ORDERS": ("generic", {"type": "function", "identifier": f"{database}.SALES.ORDER_STATUS", **running}),
        "REFUNDS": ("generic", {"type": "procedure", "identifier": f"{database}.SALES.REFUND", **running}),
        "DESK": ("agent_toolset", {"agent_name": f"{database}.BOTS.SALES"}),
        "NEWS": ("web_search", {"max_results": 3}),
    }
    shared = spec("Be brief.\nThe shop is small.\n", models={"orchestration": model})
    return {
        name: shared | {"tools": [tool(kind, "Tool")], "tool_resources": {"Tool": resource}}
        for name, (kind, resource) in tools.items()
    }


def test_eight_agents_made_by_sql_reach_three_stacks_with_no_edit_to_their_files(workspace, emulator):
    for name, body in eight_specs(*ENVIRONMENTS["dev"]).items():
        emulator.sql(f"CREATE AGENT SHOP_DEV.BOTS.{name} FROM SPECIFICATION $${json.dumps(body)}$$")
        emulator.sql(f"GRANT USAGE ON AGENT SHOP_DEV.BOTS.{name} TO ROLE ANALYST")
    shutil.rmtree(workspace.path / "stacks")
    workspace.cli("init", "--empty")
    for stack, (database, warehouse, model) in ENVIRONMENTS.items():
        path = f"stacks/Pulumi.{stack}.yaml"
        text = workspace.read(path).replace("schema: AGENTS", "schema: BOTS").replace("model: auto", f"model: {model}")
        text = re.sub(r"AGENTS\w*_WH", warehouse, re.sub(r"ANALYTICS\w*", database, text))
        workspace.write(path, re.sub(r"AGENT_DEPLOYER_\w+", "SYSADMIN", text))

    said = workspace.cli("import", "--stack", "dev", "SHOP_DEV.BOTS").stderr
    assert said.splitlines()[1:] == [
        "Saw 1 semantic view with no file in this project. --views writes them too.",
        "Wrote 8 agent files. Next: `pulumi up --stack dev`",
    ]
    assert "0 errors, 0 warnings" in workspace.cli("check").stderr
    for workspace.stack_name, environment in ENVIRONMENTS.items():
        workspace.up()
        for name, body in eight_specs(*environment).items():
            assert emulator.served(f"{environment[0]}.BOTS.{name}") == body
            assert len(emulator.agent(f"SHOP_DEV.BOTS.{name}").versions) == 1


def test_the_most_configuration_that_check_allows_reaches_the_program(workspace):
    def override(characters):
        workspace.stack(vars={"unused": '<"é' * characters})

    workspace.agent(spec=spec())
    override(MAX_CONFIG_BYTES // 13 + 1)
    assert "the limit is 120,000" in workspace.cli("check", code=1).stdout
    override(MAX_CONFIG_BYTES // 13 - 20)
    workspace.cli("check")
    workspace.pulumi("preview")


@needs_real_agents
def test_the_example_of_snowflakes_docs_imports_and_deploys(workspace, emulator):
    script = REAL_AGENTS / "snowflake_docs_example.sql"
    emulator.sql(script.read_text().replace("my_agent1", "DB.S.BY_HAND"))
    workspace.cli("import", "--stack", "dev", str(script))
    workspace.up()
    assert emulator.served("DB.S.MY_AGENT1") == emulator.served("DB.S.BY_HAND")
    assert json.loads(emulator.agent("DB.S.MY_AGENT1").profile) == json.loads(emulator.agent("DB.S.BY_HAND").profile)


def test_init_overwrites_nothing_and_adds_no_example_agent_to_a_fleet(workspace, emulator):
    create_by_hand(emulator)
    workspace.cli("import", "--stack", "dev", "DB.S")
    stack = workspace.read("stacks/Pulumi.dev.yaml")
    assert "kept   stacks/Pulumi.dev.yaml" in workspace.cli("init").stdout
    assert workspace.read("stacks/Pulumi.dev.yaml") == stack
    assert [path.name for path in (workspace.path / "stacks/agents").iterdir()] == ["helper.yaml"]
    workspace.cli("check")
    assert not (workspace.path / "stacks/evals").exists()


def test_an_installed_wheel_gives_a_project_that_deploys(tmp_path):
    def run(*command, cwd=tmp_path / "project"):
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    venv = tmp_path / "project/.venv"
    pulumi = Path(shutil.which("pulumi", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"))
    environment = os.environ | {
        "PATH": f"{venv}/bin:{pulumi.parent}:{os.environ['PATH']}",
        "PULUMI_HOME": str(tmp_path),
    }
    environment |= {"PULUMI_CONFIG_PASSPHRASE": "test"}
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", str(tmp_path), cwd=ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", str(venv), cwd=tmp_path)
    # The dependencies are borrowed from this environment, so that nothing is downloaded. They come after the wheel.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(
        "python",
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--ignore-installed",
        str(next(tmp_path.glob("*.whl"))),
    )
    assert str(venv) in run("python", "-c", "import agent_provider; print(agent_provider.__file__)")

    commands = run("cortex-agents", "init").partition("emulator:\n")[2]
    wheel = next(tmp_path.glob("*.whl")).as_uri()
    assert (tmp_path / "project/requirements.txt").read_text().endswith(f"pulumi-cortex-agents @ {wheel}\n")
    commands = commands.replace("--local", "file://.")  # --local is the real home folder, whatever HOME says.
    assert "[emulator] Net revenue was USD 4.2M" in run("bash", "-e", "-c", f"{commands.rstrip()} --yes --skip-preview")
