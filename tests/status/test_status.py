"""`status` and `history`, beside deploys that run in this process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent_provider.emulator import Fault
from agent_provider.errors import AgentError
from support.on_call import Team, give_to_another_stack
from support.samples import (
    NAME,
    WRITE,
    calling,
    create_by_hand,
    edit_live,
    every_account,
    once_after,
    script_of,
    spec,
    tool,
)


@every_account
def test_status_sees_no_difference_in_a_servers_spelling_and_names_the_real_ones(team, emulator, account):
    emulator.script = script_of(account)
    search = {
        "tools": [tool("cortex_search", "Docs", description="")],
        "tool_resources": {"Docs": {"name": "A.B.C", "max_results": "5"}},
    }
    for response in ("one \n", "two \n"):
        team.write("", spec=spec(response, **search), grants={"usage": "analyst"})
        team.up()
        assert team.status(code=0)["state"] == "in sync"
    team.write("", spec=spec("three", **search), comment="New")
    status = team.status()
    assert (status["state"], status["fields"]) == ("different", ["spec.instructions.response", "comment", "grants"])
    team.write("", spec=spec("two \n", **search), grants={"usage": "analyst"}, revision="2")
    assert team.status()["fields"] == ["revision"]


def stop_half_way(team):
    team.emulator.script.faults = [Fault(kind="error", statement=WRITE, skip=2, times=None)]
    with pytest.raises(AgentError):
        team.release("three")
    team.emulator.script.faults = []


STATES = {
    "a draft": (lambda team: edit_live(team.emulator, "theirs"), "edited"),
    "a Publish": (lambda team: team.emulator.publish(NAME), "edited"),
    "a pin": (lambda team: team.emulator.sql(f"ALTER AGENT {NAME} SET DEFAULT_VERSION = 'VERSION$1'"), "edited"),
    "a comment": (lambda team: team.emulator.sql(f"ALTER AGENT {NAME} SET COMMENT = 'theirs'"), "edited"),
    "a rollback": (Team.rollback, "rolled back"),
    "a stop": (stop_half_way, "stopped half way"),
    "a drop": (lambda team: team.emulator.sql(f"DROP AGENT {NAME}"), "missing"),
    "a replace": (lambda team: create_by_hand(team.emulator), "not taken over"),
    "another stack": (give_to_another_stack, "another stack's"),
}


@pytest.mark.parametrize(("happen", "state"), STATES.values(), ids=STATES)
def test_status_names_each_state_and_fails_its_check(team, happen, state):
    team.release("one", "two")
    happen(team)
    assert team.status()["state"] == state
    assert state in team.cli("status").stdout


def test_a_held_agent_strays_and_lost_callees_do_not_fail_the_check(team, emulator, workspace):
    workspace.agent("gone", spec=spec())
    team.release("", spec=calling("nobody"))
    workspace.remove("gone")
    workspace.stack(overrides={"helper": {"hold": True, "comment": "Later"}})
    create_by_hand(emulator, name="DB.S.STRAY")
    emulator.script.objects = ["DB.S.HELPER"]

    result = team.cli("status", "--check")
    assert "held" in result.stdout and "no file describes DB.S.STRAY\n" in result.stderr
    assert "calls DB.S.NOBODY, which does not exist" in result.stderr
    assert "pulumi state unprotect --stack dev urn:pulumi:dev::cortex-agents::" in result.stderr


def test_a_grant_by_hand_to_a_forbidden_role_fails_the_check_and_the_printed_revoke_mends_it(team, emulator, workspace):
    workspace.stack(policy={"forbiddenRoles": ["public"]})
    team.release("one")
    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE PUBLIC")
    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE FINANCE")
    (revoke,) = team.status()["revoke"]
    assert revoke in team.cli("status").stdout
    emulator.sql(revoke)
    assert team.status(code=0)["state"] == "in sync"


def test_history_says_what_is_known_of_every_version(team, emulator):
    team.release("one", "two")
    edit_live(emulator, "theirs")
    emulator.sql(f"ALTER AGENT {NAME} COMMIT COMMENT = 'a quick \x1b[2J fix'")
    team.rollback()

    versions = json.loads(team.cli("history", "helper", "--json", "-").stdout)["versions"]
    assert [(each["what"], each["by"], each["aliases"], each["served"]) for each in versions] == [
        ("rollback to VERSION$2", "EMULATOR", ["PRODUCTION"], True),
        ("made by hand", None, [], False),
        ("release", "EMULATOR", [], False),
        ("release", "EMULATOR", [], False),
    ]
    assert versions[3]["tests"] == "1 only ran" and versions[0]["time"].endswith(" UTC")
    shown = team.cli("history", "helper").stdout
    assert "VERSION$4 (served)" in shown and "a quick" in shown and "\x1b" not in shown
    assert "- two\n    + theirs" in team.cli("history", "helper", "--diff", "3").stdout
    assert "has no VERSION$9" in team.cli("history", "helper", "--diff", "9", code=1).stderr


def test_a_take_over_that_could_not_be_undone_fails_the_check_once_its_file_is_gone(team, emulator, workspace):
    create_by_hand(emulator, "theirs")
    workspace.agent("other", spec=spec())
    workspace.stack(adopt=[{"name": "helper", "overwrite": True}])
    once_after(
        emulator,
        "COMMIT",
        lambda: emulator.script.faults.append(Fault(kind="error", statement="ALTER AGENT .*HELPER", times=None)),
    )
    with pytest.raises(AgentError, match="Undoing the release failed too"):
        team.release("ours")
    emulator.script.faults = []
    workspace.remove("helper")
    workspace.stack()
    team.up()

    said = team.cli("status", "--check", code=1).stderr
    assert "Bring back its file and its `adopt` entry" in said and "The next `pulumi up` drops it" not in said
    workspace.stack(adopt=[{"name": "helper", "overwrite": True}])
    team.release("ours")
    assert team.status(code=0)["state"] == "in sync"


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_status_of_a_large_fleet_fits_in_4_gb_of_address_space(workspace, emulator):
    for number in range(150):
        workspace.agent(f"a{number}", spec=spec(), grants={"usage": "analyst"})
        create_by_hand(emulator, name=f"DB.S.A{number}")
    emulator.script.latency.statement, threads = 0.3, []
    # glibc allows that many heaps on a machine with 16 processors.
    command = ["sh", "-c", "ulimit -v 4000000 && MALLOC_ARENA_MAX=128 exec cortex-agents status --stack dev"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = subprocess.Popen(command, cwd=workspace.path, env=os.environ | workspace.environment, **pipes)
    emulator.after_statement = lambda _: threads.append(len(list(Path(f"/proc/{process.pid}/task").iterdir())))
    output = process.communicate(timeout=120)[0]
    assert output.endswith("150 agents: 150 not taken over\n"), output
    assert max(threads) < 320  # For each statement under way, the connector has a timer and we have a deadline.
