"""When the gate is skipped, and what is asked afterwards."""

from dataclasses import replace

import pytest

from agent_provider.definition.agent import Options
from agent_provider.definition.cases import Case, Turn
from agent_provider.deployed.seen import Seen
from agent_provider.planning.gating import (
    Callees,
    Cases,
    Choice,
    Move,
    choose_move,
    choose_tests,
    compare_cases,
    shipped_after,
)
from agent_provider.planning.record import ANY_CASES, Record, Shipped, cases_digest
from support.pictures import CLAIM, agent, picture, rolled_back, unfinished

FIRST, SECOND, OTHER_ROLE = (Case(name, (Turn("Hi?"),), role) for name, role in (("z", None), ("a", None), ("b", "R")))
A, B, C = (agent(text, cases=(FIRST, SECOND, OTHER_ROLE)) for text in ("one", "b", "c"))
PASSED = cases_digest(A)


def record(current, previous=None):
    return Record(B, CLAIM, "", "", Seen.of_new(B), 2, "id", current=current, previous=previous, asked=PASSED)


def history(*more):
    return picture("b", *more)


BOTH = record(Shipped(B.spec_id, PASSED), Shipped(A.spec_id, PASSED))
ROLLED_BACK = history(rolled_back("one", to=1, left="b"))
MOVES = {
    "a create": (A, None, None, True, Move.NEW_SPEC),
    "a take-over": (A, None, history(), False, Move.NEW_SPEC),
    "a new spec": (C, BOTH, history(), True, Move.NEW_SPEC),
    "a new comment": (B, BOTH, history(), False, Move.SAME_SPEC),
    "drift repaired": (B, BOTH, history(), True, Move.WAY_BACK),
    "a revert": (A, BOTH, history(), True, Move.WAY_BACK),
    "a revert with other cases": (replace(A, cases=(FIRST,)), BOTH, history(), True, Move.NEW_SPEC),
    "a revert with another revision": (replace(A, revision="2"), BOTH, history(), True, Move.NEW_SPEC),
    "a revert to what never passed": (A, record(BOTH.current, Shipped(A.spec_id)), history(), True, Move.NEW_SPEC),
    "a revert that format 1 names": (
        A,
        record(BOTH.current, Shipped(A.spec_id, ANY_CASES)),
        history(),
        True,
        Move.WAY_BACK,
    ),
    "a retry of an unfinished release": (C, BOTH, history(unfinished("c")), False, Move.NEW_SPEC),
    "what a rollback restored": (A, record(BOTH.current), ROLLED_BACK, False, Move.CATCH_UP),
    "the same, since edited": (A, record(BOTH.current), ROLLED_BACK, True, Move.WAY_BACK),
    "the same, a second time": (A, record(Shipped(A.spec_id)), ROLLED_BACK, True, Move.NEW_SPEC),
    "what was rolled back": (B, BOTH, ROLLED_BACK, True, Move.NEW_SPEC),
}


@pytest.mark.parametrize(("desired", "known", "found", "writes_spec", "move"), MOVES.values(), ids=MOVES)
def test_move(desired, known, found, writes_spec, move):
    assert choose_move(desired, known, found, writes_spec=writes_spec) == move


FEWER = replace(B, cases=(FIRST,))


@pytest.mark.parametrize(
    ("move", "desired", "known", "cases"),
    [
        (Move.SAME_SPEC, B, BOTH, Cases.SAME),
        (Move.SAME_SPEC, FEWER, BOTH, Cases.CHANGED),
        (Move.SAME_SPEC, FEWER, record(Shipped(B.spec_id, PASSED, cases_digest(FEWER))), Cases.RETURNED),
        (Move.CATCH_UP, A, BOTH, Cases.SAME),
        (Move.CATCH_UP, replace(A, cases=(FIRST,)), BOTH, Cases.CHANGED),
    ],
)
def test_cases(move, desired, known, cases):
    assert compare_cases(move, desired, known) == cases


NONE, RELEASED, WENT_BACK = Callees(), Callees(("X",)), Callees(("X",), went_back=True)


@pytest.mark.parametrize(
    ("move", "cases", "options", "callees", "expected"),
    [
        (Move.NEW_SPEC, Cases.SAME, Options(), NONE, (True, (FIRST, OTHER_ROLE), False)),
        (Move.NEW_SPEC, Cases.SAME, Options(smoke=False), NONE, (True, (), False)),
        (Move.NEW_SPEC, Cases.SAME, Options(gate=False), WENT_BACK, (False, A.cases, False)),
        (Move.WAY_BACK, Cases.SAME, Options(), NONE, (False, A.cases, True)),
        (Move.CATCH_UP, Cases.SAME, Options(), NONE, (False, (), False)),
        (Move.CATCH_UP, Cases.CHANGED, Options(), NONE, (True, (OTHER_ROLE,), False)),
        (Move.SAME_SPEC, Cases.SAME, Options(), NONE, (False, (), False)),
        (Move.SAME_SPEC, Cases.CHANGED, Options(), NONE, (True, (OTHER_ROLE,), False)),
        (Move.SAME_SPEC, Cases.CHANGED, Options(gate=False), NONE, (False, A.cases, False)),
        (Move.SAME_SPEC, Cases.RETURNED, Options(), NONE, (False, A.cases, True)),
        (Move.SAME_SPEC, Cases.SAME, Options(), RELEASED, (False, A.cases, False)),
        (Move.SAME_SPEC, Cases.SAME, Options(), WENT_BACK, (False, A.cases, True)),
    ],
)
def test_tests(move, cases, options, callees, expected):
    choice = choose_tests(move, cases, A, options, callees, earlier=[FIRST])
    assert (choice.gate, choice.probe, choice.excused) == expected


def test_a_spec_that_was_reverted_away_is_not_the_previous_one_and_format_1_counts_once():
    assert shipped_after(Choice(move=Move.NEW_SPEC, gate=True), C, BOTH, probe_passed=True) == (
        Shipped(C.spec_id, PASSED),
        BOTH.current,
    )
    way_back = Choice(move=Move.WAY_BACK, probe=A.cases)
    assert shipped_after(way_back, A, BOTH, probe_passed=False) == (BOTH.previous, None)
    upgraded = record(BOTH.current, Shipped(A.spec_id, ANY_CASES))
    assert shipped_after(way_back, A, upgraded, probe_passed=False) == (Shipped(A.spec_id), None)
