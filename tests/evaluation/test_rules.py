"""The two rules, on agents whose chance of passing each case is known. Run this file to print the docs' table."""

import random

import pytest

from agent_provider.definition.cases import Case, Expectation, GoldenSet, Turn
from agent_provider.evaluation.rules import Standing, gate_cost, judge_set
from agent_provider.evaluation.verdict import Result, Verdict

PASS, MISS = Result("", Verdict.PASSED, attempts=1), Result("", Verdict.FAILED, attempts=1)
STEADY = [0.9] * 40
UNEVEN = [0.98] * 30 + [0.8] * 6 + [0.5] * 2 + [0] * 2
FALLEN = [0.7] * 40
ONE_BROKEN = [0, *STEADY[1:]]


def golden_set(count, pass_rate=0.8, bare=0):
    """The first `bare` cases expect nothing."""
    turns = (Turn("?", Expectation(contains=["right"] * (number >= bare))) for number in range(count))
    return GoldenSet(tuple(Case(str(number), (turn,)) for number, turn in enumerate(turns)), pass_rate)


def gate(evals, new, old, draw):
    def asker(chances):
        return lambda case: PASS if draw() < chances[int(case.name)] else MISS

    return judge_set(evals, asker(new), old and asker(old), lambda action, trials: list(map(action, trials)))


def runs(outcome):
    return sum(len(trial.attempts) + len(trial.deployed) for trial in outcome.trials)


def simulate(new, old, gates):
    """The share of gates that ship, and the runs for each case."""
    draw, evals = random.Random(1).random, golden_set(len(new))
    shipped, spent = zip(
        *((each.passed, runs(each)) for each in (gate(evals, new, old, draw) for _ in range(gates))), strict=True
    )
    least, most = gate_cost((), evals, lambda _: 1, deployed=True)
    assert least <= min(spent) and max(spent) <= most
    return sum(shipped) / gates, sum(spent) / gates / len(new)


def test_cases_that_expect_nothing_can_lower_the_rate_and_never_lift_it():
    evals = golden_set(20, bare=18)
    assert not gate(evals, [1] * 18 + [0, 0], None, lambda: 0.5).passed
    assert not gate(evals, [0] * 18 + [1, 1], None, lambda: 0.5).passed
    assert gate(evals, [0] + [1] * 19, None, lambda: 0.5).passed
    assert runs(gate(evals, [1] * 20, None, lambda: 0.5)) == gate_cost((), evals, lambda _: 1, deployed=False)[0]


def test_a_spec_that_is_as_good_as_before_ships_cheaply():
    shipped, cost = simulate(STEADY, STEADY, 1500)
    assert shipped >= 0.99 and cost <= 1.5


@pytest.mark.parametrize(("times", "gates", "least"), [(1, 1500, 0.99), (25, 100, 0.95)])
def test_cases_that_never_passed_do_not_block(times, gates, least):
    assert simulate(UNEVEN * times, UNEVEN * times, gates)[0] >= least


@pytest.mark.parametrize("worse", [FALLEN, ONE_BROKEN], ids=["falls", "one breaks"])
def test_a_worse_spec_is_stopped(worse):
    assert simulate(worse, STEADY, 1500)[0] <= 0.03


@pytest.mark.parametrize(
    ("old", "standing", "attempts", "deployed"),
    [([1] * 40, Standing.REGRESSED, 10, 3), ([0] * 40, Standing.STILL_FAILING, 5, 3), (None, Standing.MISSED, 1, 0)],
)
def test_what_becomes_of_a_case_that_never_passes(old, standing, attempts, deployed):
    outcome = gate(golden_set(40), [0] + [1] * 39, old, lambda: 0.5)
    first = outcome.trials[0]
    assert (first.standing, len(first.attempts), len(first.deployed)) == (standing, attempts, deployed)
    assert (outcome.passed, outcome.right, outcome.asked) == (standing != Standing.REGRESSED, 39, 40)


@pytest.mark.parametrize(("right", "rounds", "passed"), [(35, 1, True), (32, 3, True), (31, 3, False), (29, 1, False)])
def test_a_close_rate_is_asked_again(right, rounds, passed):
    outcome = gate(golden_set(40), [1] * right + [0] * (40 - right), None, lambda: 0.5)
    assert (outcome.rounds, outcome.passed) == (rounds, passed)


@pytest.mark.parametrize("pass_rate", [0, 0.5, 0.8, 1])
@pytest.mark.parametrize("count", [1, 2, 4, 40])
def test_the_least_cost_is_that_of_a_clean_sweep(count, pass_rate):
    evals = golden_set(count, pass_rate)
    assert runs(gate(evals, [1] * count, None, lambda: 0.5)) == gate_cost((), evals, lambda _: 1, deployed=False)[0]


if __name__ == "__main__":
    for name, new, old in [
        ("steady", STEADY, STEADY),
        ("uneven", UNEVEN, UNEVEN),
        ("uneven, 1,000 cases", UNEVEN * 25, UNEVEN * 25),
        ("falls to 70%", FALLEN, STEADY),
        ("one breaks", ONE_BROKEN, STEADY),
        ("falls to 80%", [0.8] * 40, STEADY),
        ("falls to 70%, 10 cases", FALLEN[:10], STEADY[:10]),
        ("one falls to 50%", [0.5, *STEADY[1:]], STEADY),
    ]:
        print("{}: ships {:.1%}, {:.1f} runs a case".format(name, *simulate(new, old, 4000)))
