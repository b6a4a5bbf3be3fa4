"""When the gate is skipped, and what is asked afterwards."""

from dataclasses import replace

import pytest
from agent_provider.planning.existing import Existing, Version

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.cases import Case, Turn
from agent_provider.definition.names import Name
from agent_provider.deployed.mark import Claim
from agent_provider.deployed.note import Note, Origin, Progress
from agent_provider.planning.gating import Callees, Choice, Move, OnFailure, choose_move, choose_tests, shipped_after
from agent_provider.planning.record import ANY_CASES, Record, Shipped, Snapshot, cases_digest
from support.samples import spec

FIRST, SECOND, OTHER_ROLE = (Case(name, (Turn("Hi?"),), role) for name, role in (("z", None), ("a", None), ("b", "R")))
A = Definition(Name("DB", "S", "A"), spec("a"), cases=(FIRST, SECOND, OTHER_ROLE))
B, C = (replace(A, spec=spec(text)) for text in "bc")
PASSED = cases_digest(A)


def record(current, previous=None):
    return Record(B, Claim("s", "t"), "", "", Snapshot.of_new(B), 2, "id", current=current, previous=previous)


def history(*more):
    notes = [Note(Origin.RELEASE, agent.spec_id, Progress.FINISHED) for agent in (A, B)]
    return Existing(None, tuple(Version(number, note.label) for number, note in enumerate([*notes, *more], 1)))


BOTH = record(Shipped(B.spec_id, PASSED), Shipped(A.spec_id, PASSED))
ROLLED_BACK = history(Note(Origin.ROLLBACK, A.spec_id, Progress.FINISHED, left=2, restored=1))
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
    "a retry of an unfinished release": (C, BOTH, history(Note(Origin.RELEASE, C.spec_id)), False, Move.NEW_SPEC),
    "what a rollback restored": (A, record(BOTH.current), ROLLED_BACK, False, Move.CATCH_UP),
    "the same, since edited": (A, record(BOTH.current), ROLLED_BACK, True, Move.WAY_BACK),
    "the same, a second time": (A, record(Shipped(A.spec_id)), ROLLED_BACK, True, Move.NEW_SPEC),
    "what was rolled back": (B, BOTH, ROLLED_BACK, True, Move.NEW_SPEC),
}


@pytest.mark.parametrize(("desired", "known", "existing", "writes_spec", "move"), MOVES.values(), ids=MOVES)
def test_move(desired, known, existing, writes_spec, move):
    assert choose_move(desired, known, existing, writes_spec=writes_spec) == move


@pytest.mark.parametrize(
    ("move", "options", "asked", "callees", "expected"),
    [
        (Move.NEW_SPEC, Options(), "", Callees(), (True, (FIRST, OTHER_ROLE), OnFailure.UNDO)),
        (Move.NEW_SPEC, Options(smoke=False), "", Callees(), (True, (), OnFailure.UNDO)),
        (Move.NEW_SPEC, Options(gate=False), "", Callees(("X",), went_back=True), (False, A.cases, OnFailure.UNDO)),
        (Move.WAY_BACK, Options(), "", Callees(), (False, A.cases, OnFailure.WARN)),
        (Move.CATCH_UP, Options(), "", Callees(), (False, (), OnFailure.WARN)),
        (Move.SAME_SPEC, Options(), PASSED, Callees(), (False, (), OnFailure.WARN)),
        (Move.SAME_SPEC, Options(), "other cases", Callees(), (False, A.cases, OnFailure.FAIL)),
        (Move.SAME_SPEC, Options(), PASSED, Callees(("X",)), (False, A.cases, OnFailure.FAIL)),
        (Move.SAME_SPEC, Options(), PASSED, Callees(("X",), went_back=True), (False, A.cases, OnFailure.WARN)),
    ],
)
def test_tests(move, options, asked, callees, expected):
    choice = choose_tests(move, A, options, asked, callees)
    assert (choice.gate, choice.probe, choice.on_failure) == expected


def test_a_spec_that_was_reverted_away_is_not_the_previous_one_and_format_1_counts_once():
    assert shipped_after(Choice(Move.NEW_SPEC, True), C, BOTH, probe_passed=True) == (
        Shipped(C.spec_id, PASSED),
        BOTH.current,
    )
    way_back = Choice(Move.WAY_BACK, False, A.cases)
    assert shipped_after(way_back, A, BOTH, probe_passed=False) == (BOTH.previous, None)
    upgraded = record(BOTH.current, Shipped(A.spec_id, ANY_CASES))
    assert shipped_after(way_back, A, upgraded, probe_passed=False) == (Shipped(A.spec_id), None)
