"""Each thing that we rely on inside Pulumi, pinned."""

import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from support.keys import fingerprint, pem
from support.samples import CASE, NAME, response_of, spec, writes


def test_a_rotated_key_reaches_refresh_and_destroy_and_no_secret_is_stored(workspace, emulator):
    def use_key(name):
        emulator.script.credentials = [fingerprint(name)]
        setting = ("config", "set", "--secret", "--path", "pulumi-python:snowflake.private_key")
        return workspace.pulumi(*setting, stdin=pem(name))

    workspace.stack(protect=False)
    for number in range(6):
        workspace.agent(f"a{number}", spec=spec(), smoke=[CASE])
    workspace.pulumi("config", "set", "--secret", "--path", "pulumi-python:snowflake.token", "an-unused-token")
    output = use_key("first") + workspace.up()

    emulator.script.credentials = [fingerprint("second")]
    output += workspace.refresh(fails=True)
    assert "JWT token is invalid" in output
    assert len(emulator.logins) == 1

    output += use_key("second") + workspace.refresh("--expect-no-changes")
    output += workspace.cli("smoke", "--stack", "dev").output + workspace.destroy()
    assert emulator.store.names() == []
    everything = output + workspace.state_text() + workspace.read("stacks/Pulumi.dev.yaml")
    secrets = [
        *pem("first").splitlines()[1:-1],
        *pem("second").splitlines()[1:-1],
        "correct-horse",
        "an-unused-token",
        "eyJ0eXAi",
        "eyJhbGci",
    ]
    assert not [secret for secret in secrets if secret in everything]


def test_the_provider_stops_writing_when_pulumi_is_killed(workspace, emulator):
    workspace.agent(spec=spec("one"))
    workspace.up()
    workspace.agent(spec=spec("two"))
    started, orphans = threading.Event(), []

    def kill_the_engine(sql):
        if "MODIFY LIVE VERSION" in sql and started.wait():
            orphans.extend(psutil.Process(engine.pid).children(recursive=True))
            engine.kill()
            engine.wait()

    emulator.after_statement = kill_the_engine
    engine = workspace.start("up", "--yes", "--skip-preview", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    started.set()
    assert engine.wait(timeout=120) == -9
    (provider,) = [each for each in orphans if "pulumi.dynamic" in each.cmdline()]
    assert eventually(lambda: not provider.is_running() or provider.status() == psutil.STATUS_ZOMBIE)
    for orphan in psutil.wait_procs(orphans, timeout=0)[1]:
        orphan.kill()
    assert "MODIFY LIVE VERSION" in writes(emulator.statements)[-1]

    emulator.after_statement = lambda sql: None
    workspace.pulumi("cancel", "--yes")
    workspace.up()
    assert (response_of(emulator), len(emulator.agent(NAME).versions)) == ("two", 2)


LINGERING = """
import pathlib, time
from agent_provider import Agent
Agent("helper", spec={}).version.apply(lambda _: (pathlib.Path("released").touch(), time.sleep(120)))
"""


def eventually(condition):
    return any(condition() or threading.Event().wait(0.1) for _ in range(600))


def test_the_provider_logs_out_when_it_is_ended_with_sigint_as_a_current_engine_does(workspace, emulator):
    workspace.write("__main__.py", LINGERING)
    engine = workspace.start("up", "--yes", "--skip-preview", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert eventually((workspace.path / "released").exists) and emulator.sessions
    children = psutil.Process(engine.pid).children(recursive=True)
    (provider,) = [each for each in children if "pulumi.dynamic" in each.cmdline()]
    provider.send_signal(signal.SIGINT)
    logged_out = eventually(lambda: not emulator.sessions)
    for process in (engine, *children):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    engine.wait()
    assert logged_out


def test_more_than_four_agents_are_written_at_once_and_share_their_look_ups(workspace, emulator):
    together = threading.Barrier(12)
    emulator.script.objects = ["A.B.C0", "A.B.C1"]
    emulator.after_statement = lambda sql: sql.startswith(("CREATE", "DROP")) and together.wait(timeout=60)
    for number in range(12):
        workspace.agent(f"a{number}", spec=spec(mcp_servers=[{"server_spec": {"name": f"A.B.C{number % 2}"}}]))
    workspace.stack(protect=False)
    workspace.up("--parallel", "64")
    assert (len(emulator.logins), sum("MCP SERVERS" in each for each in emulator.statements)) == (1, 1)
    workspace.pulumi("destroy", "--yes", "--skip-preview", "--parallel", "64")
    assert not together.broken


def test_pulumi_does_not_take_the_package_for_a_plugin(workspace):
    workspace.agent(spec=spec())
    del workspace.environment["PYTHONPATH"]  # For the real pip.
    workspace.environment["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = "true"
    log = workspace.pulumi("preview", "--logtostderr", "--verbose", "9")
    assert "GetRequired" in log
    assert "pulumi-resource-cortex-agents" not in log and "#versions=1" not in log


def test_the_program_follows_the_configuration_that_the_engine_was_given(workspace):
    workspace.agent(spec=spec())
    workspace.stack("other", schema="ELSEWHERE")
    assert "DB.ELSEWHERE.HELPER" in workspace.pulumi("preview", "--config-file", "stacks/Pulumi.other.yaml")


def test_the_provider_starts_without_the_loader():
    code = "import sys, agent_provider.resources.providers; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
