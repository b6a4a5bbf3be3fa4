from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.judging import judged
from support.samples import texts


def verdict(rows, text, table=None, **expect):
    content = [{"type": "text", "text": text}]
    content += [{"type": "table", "table": {"result_set": {"data": table}}}] if table else []
    return judged({"content": content}, {"result": ["SELECT"], **expect}, rows).verdict


@pytest.mark.parametrize(
    ("exact", "right", "wrong"),
    [
        (
            4234567,
            [
                "4,234,567",
                "$4.2M",
                "4.2 million",
                "USD4.23m",
                "4\u202f234\u202f567",
                "4.234.567,00",
                "4,2 Mio",
                "42,34,567",
            ],
            ["4M", "4.3M", "4.20M", "4.2B", "4.2", "-4,234,567", "4,361,604", "14,234,567"],
        ),
        (4234567, ["4'234'567", "about 4,200,000.", "**4.2**M", "4.2M\u00b9", "4.234567e6"], ["4,000,000", "X4234567"]),
        (Decimal("0.884"), ["88.4%", "88 percent", "0.88", ".884", "88,4 %"], ["88.4", "0.9", "8.84%", "89.9%"]),
        (88.4, ["88.4%"], ["0.884%"]),
        (-1250, ["-1,250", "\u2212$1,250", "$-1250", "(1,250)", "a loss of 1,250"], ["1,250", "1,000-1,250"]),
        (
            3,
            ["3 orders", "Three orders", "3.0"],
            ["Q3", "on 2024-03-05", "13", "twenty-three", "3. Item", "at 3:15", "0.3"],
        ),
        (0, ["0 orders", "zero", "0.00"], ["10", "0.1"]),
        (1234, ["1.234 items at 2,5"], ["1.234"]),
        ("EU", ["the eu region"], ["Europe"]),
        ("\u6771\u4eac", ["\u58f2\u4e0a\u306f\u6771\u4eac\u3067\u3059"], ["\u4eac\u90fd"]),
        ("007", ["agent 007"], ["agent 7"]),
        (date(2024, 3, 5), ["2024-03-05", "March 5th, 2024", "5 Mar 2024"], ["15 March 2024", "March 2024"]),
        (date(2024, 3, 1), ["in March 2024"], ["March 2025"]),
        (True, ["Yes, it is"], ["No"]),
    ],
)
def test_values_as_people_write_them(exact, right, wrong):
    assert [text for text in right + wrong if verdict([{"V": exact}], text) == "passed"] == right


def test_tolerance_is_a_share_and_never_applies_to_a_year_or_an_id():
    assert verdict([{"V": 1234}], "1,271") == "failed"
    assert verdict([{"V": 1234}], "1,271", tolerance=[0.03]) == "passed"
    assert verdict([{"V": 1234}], "1,235", tolerance=[0]) == "failed"
    assert verdict([{"YEAR": 2024}], "2025") == verdict([{"ORDER_ID": 10482}], "10483") == "failed"
    assert verdict([{"LAST_YEAR": 51234}], "51K") == "passed"


REGIONS = [{"REGION": "North", "NET": 1500, "NOTE": None}, {"REGION": "South", "NET": 620, "NOTE": None}]


@pytest.mark.parametrize(
    ("text", "table", "expected"),
    [
        ("See below", [["South", "620.00", "x"], ["North", "1500.00", "y"], ["West", "9", "z"]], "passed"),
        ("North made 1.5K and South 620", None, "passed"),
        ("North made 1.5K and South 620", [["North", "Jan", "700"], ["South", "Jan", "300"]], "passed"),
        ("North made 620 and South 1,500", [["North", "620"], ["South", "1500"]], "failed"),
        ("| Region | Net |\n|---|--:|\n| North | 620 |\n| South | 1,500 |", None, "failed"),
        ("| Region | Net |\n|---|--:|\n| **North** | 1,500 |\n| South | 620 |", None, "passed"),
        ("| North | South |\n|---|---|\n| 1,500 | 620 |", None, "passed"),
        ("See below", [["North", "1500"]], "failed"),
    ],
)
def test_a_rows_values_share_a_row(text, table, expected):
    assert verdict(REGIONS, text, table) == expected


def test_totals_may_be_listed_downwards():
    assert verdict([{"NET": 1500, "ORDERS": 62}], "So", [["Net", "1500"], ["Orders", "62"]]) == "passed"


@given(st.integers(1000, 10**12), texts)
def test_a_figure_is_found_beside_any_text_and_one_six_percent_off_is_not(number, noise):
    assert verdict([{"V": number}], f"{noise} so it is {number:,} in all") == "passed"
    assert verdict([{"V": number}], f"{number * 1.06:,.0f}") == "failed"
