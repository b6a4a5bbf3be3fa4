"""If a release fails, users have what they had. If that cannot be put back, the next plain `up` settles it."""

import itertools
import os

import pytest

from agent_provider.emulator import Emulator, Fault, Readings, Reply
from agent_provider.errors import AgentError
from support.engine import Engine
from support.samples import (
    ACCOUNTS,
    CASE,
    NAME,
    WRITE,
    create_by_hand,
    edit_live,
    every_account,
    responses,
    runs,
    script_of,
    spec,
    what_users_have,
    writes,
)

OLD = {"spec": spec("old"), "comment": "Old", "grants": {"usage": ["gone"]}, "alias": "before", "smoke": [CASE]}
NEW = {"spec": spec("new"), "comment": "New", "grants": {"usage": ["analyst"]}, "alias": "after", "intelligence": True}
NEW |= {"secure": True, "smoke": [CASE]}
OVERWRITE = [{"name": "helper", "overwrite": True}]


def nothing(engine):
    pass


def by_hand(engine):
    create_by_hand(engine.emulator, "stale")
    edit_live(engine.emulator, "old")
    engine.settings["adopt"] = OVERWRITE


def by_hand_and_equal(engine):
    create_by_hand(engine.emulator, "new", clauses="COMMENT = 'New'")
    engine.emulator.sql(f"ALTER AGENT {NAME} SET SECURE = TRUE")
    engine.emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET ALIAS = after")
    engine.settings["adopt"] = ["helper"]


def released(engine):
    engine.up(**OLD)


def released_twice_with_the_same_alias(engine):
    engine.up(**OLD | {"spec": spec("older"), "alias": "after", "intelligence": True})
    engine.up(**OLD | {"alias": "after", "intelligence": True})


def released_to_be_replaced(engine):
    engine.settings["updateStrategy"] = "replace"
    engine.up(**OLD)


def published_over(engine):
    engine.up(**OLD)
    edit_live(engine.emulator, "theirs")
    engine.emulator.publish(NAME)
    engine.refresh()


def drafted_over(engine):
    released_twice_with_the_same_alias(engine)
    if engine.emulator.script.readings.describes == "live" or engine.emulator.script.downloads == "allowed":
        edit_live(engine.emulator, "draft")  # On the other accounts it cannot be seen.
    engine.refresh()


def drafted_over_and_to_be_replaced(engine):
    released_to_be_replaced(engine)
    edit_live(engine.emulator, "draft")
    engine.refresh()


def secure_and_another_roles(engine):
    by_hand(engine)
    for change in ("ALTER AGENT {} SET SECURE = TRUE", "GRANT MODIFY ON AGENT {} TO ROLE SYSADMIN"):
        engine.emulator.sql(change.format(NAME))
    engine.emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE SYSADMIN")
    engine.emulator.sql(f"GRANT OWNERSHIP ON AGENT {NAME} TO ROLE SECURITY")


def with_dollars_that_we_could_not_write(engine):
    engine.emulator.script.readings = Readings(decodes_dollar_escapes=False)
    create_by_hand(engine.emulator)
    engine.emulator.sql(f"ALTER AGENT {NAME} MODIFY LIVE VERSION SET SPECIFICATION = 'instructions: {{response: $$5}}'")
    engine.settings["adopt"] = OVERWRITE


UPDATES = [released, released_twice_with_the_same_alias, released_to_be_replaced, published_over, drafted_over]
SCENES = [nothing, by_hand, by_hand_and_equal, *UPDATES]


def scenes_on_accounts(each):
    """Each scene on this many accounts, in rotation. `EVERY_PAIR=1` tries it on all."""
    each = len(ACCOUNTS) if os.environ.get("EVERY_PAIR") else each
    return pytest.mark.parametrize(("scene", "account"), [*zip(SCENES * each, itertools.cycle(ACCOUNTS))])


