"""What a reference query returns: the numbers that an answer must show, and the rows that the judge gets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal

from agent_provider.definition.spec import Json

MAX_VALUES = 200

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,40})(\.\d{1,40})?([eE][-+]?\d\d?)?")
# What floating point leaves of a whole number.
_RESIDUE = Decimal("1e-9")
# People write the whole numbers up to this as words, as "none" or as a list, so those are left to the judge.
_MOST_IN_WORDS = 20
_MAX_CELL = 2_000


@dataclass(frozen=True)
class Reference:
    columns: Sequence[str]
    rows: Sequence[Sequence[Decimal | str | bool | None]]

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, object]]) -> "Reference":
        return cls(list(rows[0]) if rows else [], [[_value(cell) for cell in row.values()] for row in rows])

    @property
    def is_empty(self) -> bool:
        return all(cell in (None, "") for row in self.rows for cell in row)

    @property
    def figures(self) -> list[Decimal]:
        numbers = (cell for row in self.rows for cell in row if isinstance(cell, Decimal))
        return [each for each in numbers if abs(each) > _MOST_IN_WORDS or each != each.to_integral_value()]

    def to_data(self, tolerance: float) -> Json:
        """Numbers go as text, since a float would change their digits."""
        rows = [[f"{cell:f}" if isinstance(cell, Decimal) else cell for cell in row] for row in self.rows]
        return {"columns": list(self.columns), "rows": rows, "tolerance": tolerance}


def _value(cell: object) -> Decimal | str | bool | None:
    if cell is None or isinstance(cell, bool):
        return cell
    if isinstance(cell, date | time):
        return cell.isoformat()  # With its zone, if it has one.
    if isinstance(cell, float):
        cell = f"{cell:.15g}"  # The digits after these are what floating point has added.
    text = cell.hex() if isinstance(cell, bytes | bytearray) else str(cell).strip()
    if not _NUMBER.fullmatch(text):
        return text[:_MAX_CELL]
    number = Decimal(text)
    whole = Decimal(int(number.to_integral_value()))
    return whole if abs(number - whole) < _RESIDUE else number
