"""Whatever goes wrong in a release of several views, users have all the old ones or all the new ones."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from agent_provider.emulator import Fault
from agent_provider.errors import AgentError
from support.ordering import seeded_order
from support.samples import edit_live, once_after, runs
from support.views import OTHER, VIEW, copies_left, edit_view, metric_of, reader, view_file, view_writes

NEW = "DB.MORE.ORDERS_BY_DAY"
OLD_VIEWS = {VIEW: ("AVG", ["A"]), OTHER: ("AVG", []), NEW: None}
NEW_VIEWS = {VIEW: ("MEDIAN", ["B"]), OTHER: ("MEDIAN", []), NEW: ("MEDIAN", ["B"])}


def write(team, views):
    for name, wanted in views.items():
        metric, readers = wanted or ("", ())
        path, text = view_file(metric, name, "yaml" if name == OTHER else "sql", readers)
        team.workspace.write(path, text)
        if not wanted:
            (team.workspace.path / path).unlink()


def what_users_have(emulator):
    views = {name: emulator.view(name) for name in NEW_VIEWS}
    return {
        name: view and (metric_of(emulator, name), sorted(g[2] for g in view.grants)) for name, view in views.items()
    }


def error_of_up(team, **options):
    try:
        team.up(**options)
    except AgentError as error:
        assert "unexpected" not in str(error)
        return str(error)
    return ""


@pytest.fixture
def team(team):
    team.workspace.agent(**reader())
    write(team, OLD_VIEWS)
    team.up()
    write(team, NEW_VIEWS)
    return team


def at_each_statement(team, disturb):
    """Starts the same release again and again, and has `disturb` prepare a mishap for each statement of the views'."""
    emulator, engine = team.emulator, team.engine
    account, state = emulator.store._db.serialize(), dict(engine.state)
    engine.targets = ["views"]
    with seeded_order(1):
        team.up()
        count = len(emulator.statements)
    assert count > 25
    for position in range(count):
        emulator.store._db.deserialize(account)
        engine.state = dict(state)
        write(team, NEW_VIEWS)
        disturb(position)
        with seeded_order(1):
            yield position


@pytest.mark.parametrize("kind", ["error", "lose-reply", "expire-session"])
def test_any_one_statement_may_fail(team, kind):
    emulator = team.emulator

    def fail_at(position):
        emulator.script.faults = [Fault(kind=kind, skip=position)]

    for position in at_each_statement(team, fail_at):
        error = error_of_up(team)
        assert what_users_have(emulator) == (OLD_VIEWS if error else NEW_VIEWS), (position, error)
        assert kind == "error" or not error or "RUN" in emulator.statements[position], (position, error)
        assert not copies_left(emulator) or "To drop it" in team.engine.messages[-1]


def test_ctrl_c_may_come_at_any_point(team):
    emulator, outcomes = team.emulator, set()

    def cancel_at(position):
        team.engine.cancelled.clear()
        emulator.after_statement = lambda _: len(emulator.statements) > position and team.engine.cancelled.set()

    for position in at_each_statement(team, cancel_at):
        error = error_of_up(team)
        outcomes.add(bool(error))
        assert (what_users_have(emulator), copies_left(emulator)) == (OLD_VIEWS if error else NEW_VIEWS, []), position
    assert outcomes == {True, False}


def kill_at(team, position):
    """From then on no statement arrives, and Pulumi saves nothing."""
    state = dict(team.engine.state)
    team.emulator.script.faults = [Fault(kind="error", skip=position, times=None)]
    error_of_up(team)
    team.emulator.script.faults, team.engine.state = [], state


def test_after_a_kill_at_any_point_the_next_up_finishes_and_sweeps(team):
    emulator, left = team.emulator, 0
    for position in at_each_statement(team, lambda _: None):
        kill_at(team, position)
        left += len(copies_left(emulator))
        team.up()
        assert (what_users_have(emulator), copies_left(emulator)) == (NEW_VIEWS, []), position
    assert left


def kill_after_first_write(team):
    state = dict(team.engine.state)
    dead = Fault(kind="error", times=None)
    once_after(team.emulator, 'ALTER SEMANTIC VIEW "DB"."DATA"', lambda: team.emulator.script.faults.append(dead))
    with seeded_order(1):
        error_of_up(team)
    team.emulator.script.faults, team.engine.state = [], state


def test_an_edit_after_a_kill_is_not_overwritten(team):
    kill_after_first_write(team)
    edit_view(team.emulator, "THEIRS")
    assert "is not as this stack last wrote it" in error_of_up(team) and not view_writes(team.emulator.statements)