def interrupted(scene, account, operation, direct=True, **fault):
    """For each statement in turn, an engine whose operation met the fault there, and what users had before."""
    with Emulator(script_of(account)) as emulator:
        engine = Engine(emulator, direct=direct)
        scene(engine)
        agent, state, before = emulator.agent(NAME), dict(engine.state), what_users_have(emulator)
        for skip in itertools.count():
            emulator.sql(f"DROP AGENT IF EXISTS {NAME}")
            if agent:
                emulator.store.put(agent)
            engine.state = dict(state)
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
            yield engine, before, error


def release(engine):
    engine.up(**NEW)


def assert_has(engine, file):
    have, response = what_users_have(engine.emulator), file["spec"]["instructions"]["response"]
    assert have["responses"] == [response] * 3
    assert have["properties"] == (file["comment"], {}, file.get("secure", False))
    assert have["access"][:2] == ([["USAGE", "ROLE", file["grants"]["usage"][0].upper()]], "intelligence" in file)
    assert have["aliases"] == {file["alias"].upper(): response}
    assert engine.emulator.agent(NAME).live is not None
    assert engine.refresh() == {}


@scenes_on_accounts(2)
def test_after_any_failed_write_users_have_what_they_had(scene, account):
    for engine, before, error in interrupted(scene, account, release, kind="error", statement=WRITE):
        if error is None:
            assert "UNSET ALIAS" in "".join(engine.emulator.statements)  # The other way to move an alias worked.
        else:
            assert what_users_have(engine.emulator) == before, error
            assert bool(engine.agents) == (scene in UPDATES)
            release(engine)
            assert ["_GATE_" in each for each in runs(engine.emulator.statements)] == [True, False]
        assert_has(engine, NEW)


@scenes_on_accounts(2)
def test_after_a_failed_probe_users_have_what_they_had(scene, account):
    with Emulator(script_of(account)) as emulator:
        engine = Engine(emulator, direct=True)
        scene(engine)
        before = what_users_have(emulator)
        emulator.script.replies = [Reply(agent="HELPER$", error="The model is down")]
        for _ in range(2):
            with pytest.raises(AgentError, match="failed its probe"):
                release(engine)
            assert what_users_have(emulator) == before
            assert "_GATE_" in runs(emulator.statements)[0]
        emulator.script.replies = []
        release(engine)
        assert_has(engine, NEW)


@scenes_on_accounts(1)
def test_when_the_undo_fails_too_the_next_up_settles_it(scene, account):
    for engine, _, _ in interrupted(scene, account, release, kind="error", statement=WRITE, times=None):
        stopped, state = engine.emulator.agent(NAME), dict(engine.state)
        for file, refresh in itertools.product([NEW, OLD] if scene in UPDATES else [NEW], [False, True]):
            if stopped:
                engine.emulator.store.put(stopped)
            else:
                engine.emulator.sql(f"DROP AGENT IF EXISTS {NAME}")
            engine.state = dict(state)
            if refresh:
                engine.refresh()
            engine.up(**file)
            assert_has(engine, file)


@pytest.mark.parametrize(
    ("scene", "account"),
    [
        (nothing, "plain"),
        (by_hand, "shows specs"),
        (released_twice_with_the_same_alias, "describes the default, no downloads"),
    ],
)
def test_a_run_that_loses_its_account_at_any_statement_is_settled_by_the_next(scene, account):
    for engine, _, _ in interrupted(scene, account, release, kind="error", times=None):
        release(engine)
        assert_has(engine, NEW)


@every_account
def test_a_killed_run_is_settled_with_a_refresh_if_the_files_were_reverted(account):
    def killed(engine):
        state = dict(engine.state)
        try:
            release(engine)
        finally:
            engine.state = state

    for engine, _, _ in interrupted(
        released_twice_with_the_same_alias, account, killed, kind="error", statement=WRITE, times=None
    ):
        engine.up(**OLD, refresh=True)
        assert_has(engine, OLD)


