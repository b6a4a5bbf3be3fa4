"""Which tests a release runs, what a failure among them does, and what state then remembers of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.cases import Case
from agent_provider.deployed.picture import Picture, Withdrawal
from agent_provider.planning.record import ANY_CASES, Record, Shipped, cases_digest


class Move(Enum):
    """What a release does to the spec that users get."""

    # Or the same spec on other views.
    NEW_SPEC = auto()
    # To a spec that has earned it, which no test may block.
    WAY_BACK = auto()
    # State learns of a rollback, which has put the file's spec in place already.
    CATCH_UP = auto()
    SAME_SPEC = auto()


class Cases(Enum):
    """What a release does to the smoke cases of a spec that users have had."""

    SAME = auto()
    # Back to those that this spec passed before.
    RETURNED = auto()
    CHANGED = auto()


@dataclass(frozen=True)
class Callees:
    """The agents that an agent calls, directly or through others."""

    # The names of those that were released since its cases were last asked.
    released: tuple[str, ...] = ()
    # Whether one took a way back in this run.
    went_back: bool = False


@dataclass(frozen=True, kw_only=True)
class Choice:
    move: Move
    # Whether the gate asks the smoke cases, and whether it asks the evals too.
    gate: bool = False
    evals: bool = False
    # What is asked of the real agent afterwards. A failure there undoes the release, unless it is excused.
    probe: tuple[Case, ...] = ()
    excused: bool = False
    # The agents whose release is why it is asked.
    callees: tuple[str, ...] = ()


def _passed_by(desired: Definition, record: Record | None) -> list[str]:
    """The digests of the cases that its spec has passed, as the current or the previous release."""
    shipped = (record.current, record.previous) if record else ()
    return [each.passed for each in shipped if each and each.pairing == desired.pairing and each.passed]


def choose_move(desired: Definition, record: Record | None, picture: Picture | None, *, writes_spec: bool) -> Move:
    if record is None or picture is None:
        return Move.NEW_SPEC
    is_current = record.current is not None and record.current.pairing == desired.pairing
    same_spec = record.current is not None and record.definition.spec_id == desired.spec_id
    # A view's file can change while the view does not.
    if not writes_spec and (is_current or (same_spec and picture.last.number == record.version)):
        return Move.SAME_SPEC
    if picture.rollback and picture.rollback.version.spec_id == desired.spec_id and not is_current:
        return Move.WAY_BACK if writes_spec else Move.CATCH_UP
    earned = {cases_digest(desired), ANY_CASES}.intersection(_passed_by(desired, record))
    fates = [each.withdrawn for each in picture.versions if each.spec_id == desired.spec_id and each.accepted]
    return Move.WAY_BACK if earned and fates[-1:] != [Withdrawal.ROLLED_BACK] else Move.NEW_SPEC


def compare_cases(move: Move, desired: Definition, record: Record | None) -> Cases:
    if record is None or record.current is None:
        return Cases.CHANGED
    cases = cases_digest(desired)
    if move != Move.SAME_SPEC:
        # A rollback may have gone further back than state remembers.
        known = _passed_by(desired, record) or [record.asked]
        return Cases.SAME if cases in known or ANY_CASES in known else Cases.CHANGED
    if cases == record.asked:
        return Cases.SAME
    return Cases.RETURNED if cases in (record.current.passed, record.current.passed_before) else Cases.CHANGED


def choose_tests(
    move: Move, cases: Cases, desired: Definition, options: Options, callees: Callees, earlier: Sequence[Case] = ()
) -> Choice:
    """`earlier` are the smoke cases of the release before."""
    smoke, new_spec = desired.cases if options.smoke else (), move == Move.NEW_SPEC
    evals = new_spec and options.evals and bool(desired.evals.cases)
    if new_spec or (cases == Cases.CHANGED and desired.cases):
        if not (options.gate and (desired.cases or evals)):
            return Choice(move=move, probe=smoke)
        # The gate has asked every case. What is left to learn is whether each role can run the real agent.
        proven = set() if new_spec else {case.role for case in earlier}
        firsts = {case.role: case for case in reversed(smoke) if case.role not in proven}
        return Choice(move=move, gate=True, evals=evals, probe=tuple(reversed(firsts.values())))
    if move == Move.WAY_BACK or cases == Cases.RETURNED:
        return Choice(move=move, probe=smoke, excused=True)
    if move == Move.SAME_SPEC and callees.released:
        return Choice(move=move, probe=smoke, excused=callees.went_back, callees=callees.released)
    return Choice(move=move)


def shipped_after(
    choice: Choice, desired: Definition, record: Record | None, *, probe_passed: bool
) -> tuple[Shipped, Shipped | None]:
    """The current and the previous release, once this one has finished."""
    current, previous = (record.current, record.previous) if record else (None, None)
    if current and choice.move == Move.SAME_SPEC:
        current = replace(current, pairing=desired.pairing)
    same = [each for each in (current, previous) if each and each.pairing == desired.pairing]
    shipped = next((each for each in same if each.passed != ANY_CASES), Shipped(desired.pairing))
    cases = cases_digest(desired)
    # Only the gate asks evals, so with no smoke cases nothing else can vouch for an agent that has some.
    all_asked = len(choice.probe) == len(desired.cases) and bool(desired.cases or not desired.evals.cases)
    if cases == shipped.passed_before:
        shipped = Shipped(desired.pairing, cases)
    elif cases != shipped.passed and (choice.gate or (probe_passed and all_asked)):
        shipped = Shipped(desired.pairing, cases, shipped.passed)
    if current is None or current.pairing != desired.pairing:
        # A spec that was reverted away goes through the gate if it comes again.
        previous = current if choice.move == Move.NEW_SPEC and not same else None
    return shipped, previous


def shipped_after_failure(desired: Definition, record: Record) -> tuple[Shipped | None, Shipped | None]:
    """A spec whose release failed is gated when it is tried again, whatever it had earned."""
    current, previous = record.current, record.previous
    return (
        Shipped(current.pairing) if current and current.pairing == desired.pairing else current,
        None if previous and previous.pairing == desired.pairing else previous,
    )