def test_a_release_that_fails_after_a_kill_leaves_the_revert_something_to_do(team):
    kill_after_first_write(team)
    team.workspace.edit("stacks/views/orders_by_day.sql", "DATA.ORDERS", "DATA.X_DOES_NOT_EXIST")
    assert "settles it" in error_of_up(team)
    write(team, OLD_VIEWS)
    team.up()
    assert metric_of(team.emulator) == "AVG"


@pytest.mark.parametrize("refresh", [False, True])
@pytest.mark.parametrize("then", [OLD_VIEWS, NEW_VIEWS], ids=["revert", "again"])
def test_what_cannot_be_put_back_is_settled_by_the_next_up(team, then, refresh):
    down = [Fault(kind="error", statement="^(?!.*_GATE_)(REVOKE|CREATE|CALL|GRANT)", times=None)]
    once_after(team.emulator, '"REVENUE" TO ROLE "B"', lambda: team.emulator.script.faults.extend(down))
    assert re.search(r"(?s)could not be put back.*settles it", error_of_up(team))
    write(team, then)
    assert error_of_up(team, refresh=refresh)
    team.emulator.script.faults = []
    team.up(refresh=refresh)
    assert what_users_have(team.emulator) == then


def test_a_write_that_gets_no_answer_is_never_taken_for_undone(team):
    team.emulator.script.faults = [Fault(kind="hang", statement='ALTER SEMANTIC VIEW .*"REVENUE"')]
    assert "may still take effect" in error_of_up(team)
    edit_view(team.emulator, "MEDIAN")  # It does.
    write(team, OLD_VIEWS)
    team.up()
    assert what_users_have(team.emulator) == OLD_VIEWS


def test_a_view_that_does_not_read_back_as_its_copy_is_put_back(team):
    once_after(team.emulator, 'ALTER SEMANTIC VIEW "DB"."DATA"', lambda: edit_view(team.emulator, "GARBLED"))
    assert "did not read back as the copy that was tested" in error_of_up(team)
    assert what_users_have(team.emulator) == OLD_VIEWS


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda emulator: edit_live(emulator, "theirs"), "changed during the gate: a draft was saved"),
        (lambda emulator: edit_view(emulator, "THEIRS", OTHER), f"somebody changed {OTHER} meanwhile"),
    ],
)
def test_an_edit_during_the_gate_stops_the_release(team, edit, words):
    team.emulator.after_statement = lambda sql: runs([sql]) and edit(team.emulator)
    assert words in error_of_up(team) and not view_writes(team.emulator.statements)


def test_an_edit_to_a_view_that_we_wrote_is_kept_by_the_undo(team):
    team.emulator.script.faults = [Fault(kind="error", statement="^REVOKE")]
    once_after(team.emulator, '"REVENUE" TO ROLE "B"', lambda: edit_view(team.emulator, "THEIRS", OTHER))
    assert "somebody has changed it since we wrote it" in error_of_up(team)
    assert (metric_of(team.emulator), metric_of(team.emulator, OTHER)) == ("AVG", "THEIRS")


def test_a_view_with_no_earlier_source_is_written_last(team):
    edit_view(team.emulator, "THEIRS", OTHER)
    (fingerprint,) = re.findall(r"overwrite: (\w+)", error_of_up(team))
    team.workspace.stack(adopt=[{"view": OTHER, "overwrite": fingerprint}])
    team.emulator.script.faults = [Fault(kind="error", statement="^REVOKE")]
    assert "was undone" in error_of_up(team) and metric_of(team.emulator, OTHER) == "THEIRS"
    team.up()
    assert "COSTS" in view_writes(team.emulator.statements)[-1] and what_users_have(team.emulator) == NEW_VIEWS


def test_the_sweep_takes_only_our_own_copies_and_abandoned_ones(team):
    def copy(whose, hours, role="SYSADMIN"):
        name = f"DB.DATA.X_GATE_{whose}_{datetime.now(UTC) - timedelta(hours=hours):%Y%m%d%H%M%S}_ABCDEF"
        team.emulator.sql(f"CREATE SEMANTIC VIEW {name} TABLES (DB.DATA.ORDERS)", role)
        team.emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {name} TO ROLE SYSADMIN", role)
        return tuple(name.split("."))

    kept = [copy("COMMAND", 1), copy("0123456789AB", 23), copy("COMMAND", 48, role="ANOTHER")]
    copy("COMMAND", 25), copy("0123456789AB", 25), copy(team.engine.stack_id.upper(), 0)
    write(team, OLD_VIEWS)
    team.up(refresh=True)
    assert sorted(copies_left(team.emulator)) == sorted(kept)
    copy(team.engine.stack_id.upper(), 0)
    team.engine.destroy()
    assert sorted(copies_left(team.emulator)) == sorted(kept)