@pytest.mark.parametrize(
    "scene", [drafted_over_and_to_be_replaced, secure_and_another_roles, with_dollars_that_we_could_not_write]
)
def test_a_spec_that_an_undo_cannot_simply_write_again_is_still_what_users_have(emulator, scene):
    engine = Engine(emulator, direct=True)
    scene(engine)
    before = responses(emulator)
    emulator.script.replies = [Reply(agent="HELPER$", error="The model is down")]
    with pytest.raises(AgentError, match="users have what they had"):
        engine.up(spec=spec("new"), secure=emulator.agent(NAME).secure, smoke=[CASE])
    assert responses(emulator) == before
    if engine.agents:
        engine.up(**OLD)
        assert_has(engine, OLD)


def test_a_failed_release_is_not_forgotten_with_its_resource(engine, emulator):
    engine.up(spec=spec("old"))
    original, engine.resource = dict(engine.state), "urn:renamed"
    emulator.script.faults = [Fault(kind="error", statement=WRITE, skip=3, times=None)]
    with pytest.raises(AgentError, match="failed too"):
        engine.up(spec=spec("new"), recreate=True)
    emulator.script.faults = []
    renamed, engine.state, engine.resource = engine.outputs, original, None
    with pytest.raises(AgentError, match="pulumi up --refresh"):
        engine.destroy(renamed)
    engine.up(spec=spec("old"), refresh=True)
    engine.destroy(renamed)
    assert responses(emulator) == ["old"] * 3


def test_a_new_agent_that_could_not_be_dropped_is_in_state_and_goes_with_its_file(engine, emulator):
    emulator.script.missing = ["TYPO"]
    emulator.script.faults = [Fault(kind="error", statement=r'^DROP AGENT IF EXISTS "DB"."S"."HELPER"')]
    with pytest.raises(
        AgentError, match=r"(?s)Undoing the release failed too.*pulumi state unprotect --stack dev urn:"
    ):
        engine.up(spec=spec(), grants={"usage": ["public", "typo"]})
    engine.deploy({})
    assert emulator.agent(NAME) is None


def test_a_take_over_that_could_not_be_undone_gives_no_right_to_drop():
    for engine, _, _ in interrupted(by_hand, "plain", release, kind="error", statement=WRITE, times=None):
        mark = what_users_have(engine.emulator)["mark"]
        assert not engine.agents and not (mark and mark.tokens)


@pytest.mark.parametrize("refresh", [False, True])
def test_a_stopped_delete_is_finished(refresh):
    for engine, _, _ in interrupted(released, "plain", Engine.destroy, kind="error", times=None):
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
@pytest.mark.parametrize("scene", [nothing, by_hand, released, released_to_be_replaced])
def test_one_run_gets_past_a_lost_statement(scene, kind):
    direct = (scene, kind) != (released, "lose-reply")
    for engine, _, error in interrupted(scene, "describes the default", release, direct, kind=kind, statement=WRITE):
        assert error is None
        sent = writes(engine.emulator.statements)
        assert sum(each.startswith("CREATE") or " COMMIT " in each for each in sent) == 1 + (scene is by_hand)
        assert_has(engine, NEW)


def test_a_mistake_of_our_own_is_undone_too(engine, emulator, monkeypatch):
    engine.up(**OLD)
    before = what_users_have(emulator)
    monkeypatch.setattr("agent_provider.release.probing.probe", lambda *_: {}["Payroll"])
    with pytest.raises(AgentError, match=r"(?s)unexpected KeyError.*users have what they had") as caught:
        release(engine)
    assert what_users_have(emulator) == before and "Payroll" not in str(caught.value)


def test_a_write_that_gets_no_answer_leaves_the_release_unsettled(emulator):
    engine = Engine(emulator, direct=True)
    engine.up(**OLD)
    emulator.script.faults = [Fault(kind="hang", statement="COMMIT")]
    with pytest.raises(AgentError, match="may still take effect"):
        release(engine)
    assert responses(emulator) == ["old"] * 3
    assert "failed half way" in engine.refresh()["status"]
