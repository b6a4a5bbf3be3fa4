"""Whether an answer shows what a reference query returns. No model takes part."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal

from agent_provider.evaluation.shown import Grid, Shown

MAX_VALUES = 200

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d\d?)?")
_ID_COLUMN = re.compile(r"(?i)(^|[_ ])(ID|KEY|CODE|ZIP|NO|NUMBER|SKU)$")
_YEAR_COLUMN = re.compile(r"(?i)YEAR|YR|FY")
_MONTHS = "January February March April May June July August September October November December"
# A number that is rounded to two digits is never further off than this.
_MOST_ROUNDING = Decimal("0.05")


@dataclass(frozen=True)
class ReferenceValue:
    """One cell of the reference. It is shown where its number is, or any of its spellings."""

    text: str
    spellings: Sequence[str] = ()
    number: Decimal | None = None
    # A year or an id, which is wrong when it is only close.
    exact: bool = False

    def rows_in(self, grid: Grid, tolerance: Decimal) -> set[int]:
        rows = {row for spelling in self.spellings for row in grid.rows_with_words(spelling)}
        if (number := self.number) is not None:
            allowed = abs(number) * tolerance
            reach = 0 if self.exact else max(allowed, abs(number) * _MOST_ROUNDING)
            near = grid.figures_between(number - reach, number + reach)
            rows |= {row for figure, row in near if abs(figure.value - number) <= allowed or figure.is_rounded(number)}
        return rows


Reference = Sequence[Sequence[ReferenceValue]]


def read_reference(rows: Sequence[Mapping[str, object]]) -> Reference:
    """NULL and empty text are no values, since nobody can say how an answer would show them."""
    values = (
        [_value(column, cell) for column, cell in row.items() if cell is not None and str(cell).strip()] for row in rows
    )
    return [row for row in values if row]


def _value(column: str, cell: object) -> ReferenceValue:
    text = str(cell).strip()
    if isinstance(cell, bool):
        return ReferenceValue(text, (text, "yes" if cell else "no"))
    if _NUMBER.fullmatch(text):
        number = Decimal(text)
        year = _YEAR_COLUMN.search(column) and 1900 <= number <= 2100
        exact = number == number.to_integral_value() and bool(year or _ID_COLUMN.search(column))
        return ReferenceValue(text, [f"FY{text}"] if year else (), number, exact)
    if re.match(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            whole_day = moment.time() == time()
            return ReferenceValue(
                text,
                _date_spellings(moment.date())
                if whole_day
                else [f"{moment:%Y-%m-%d}{between}{moment:%H:%M}" for between in " T"],
            )
    return ReferenceValue(text, [text])


def _date_spellings(day: date) -> list[str]:
    month, year = _MONTHS.split()[day.month - 1], day.year
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < day.day < 14 else day.day % 10, "th")
    spellings = [day.isoformat(), f"{day}T00:00", f"{day:%d.%m.%Y}", f"{day:%d/%m/%Y}", f"{day:%m/%d/%Y}"]
    spellings.append(f"{day.month}/{day.day}/{year}")
    for name in (month, month[:3]):
        for number in (f"{day.day}", f"{day.day:02}", f"{day.day}{ending}"):
            spellings += [f"{number} {name} {year}", f"{name} {number}, {year}", f"{name} {number} {year}"]
        if day.day == 1:  # What DATE_TRUNC gives for a month.
            spellings.append(f"{name} {year}")
    return spellings


@dataclass(frozen=True)
class Differences:
    # Values that are shown nowhere.
    missing: Sequence[ReferenceValue]
    # Rows whose values are all shown, but which a table pairs up in another way.
    mismatched: Reference


def compare(reference: Reference, shown: Shown, tolerance: float) -> Differences:
    share = Decimal(str(tolerance))
    grids = [shown.prose, *shown.grids, *(grid.heading for grid in shown.grids)]
    missing, mismatched = [], []
    for row in reference:
        absent = [value for value in row if not any(value.rows_in(grid, share) for grid in grids)]
        missing += absent
        tables = shown.grids
        if len(reference) == 1 and all(value.number is not None and not value.exact for value in row):
            tables = [*tables, *(grid.transposed for grid in tables)]  # A few totals are often listed downwards.
        if not absent and not _kept_together(row, tables, share):
            mismatched.append(row)
    return Differences(missing, mismatched)


def _kept_together(row: Sequence[ReferenceValue], tables: Sequence[Grid], tolerance: Decimal) -> bool:
    """Of the tables that show most of the row's values, one must show them side by side."""
    found = [[rows for value in row if (rows := value.rows_in(table, tolerance))] for table in tables]
    most = max(map(len, found), default=0)
    return most < 2 or any(set.intersection(*places) for places in found if len(places) == most)
