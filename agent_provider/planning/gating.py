"""Which tests a release runs, what a failure among them does, and what state then remembers of them."""

from dataclasses import dataclass
from enum import Enum, auto

from agent_provider.definition.agent import Definition, Options
from agent_provider.definition.cases import Case
from agent_provider.planning.existing import Existing
from agent_provider.planning.history import rolled_back_specs, standing_rollback
from agent_provider.planning.record import ANY_CASES, Record, Shipped, cases_digest


class Move(Enum):
    """What a release does to the spec that users get."""

    NEW_SPEC = auto()
    # To a spec that has earned it, which no test may block.
    WAY_BACK = auto()
    # State learns of a rollback, which has put the file's spec in place already.
    CATCH_UP = auto()
    SAME_SPEC = auto()


class OnFailure(Enum):
    UNDO = auto()
    FAIL = auto()
    WARN = auto()


@dataclass(frozen=True)
class Callees:
    """The agents that an agent calls, directly or through others."""

    # The names of those that were released since its cases were last asked.
    released: tuple[str, ...] = ()
    # Whether one took a way back in this run.
    went_back: bool = False


@dataclass(frozen=True)
class Choice:
    move: Move
    gate: bool = False
    # What is asked of the real agent afterwards.
    probe: tuple[Case, ...] = ()
    on_failure: OnFailure = OnFailure.WARN
    # The agents whose release is why it is asked.
    callees: tuple[str, ...] = ()


def _earned_it(shipped: Shipped | None, desired: Definition) -> bool:
    if shipped is None or shipped.spec_id != desired.spec_id:
        return False
    return shipped.passed in (cases_digest(desired), ANY_CASES)


def choose_move(desired: Definition, record: Record | None, existing: Existing | None, *, writes_spec: bool) -> Move:
    """The one place that decides whether the gate may be skipped."""
    if record is None or existing is None:
        return Move.NEW_SPEC
    is_current = record.current is not None and record.current.spec_id == desired.spec_id
    if is_current and not writes_spec:
        return Move.SAME_SPEC
    rollback = standing_rollback(existing)
    if rollback and rollback.note.spec_id == desired.spec_id and not is_current:
        return Move.WAY_BACK if writes_spec else Move.CATCH_UP
    earned = _earned_it(record.current, desired) or _earned_it(record.previous, desired)
    return Move.WAY_BACK if earned and desired.spec_id not in rolled_back_specs(existing) else Move.NEW_SPEC


def choose_tests(move: Move, desired: Definition, options: Options, asked: str, callees: Callees) -> Choice:
    """`asked` is the digest of the smoke cases that were last asked."""
    cases = desired.cases if options.smoke else ()
    match move:
        case Move.NEW_SPEC if options.gate and (desired.cases or (options.evals and desired.evals.cases)):
            # The gate has asked every case. What is left to learn is whether each role can run the real agent.
            first_of_each_role = {case.role: case for case in reversed(cases)}
            return Choice(move, True, tuple(reversed(first_of_each_role.values())), OnFailure.UNDO)
        case Move.NEW_SPEC:
            return Choice(move, False, cases, OnFailure.UNDO)
        case Move.WAY_BACK:
            return Choice(move, False, cases)
        case Move.SAME_SPEC if callees.released or asked != cases_digest(desired):
            return Choice(move, False, cases, OnFailure.WARN if callees.went_back else OnFailure.FAIL, callees.released)
    return Choice(move)


def shipped_after(
    choice: Choice, desired: Definition, record: Record | None, *, probe_passed: bool
) -> tuple[Shipped, Shipped | None]:
    """The current and the previous release, once this one has finished."""
    current, previous = (record.current, record.previous) if record else (None, None)
    same = [each for each in (current, previous) if each and each.spec_id == desired.spec_id]
    passed = next((each.passed for each in same if each.passed != ANY_CASES), "")
    # Only the gate asks evals, so with no smoke cases nothing else can vouch for an agent that has some.
    all_asked = len(choice.probe) == len(desired.cases) and bool(desired.cases or not desired.evals.cases)
    if choice.gate or (probe_passed and all_asked):
        passed = cases_digest(desired)
    if current is None or current.spec_id != desired.spec_id:
        # A spec that was reverted away goes through the gate if it comes again.
        previous = current if choice.move == Move.NEW_SPEC and not same else None
    return Shipped(desired.spec_id, passed), previous


def shipped_after_failure(desired: Definition, record: Record) -> tuple[Shipped | None, Shipped | None]:
    """A spec whose release failed is gated when it is tried again, whatever it had earned."""
    current, previous = record.current, record.previous
    return (
        Shipped(current.spec_id) if current and current.spec_id == desired.spec_id else current,
        None if previous and previous.spec_id == desired.spec_id else previous,
    )
