"""What a failed or cancelled release leaves in state, through the real CLI."""

import signal
import subprocess
import threading

import pytest

from agent_provider.emulator import Fault, Reply
from support.samples import CASE, NAME, WRITE, calling, response_of, responses, runs, spec, what_users_have, writes

POLITE = CASE | {"expect": {"not_contains": "rude"}}
URN = "urn:pulumi:dev::cortex-agents::pulumi-python:dynamic/cortex-agents:{}::{}"


def test_a_mistyped_role_leaves_nothing_behind_and_errors_are_plain(workspace, emulator):
    emulator.script.missing = ["TYPO"]
    workspace.agent(spec=spec("one"), grants={"usage": ["analyst"]}, smoke=[CASE])
    output = workspace.up()
    assert all(status in output for status in ("gate", "live, probing"))
    before = what_users_have(emulator)

    workspace.agent(spec=spec("two"), grants={"usage": ["typo"]}, smoke=[CASE])
    workspace.agent("new", spec=spec(), grants={"usage": ["public", "typo"]})
    output = workspace.up("--continue-on-error", fails=True)
    assert f"* {NAME}: GRANT USAGE" in output and "AgentError" not in output
    assert "Agent (DB.S.NEW):\n    warning: the agent is untested" in output
    assert (what_users_have(emulator), emulator.agent("DB.S.NEW")) == (before, None)

    workspace.agent(spec=spec("one"), grants={"usage": ["analyst"]}, smoke=[CASE])
    workspace.remove("new")
    assert "1 updated" in workspace.up()
    assert (what_users_have(emulator)["access"], runs(emulator.statements)) == (before["access"], [])


def test_when_the_undo_fails_too_a_plain_up_converges(workspace, emulator):
    def fail_half_way(response):
        workspace.agent(spec=spec(response), smoke=[CASE])
        emulator.script.faults = [Fault(kind="error", statement=WRITE, skip=2, times=None)]
        assert "Undoing the release failed too" in workspace.up(fails=True)
        assert response_of(emulator) == response
        emulator.script.faults = []

    workspace.agent(spec=spec("one"), smoke=[CASE])
    workspace.up()
    fail_half_way("two")
    workspace.up()
    assert (responses(emulator), len(runs(emulator.statements))) == (["two"] * 3, 2)

    for refresh in (False, True):
        fail_half_way("three")
        if refresh:
            workspace.refresh()
        workspace.agent(spec=spec("two"), smoke=[CASE])
        workspace.up()
        assert responses(emulator) == ["two"] * 3
    assert "My instructions" not in workspace.state_text()


def test_the_reason_that_state_keeps_holds_no_answer_and_a_kept_agent_goes_with_its_file(workspace, emulator):
    workspace.stack(protect=False, revealAnswers=True, gate=False)
    workspace.agent(spec=spec(), smoke=[POLITE])
    emulator.script.replies = [Reply(text="A rude word about Payroll")]
    emulator.script.faults = [Fault(kind="error", statement="^DROP AGENT")]
    assert "Payroll" in workspace.up(fails=True)
    assert "Payroll" not in workspace.pulumi("stack", "export")

    workspace.remove("helper")
    workspace.agent("other", spec=spec())
    workspace.up()
    assert emulator.agent(NAME) is None


def test_no_drop_follows_a_failure(workspace, emulator):
    workspace.stack(protect=False)
    workspace.agent(spec=spec("kind"), smoke=[POLITE])
    workspace.up()
    workspace.agent(name="renamed", spec=spec("rude"), smoke=[POLITE])
    assert "the agent was kept" in workspace.up("--continue-on-error", fails=True)
    assert (response_of(emulator), emulator.agent("DB.S.RENAMED")) == ("kind", None)


def test_ctrl_c_during_the_gate_writes_nothing(workspace, emulator):
    workspace.agent(spec=spec(), smoke=[CASE])
    asking, cancelled = threading.Event(), threading.Event()
    emulator.after_statement = lambda sql: runs([sql]) and (asking.set(), cancelled.wait(60))
    engine = workspace.start("up", "--yes", "--skip-preview", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert asking.wait(120)
    engine.send_signal(signal.SIGINT)
    threading.Timer(2, cancelled.set).start()  # With no terminal, nothing shows when the CLI has told the provider.
    assert "the run was cancelled" in engine.communicate(timeout=120)[0]
    assert (engine.returncode != 0, writes(emulator.statements)) == (True, [])


LATE_SCHEMA = """
import os
import pulumi
from pulumi import dynamic
from agent_provider import Agent

class Echo(dynamic.ResourceProvider):
    def create(self, props):
        return dynamic.CreateResult("id", {"schema": props["value"]})

    def update(self, id, olds, news):
        return dynamic.UpdateResult({"schema": news["value"]})

class Schema(dynamic.Resource):
    pass

value, nonce, protect = os.environ["SCHEMA"].split()
schema = Schema(Echo(), "schema", {"value": value, "nonce": nonce, "schema": None})
Agent("helper", schema=schema.schema, spec={}, opts=pulumi.ResourceOptions(protect=protect == "protect"))
"""


@pytest.mark.parametrize("protect", ["protect", "unprotected"])
def test_a_name_that_the_preview_does_not_know_drops_nothing_unannounced(workspace, emulator, protect):
    def up(schema, **options):
        workspace.environment["SCHEMA"] = f"{schema} {protect}"
        return workspace.pulumi("up", "--yes", **options)

    workspace.write("__main__.py", LATE_SCHEMA)
    workspace.environment["SCHEMA"] = f"S 1 {protect}"
    workspace.up()
    created = emulator.agent(NAME).created_on
    up("S 2")
    assert emulator.agent(NAME).created_on == created

    output = up("OTHER 3", fails=protect == "protect")
    assert ("1 to replace" in output, emulator.agent(NAME) is None) == (protect != "protect",) * 2


def test_a_target_works_or_says_what_else_to_target(workspace, emulator):
    workspace.agent(spec=spec(), smoke=[CASE])
    workspace.agent("caller", spec=calling("helper"), smoke=[CASE])
    helper, identity = URN.format("Agent", NAME), URN.format("StackIdentity", "identity")
    assert "StackIdentity" in workspace.up("--target", helper, fails=True)
    workspace.up("--target", helper, "--target", identity)
    assert (response_of(emulator), emulator.agent("DB.S.CALLER")) == ("one", None)
