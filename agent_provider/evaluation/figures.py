"""Numbers as people write them, and whether a text shows a number. What a figure means there is for the judge."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from decimal import Decimal
from operator import attrgetter
from typing import NamedTuple

from agent_provider.evaluation.text import tidy_text

# Footnote marks, and the wide comma of a list, which would otherwise join the digits beside them.
_APART = re.compile("[\uff0c\u00b2\u00b3\u00b9\u2070-\u2079]")
_POWERS = {"k": 3, "thousand": 3, "lakh": 5, "crore": 7, "m": 6, "mm": 6, "mn": 6, "mio": 6, "million": 6}
_POWERS |= {"b": 9, "bn": 9, "mrd": 9, "billion": 9, "t": 12, "tn": 12, "trillion": 12}
_POWERS |= {"l": 5, "cr": 7, "\u4e07": 4, "\u5104": 8, "\u4ebf": 8}
_FIGURE = re.compile(
    r"(?<!\d)(?P<digits>\d{1,3}(?:[ ']\d{3}(?!\d)){1,9}(?:[.,]\d{1,40})?"
    r"|\d{1,40}(?:[.,]\d{1,40}){0,12}|(?<![\w.])\.\d{1,40})"
    r"(?P<exponent>[eE][-+]?\d\d?\b)?"
    r"(?:[ -]?(?P<percent>%|(?i:per ?cent))"
    rf"|[ -]?(?P<scale>(?i:{'|'.join(_POWERS)}))(?:(?<=[a-z]{{4}})s)?(?![A-Za-z]))?"
)
_MINUS = re.compile(r"(?<![\w%)])[-\u2013](?:(?:[A-Z]{0,3}[$\u00a3\u00a5\u20a0-\u20bf]|[A-Z]{3}) ?)?$")
_DECIMAL_COMMA = re.compile(r"\d,\d\d?(?![\d,])|\d\.\d{3}[.,]\d")
# A figure with no unit may take one that the answer names elsewhere, as in the heading `Margin (%)` or in `4 to 5%`.
_NAMED_UNITS = {
    -2: re.compile(r"(?i)%|p(?:er|our|or) ?ci?ent|prozent|pct|(?<![a-z])pp\b"),
    -4: re.compile(r"(?i)(?<![a-z])bps?\b|basis point"),
}
# A number that is rounded to two digits is never further off than this.
_MOST_ROUNDING = Decimal("0.05")


class Figure(NamedTuple):
    """One reading of a written number. `4.2M` has the size 4,200,000, two digits and a step of 100,000."""

    size: Decimal
    digits: int
    # The coarsest unit that it can have been rounded to.
    step: Decimal
    minus: bool
    # "%", a word for its scale, or nothing.
    unit: str

    def rounds(self, exact: Decimal) -> bool:
        """Whether this is `exact`, correctly rounded to two or more digits."""
        two_digits = Decimal(1).scaleb(exact.adjusted() - 1)
        return self.digits >= 2 and abs(self.size - exact) * 2 <= min(self.step, two_digits)


class Figures:
    """Every reading of every number in some texts."""

    def __init__(self, *texts: str) -> None:
        self._found = sorted({figure for text in texts for figure in _figures_in(text)})
        self._headings = [3, 6, 9, *(power for power, sign in _NAMED_UNITS.items() if any(map(sign.search, texts)))]

    def _near(self, size: Decimal, share: Decimal) -> list[Figure]:
        start = bisect_left(self._found, size * (1 - share), key=attrgetter("size"))
        return self._found[start : bisect_right(self._found, size * (1 + share), key=attrgetter("size"))]

    def spell(self, number: Decimal) -> bool:
        """Whether one is exactly this number, in any spelling. `300%` is not a way to write 3."""
        return any(each.unit != "%" for each in self._near(number, Decimal(0)))

    def show(self, exact: Decimal, tolerance: Decimal) -> bool:
        """Exactly, correctly rounded, or within the tolerance. A figure with no unit may have it in a heading."""
        for power in (0, *self._headings):
            size = abs(exact).scaleb(-power)
            for figure in self._near(size, max(tolerance, _MOST_ROUNDING)):
                ruled_out = (power and figure.unit) or (figure.minus and exact > 0)
                if not ruled_out and (abs(figure.size - size) <= size * tolerance or figure.rounds(size)):
                    return True
        return False


def _figures_in(text: str) -> Iterator[Figure]:
    text = tidy_text(_APART.sub(" | ", text))
    decimal_commas = bool(_DECIMAL_COMMA.search(text))
    for match in _FIGURE.finditer(text):
        minus = bool(_MINUS.search(text[max(0, match.start() - 8) : match.start()]))
        for plain in _plain_forms(match["digits"], decimal_commas):
            number = Decimal(plain + (match["exponent"] or ""))
            step = Decimal(1).scaleb(int((number if "." in plain else number.normalize()).as_tuple().exponent))
            for power, unit in _units(match):
                yield Figure(number.scaleb(power), len(number.as_tuple().digits), step.scaleb(power), minus, unit)


def _units(match: re.Match[str]) -> list[tuple[int, str]]:
    """Each power of ten that may apply.

    `88.4%` is both 88.4 and 0.884. `4.2M` is also 4.2, for a column in millions, and `412 T-shirts` is 412.
    """
    unit = "%" if match["percent"] else match["scale"] or ""
    return [(power, unit) for power in {0, -2 if match["percent"] else _POWERS.get(unit.casefold(), 0)}]


def _plain_forms(digits: str, decimal_commas: bool) -> list[str]:
    """`1,234` is read the English way, and also the other way where the text has a decimal comma somewhere."""
    if re.search("[ ']", digits):  # One number in groups, or several that stand side by side.
        parts = (
            [form for part in digits.split(" ") for form in _plain_forms(part, decimal_commas)]
            if "'" not in digits
            else []
        )
        return [re.sub("[ ']", "", digits).replace(",", "."), *(part for part in parts if part[0] != "0")]
    forms = []
    if re.fullmatch(r"(\d*|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d+)?", digits):
        forms.append(digits.replace(",", ""))
    if (decimal_commas or not forms) and re.fullmatch(r"(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?", digits):
        forms.append(digits.replace(".", "").replace(",", "."))
    return forms or [part for part in digits.split(",") if re.fullmatch(r"\d+(\.\d+)?", part)]
