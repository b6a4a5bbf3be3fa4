"""What a released version stored must open whole in every later release. Never regenerate the samples: add new ones."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from agent_provider.emulator import Emulator, Script, SetupError
from agent_provider.errors import AgentError
from agent_provider.resources import program, providers, resources, state
from support.engine import IDENTITY, Engine, Resource, pickled
from support.samples import CASE, NAME, analyst, response_of, runs

HERE = Path(__file__).parent
FILE = {"comment": "Mine", "profile": {"color": "blue"}, "alias": "production", "intelligence": True, "smoke": [CASE]}


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


@pytest.fixture
def stored(tmp_path):
    with Emulator(file=sqlite_file(tmp_path / "emulator.db", (HERE / "emulator-1.sql").read_text())) as emulator:
        engine = Engine(emulator)
        sample = json.loads((HERE / "state-1.json").read_text())
        engine.resource = sample["inputs"]["resource"]
        identity = {"__provider": pickled(providers.StackIdentityProvider())}
        engine.state[IDENTITY] = Resource(identity, {"identity": sample["identity"]})
        engine.state[NAME] = Resource(
            sample["inputs"] | {"__provider": pickled(providers.AgentProvider())}, sample["outputs"]
        )
        yield engine


def test_state_the_mark_and_the_emulators_file_of_format_1(stored):
    assert stored.refresh() == {}
    stored.up(spec=analyst("two"), grants={"usage": ["analyst"]}, **FILE)
    assert (len(stored.emulator.agent(NAME).versions), len(runs(stored.emulator.statements))) == (2, 1)
    assert (stored.results["greets"]["verdict"], stored.refresh()) == ("passed", {})

    stored.up(spec=analyst("one"), **FILE)
    assert len(runs(stored.emulator.statements)) == 1  # State remembers the release before, which skips the gate.
    assert (response_of(stored.emulator), stored.emulator.agent(NAME).grants) == ("one", [])
    stored.destroy()
    assert stored.emulator.agent(NAME) is None


def test_the_release_that_format_1_calls_current_is_a_way_back_from_the_first_new_one(stored):
    for response in ("three", "two"):
        stored.up(spec=analyst(response), **FILE)
    assert "_GATE_" not in "".join(runs(stored.emulator.statements))
    assert response_of(stored.emulator) == "two"


def test_a_smoke_test_of_format_1_keeps_its_results():
    tested = json.loads((HERE / "state-1.json").read_text())["tested"]
    ((summary, confidential),) = state.load_results(tested["summaries"], tested["answers"]).values()
    assert (summary["verdict"], confidential) == ("passed", {"answer": "[emulator] My instructions are: two"})


def test_a_newer_format_is_refused(stored, tmp_path):
    stored.outputs["__record"] = "4:whatever"
    with pytest.raises(AgentError, match="Upgrade the package"):
        stored.refresh()
    with pytest.raises(SetupError, match="Upgrade the package"):
        Emulator(file=sqlite_file(tmp_path / "newer.db", "PRAGMA user_version = 4"))


def test_the_names_that_state_holds():
    classes = (providers.AgentProvider, providers.SmokeTestProvider, providers.StackIdentityProvider)
    assert [f"{each.__module__}.{each.__name__}" for each in classes] == [
        f"agent_provider.resources.providers.{name}Provider" for name in ("Agent", "SmokeTest", "StackIdentity")
    ]
    kinds = (resources.AgentResource, resources.SmokeTestResource, resources.StackIdentity)
    assert [each._resource_type_name for each in kinds] == [
        f"dynamic/cortex-agents:{name}" for name in ("Agent", "SmokeTest", "StackIdentity")
    ]


def test_the_project_that_init_of_0_2_0_wrote_releases_a_new_spec(workspace, emulator):
    shutil.copytree(HERE / "project-2/stacks", workspace.path / "stacks", dirs_exist_ok=True)
    emulator.script, engine = Script.load(workspace.path / "stacks/emulator.yaml"), Engine(emulator)
    for line in ("", "Be brief.\n"):
        workspace.write("stacks/prompts/house-style.md", workspace.read("stacks/prompts/house-style.md") + line)
        stack = workspace.load("local")
        engine.run_program(partial(program.register, stack))
    comment = emulator.agent("ANALYTICS_LOCAL.AGENTS.SALES_ASSISTANT").versions[1].comment
    assert "evals+6/6" in comment and list(stack.problems) == []
