"""A run can stop after any statement, and the next one finishes the job."""

import itertools
import json

import pytest

from agent_provider.emulator import Emulator, Fault, Script
from agent_provider.errors import AgentError
from support.engine import Engine
from support.samples import CASE, CONTRASTING, NAME, create_by_hand, edit_live, label, response_of, spec, writes

OLD = {"spec": spec("old"), "comment": "Old", "grants": {"usage": ["gone"]}, "alias": "before"}
NEW = {"spec": spec("new"), "comment": "New", "grants": {"usage": ["analyst"]}, "alias": "after", "intelligence": True}
NEW["smoke"] = [CASE]
WRITE = r"^(?!.*_GATE_)(CREATE|ALTER|GRANT|REVOKE|DROP)"


def nothing(engine):
    return 1


def by_hand(engine):
    create_by_hand(engine.emulator, "old")
    engine.settings["adopt"] = [{"name": "helper", "overwrite": True}]
    return 2


def by_hand_and_equal(engine):
    create_by_hand(engine.emulator, "new", clauses="COMMENT = 'New'")
    engine.emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET ALIAS = after")
    engine.settings["adopt"] = ["helper"]
    return 1


def released(engine):
    engine.up(**OLD)
    return 2


def released_to_be_replaced(engine):
    engine.settings["updateStrategy"] = "replace"
    engine.up(**OLD)
    return 1


def published_over(engine):
    engine.up(**OLD)
    edit_live(engine.emulator, "theirs")
    engine.emulator.publish(NAME)
    engine.refresh()
    return 3


# Each sets the scene, and returns how many versions there must be at the end.
SCENES = [nothing, by_hand, by_hand_and_equal, released, released_to_be_replaced, published_over]


def interrupted(scene, readings, operation, direct=True, **fault):
    """For each statement in turn, an engine whose operation met the fault there."""
    with Emulator(Script(readings=readings)) as emulator:
        for skip in itertools.count():
            emulator.sql(f"DROP AGENT IF EXISTS {NAME}")
            engine = Engine(emulator, direct=direct)
            versions = scene(engine)
            emulator.script.faults = [Fault(skip=skip, **fault)]
            try:
                operation(engine)
                error = None
            except AgentError as caught:
                error = caught
            met = error is not None or emulator.script.faults[0].times == 0
            emulator.script.faults = []
            if not met:
                assert skip > 0
                return
            yield engine, versions, error


def assert_finished(engine, versions):
    agent = engine.emulator.agent(NAME)
    assert response_of(engine.emulator) == "new"
    assert {json.loads(text)["instructions"]["response"] for text in (agent.live, agent.default_spec())} == {"new"}
    assert (len(agent.versions), agent.comment, agent.listed) == (versions, "New", True)
    assert agent.grants == [["USAGE", "ROLE", "ANALYST"]]
    assert [version.alias for version in agent.versions] == [None] * (versions - 1) + ["AFTER"]
    assert engine.results["greets"]["verdict"] == "passed"
    assert engine.refresh() == {}


@pytest.mark.parametrize("refresh", [False, True])
@pytest.mark.parametrize("readings", CONTRASTING, ids=label)
@pytest.mark.parametrize("scene", SCENES)
def test_a_stopped_release_is_finished(scene, readings, refresh):
    for engine, versions, _ in interrupted(scene, readings, lambda e: e.up(**NEW), kind="error", times=None):
        engine.up(**NEW, refresh=refresh)
        assert_finished(engine, versions)


@pytest.mark.parametrize("refresh", [False, True])
def test_a_stopped_delete_is_finished(refresh):
    for engine, _, _ in interrupted(released, CONTRASTING[0], Engine.destroy, kind="error", times=None):
        if refresh:
            engine.refresh()
        engine.destroy()
        assert engine.emulator.agent(NAME) is None


@pytest.mark.parametrize("refresh", [False, True])
def test_a_delete_that_stopped_after_its_drop_is_finished(engine, emulator, refresh):
    engine.up(**OLD)
    engine.destroy(engine.outputs)  # State still holds the resource.
    if refresh:
        engine.refresh()
    else:
        engine.destroy()
    assert (engine.outputs, emulator.agent(NAME)) == (None, None)


@pytest.mark.parametrize("kind", ["lose-reply", "lose-request", "expire-session"])
@pytest.mark.parametrize("scene", [nothing, released, released_to_be_replaced])
def test_one_run_gets_past_a_fault_at_any_write(scene, kind):
    for engine, versions, error in interrupted(
        scene, CONTRASTING[1], lambda e: e.up(**NEW), direct=scene is not released, kind=kind, statement=WRITE
    ):
        assert error is None
        sent = writes(engine.emulator.statements)
        assert sum(each.startswith("CREATE") or " COMMIT " in each for each in sent) == 1
        assert_finished(engine, versions)


@pytest.mark.parametrize("readings", CONTRASTING, ids=label)
def test_a_stopped_release_can_be_reverted(readings):
    def twice_released(engine):
        engine.up(**OLD | {"spec": spec("older")})
        engine.up(**OLD, smoke=[CASE])

    for engine, _, error in interrupted(
        twice_released, readings, lambda e: e.up(**NEW), kind="error", times=None, statement=WRITE
    ):
        assert "pulumi up --refresh" in str(error)
        engine.up(**OLD, smoke=[CASE], refresh=True)
        agent = engine.emulator.agent(NAME)
        assert {json.loads(text)["instructions"]["response"] for text in (agent.live, agent.default_spec())} == {"old"}
        assert (agent.grants, agent.listed, agent.comment) == ([["USAGE", "ROLE", "GONE"]], False, "Old")
        assert engine.refresh() == {}
