"""`result`: the figures, and what is left to the judge."""

from datetime import date, datetime, timedelta, timezone
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agent_provider.doctor.judging import samples
from support.judging import judged
from support.samples import ROOT, texts

ANSWERS = ROOT.parent / "shared/inputs/answers.yaml"


def verdict(rows, text, table=None, agrees=True, calls=None, **expect):
    content = [{"type": "text", "text": text}]
    content += [{"type": "table", "table": {"result_set": {"data": table}}}] if table else []
    return judged({"content": content}, {"result": ["SELECT"], **expect}, rows, agrees, calls).verdict


@pytest.mark.parametrize(
    ("exact", "right", "wrong"),
    [
        (
            7316482,
            [
                "7,316,482",
                "$7.3M",
                "7.3 million",
                "a $7.3-million year",
                "USD7.32m",
                "7,316K",
                "7,3 Mio",
                "7.3 millions",
            ],
            ["7M", "7.4M", "7.30M", "7.3B", "7.3%", "-7,316,482", "7,350,000", "17,316,482", "7,000,000", "7,316,483"],
        ),
        (7316482, ["7\u202f316\u202f482", "7.316.482,00", "73,16,482", "7'316'482", "7,300,000.", "7.316482e6"], []),
        (
            7316482,
            ["**7.3**M", "7\\.3M", "7.3M\u00b9", "| Net ($M) |\n|---|\n| 7.32 |", "In thousands: 7,316"],
            ["7.3K"],
        ),
        (
            Decimal("0.884"),
            ["88.4%", "88 percent", "0.88", ".884", "88,4 %", "Margin (%): 88.4"],
            ["88.4", "0.9", "8.84%"],
        ),
        (88.4, ["88.4%"], ["0.884%"]),
        (-1250, ["-1,250", "\u2212$1,250", "$-1250", "(1,250)", "1,250 less"], ["-1,251"]),
        (1250, ["(1,250)", "1,000-1,250", "- 1,250", "Net (EU)-1,250"], ["-1,250", "\u2212$1,250", "-**1,250**"]),
        (637, ["637.", "640", "637.0", "[1]: 637", "<div>\n637"], ["638", "600", "630", "6370"]),
        (
            637,
            ["637 T-shirts", "637<sup>1</sup>", "<td>637</td><td>4</td>", "120\uff0c637"],
            ["-US$637", "-\u20b9 637"],
        ),
        (0.1 + 0.2, ["0.3", "30%", "30\u201345%", "between 30 and 45 percent", "30 pp", "3,000 bps"], ["30", "0.31"]),
        (7.316482, ["$7.3M"], ["$7.4M"]),
        (7316482, ["732\u4e07\u5186", "\u20b973.2L"], ["731\u4e07"]),
        (21, ["21"], ["twenty-one"]),
        (2024, ["FY2024", "2024-03-05"], ["2025"]),
        ("10482", ["SO-10482"], ["SO-10483"]),
        (1234, ["1.234 items at 2,5"], ["1,235"]),
    ],
)
def test_figures_as_people_write_them(exact, right, wrong):
    assert [text for text in right + wrong if verdict([{"V": exact}], text) == "passed"] == right


@pytest.mark.parametrize("value", [0, -20, 20, 3e-14, 2.99999999999, True, "EU", "007", date(2024, 3, 5), float("nan")])
def test_what_has_many_spellings_is_left_to_the_judge(value):
    assert [verdict([{"V": value}], "So", agrees=agrees) for agrees in (True, False)] == ["passed", "failed"]


def test_tolerance_widens_rounding_and_is_0_by_default():
    assert verdict([{"V": 1234}], "1,235") == verdict([{"V": 1234}], "1,272", tolerance=[0.03]) == "failed"
    assert (
        verdict([{"V": 1234}], "1,271", tolerance=[0.03]) == verdict([{"V": 1234}], "1.2K", tolerance=[0]) == "passed"
    )


def test_the_judge_gets_the_rows_once_and_only_if_the_figures_are_there():
    late = datetime(2026, 3, 1, 23, 30, tzinfo=timezone(timedelta(hours=-8)))
    rows, calls = [{"AT": late, "NET": Decimal("1500.10"), "GAP": 1e-12, "OK": False, "NOTE": None}], []
    assert (verdict(rows, "1,400", calls=calls, rubric=["Is kind"]), calls) == ("failed", [])
    assert verdict(rows, "See below", [["1500.10"]], calls=calls, rubric=["Is kind"], tolerance=[0.01]) == "passed"
    result = {"columns": list(rows[0]), "rows": [["2026-03-01T23:30:00-08:00", "1500.10", "0", False, None]]}
    assert calls == [{"result_1": result | {"tolerance": 0.01}, "rubric_2": "Is kind"}]


NUMBERS = st.builds(lambda digits, places: Decimal(digits).scaleb(-places), st.integers(21, 10**12), st.integers(0, 4))


def written(rounded, scale):
    """At its own precision, so with trailing zeros only where that has them."""
    power, word = scale
    return f"{rounded.scaleb(-power):,f}{word}"


@settings(max_examples=500)
@given(
    NUMBERS,
    st.integers(2, 13),
    st.sampled_from([ROUND_HALF_UP, ROUND_HALF_EVEN]),
    st.sampled_from([(0, ""), (3, "K"), (6, " million"), (9, "bn"), (-2, "%"), (3, "")]),
    st.sampled_from([1, -1]),
    texts,
)
def test_every_correct_rounding_passes_beside_any_text(number, digits, rounding, scale, sign, noise):
    rounded = Context(digits, rounding).plus(number)
    assert verdict([{"V": sign * number}], f"It is {written(rounded, scale)} in all.\n\n{noise}") == "passed"


@settings(max_examples=500)
@given(NUMBERS, st.integers(2, 13), st.sampled_from([(0, ""), (3, "K"), (6, " million")]), st.data())
def test_a_changed_digit_does_not_pass(number, digits, scale, data):
    assume(number > 20 or number % 1)
    _, figures, exponent = Context(digits).plus(number).as_tuple()
    place, digit = data.draw(st.integers(0, len(figures) - 1)), data.draw(st.integers(0, 9))
    changed = Decimal((0, (*figures[:place], digit, *figures[place + 1 :]), exponent))
    # A last digit that becomes 0, or a tie that goes the other way, can make another correct rounding.
    roundings = {
        Context(each, way).plus(number) for each in range(2, 14) for way in ("ROUND_HALF_UP", "ROUND_HALF_DOWN")
    }
    assume(changed not in roundings)
    assert verdict([{"V": number}], f"It is {written(changed, scale)} in all.") == "failed"


def test_only_a_judge_can_find_the_doctors_samples_wrong():
    assert {verdict(each.rows, each.answer) for each in samples()} == {"passed"}
    assert [sum(each.right for each in samples()), len(samples())] == [10, 21]


@pytest.mark.skipif(not ANSWERS.exists(), reason="the answers are not beside this checkout")
def test_answers_that_were_once_misjudged():
    for each in yaml.safe_load(ANSWERS.read_text()):
        rows, answer = each["rows"], each["answer"]
        assert verdict(rows, answer, agrees=each["verdict"] == "passed") == each["verdict"], each
        assert (verdict(rows, answer) == "failed") == (each.get("stopped_by") == "figures"), each
