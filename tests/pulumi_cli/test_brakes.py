"""Nothing is dropped or changed by accident, through the real CLI."""

import re
import shlex

from support.samples import NAME, response_of, spec, writes
from support.workspace import Workspace

URN = f"urn:pulumi:dev::cortex-agents::pulumi-python:dynamic/cortex-agents:Agent::{NAME}"
PROGRAM = """\
import os
from agent_provider import Agent
Agent(os.environ["RESOURCE"], name="helper", spec={"instructions": {"response": "one"}})
"""


def test_renaming_moving_and_emptying_drop_nothing_by_default(workspace, emulator):
    workspace.agent(spec=spec())
    workspace.up()
    agent = emulator.agent(NAME)

    workspace.remove("helper")
    assert "there is no .yaml" in workspace.up(fails=True)
    workspace.agent("renamed", spec=spec())
    assert "pulumi state unprotect" in workspace.up(fails=True)
    workspace.remove("renamed")
    workspace.agent(spec=spec())
    workspace.stack(schema="ELSEWHERE")
    assert "protect" in workspace.pulumi("up", "--yes", fails=True)
    assert emulator.agent(NAME) == agent and emulator.agent("DB.ELSEWHERE.HELPER") is None


def test_replace_rename_and_a_rename_undone_half_way_keep_the_agent(workspace, emulator):
    workspace.stack(protect=False)
    workspace.write("__main__.py", PROGRAM)
    workspace.environment["RESOURCE"] = NAME
    workspace.up()
    created = emulator.agent(NAME).created_on

    assert "left in place" in workspace.up("--replace", URN)
    workspace.environment["RESOURCE"] = "second"
    assert "left in place" in workspace.up()
    workspace.environment["RESOURCE"] = "third"
    workspace.up("--target", URN.replace(NAME, "third"))  # Created, with the second not yet deleted.
    workspace.environment["RESOURCE"] = "second"
    assert "left in place" in workspace.up()
    assert (emulator.agent(NAME).created_on, len(emulator.agent(NAME).versions)) == (created, 1)

    workspace.destroy()
    assert emulator.agent(NAME) is None


def test_a_clone_with_the_same_stack_name_can_neither_change_nor_drop(workspace, emulator, tmp_path):
    workspace.agent(spec=spec("one"))
    workspace.up()
    clone = Workspace(tmp_path / "clone", emulator)
    clone.stack(protect=False, adopt=[{"name": "helper", "overwrite": True}])
    clone.agent(spec=spec("two"))

    assert re.search(r"- \{name: DB.S.HELPER, overwrite: true, from: '?\w{12}'?\}", clone.up(fails=True))
    assert writes(emulator.statements) == []
    clone.destroy()
    assert response_of(emulator) == "one"


def test_the_way_out_that_is_printed_for_an_invisible_agent_works(workspace, emulator):
    workspace.agent(spec=spec(), smoke=[{"ask": "Hello?"}])
    workspace.up()
    emulator.script.missing = ["DB.S"]
    command = re.search(r"pulumi (state delete .*)", workspace.refresh(fails=True))[1]
    assert NAME in workspace.pulumi("stack", "--show-urns")
    workspace.pulumi(*shlex.split(command), "--yes")
    assert URN not in workspace.pulumi("stack", "--show-urns")
