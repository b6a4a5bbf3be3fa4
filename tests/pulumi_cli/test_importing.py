import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from support.samples import REAL_AGENTS, ROOT, create_by_hand, needs_real_agents, quoted, writes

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
    workspace.cli("check", "--stack", "local")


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
    commands = commands.replace("--local", "file://.")  # --local is the real home folder, whatever HOME says.
    assert "[emulator] Net revenue was USD 4.2M" in run("bash", "-e", "-c", f"{commands.rstrip()} --yes --skip-preview")
