"""Text and numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

_SAME_CHARACTERS = str.maketrans(
    dict.fromkeys('\u2018\u2019\u201a\u201b\u2032\u02bc\u2039\u203a\u201c\u201d\u201e\u201f\u00ab\u00bb"', "'")
    | dict.fromkeys("\u2010\u2011\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff")
)
_FOOTNOTES = re.compile("[\u00b2\u00b3\u00b9\u2070-\u2079]")
_POWERS = {"k": 3, "thousand": 3, "lakh": 5, "crore": 7, "m": 6, "mm": 6, "mn": 6, "mio": 6, "million": 6}
_POWERS |= {"b": 9, "bn": 9, "mrd": 9, "billion": 9, "t": 12, "tn": 12, "trillion": 12}
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_SMALL_NUMBERS = {word: number for number, word in enumerate(_WORDS.split())}
_SPELLED = re.compile(rf"(?<![\w-])({'|'.join(_SMALL_NUMBERS)})\b(?! (?:hundred|thousand|[mb]illion))", re.IGNORECASE)
# Digits that count nothing: a date's month and day, a time of day, and the number of an item in a list.
_NOT_FIGURES = re.compile(
    r"(?<=\b\d{4})-\d\d-\d\d|\b\d\d?/\d\d?/(?=\d{4})|\b\d\d?:\d\d(?::\d\d)?|(?m:^ {0,8}\d\d?[.)] )"
)
_FIGURE = re.compile(
    r"(?:(?<![A-Za-z\d_.])|(?<=\b[A-Z]{3}))"  # Not the 3 of Q3, but the 4 of USD4.
    r"(?P<digits>\d{1,3}(?:[ ']\d{3}(?!\d)){1,9}(?:[.,]\d{1,40})?|\d{1,40}(?:[.,]\d{1,40}){0,12}|\.\d{1,40})"
    r"(?P<exponent>[eE][-+]?\d\d?\b)?"
    rf"(?: ?(?P<percent>%|(?i:per ?cent))| ?(?P<scale>(?i:{'|'.join(_POWERS)}))\b)?"
)
_MINUS = re.compile(r"(?<![\w%])[-\u2013](?:[$\u20ac\u00a3\u00a5]|[A-Z]{3} ?)?$")
_BRACKET = re.compile(r"\((?:[$\u20ac\u00a3\u00a5]|[A-Z]{3} ?)?$")
_FALL = re.compile(
    r"(?i)\b(down|fell|fall|drop|decreas|declin|loss|lost|lower|less|fewer|below|minus|negative|shr[ai]nk)"
)
_DECIMAL_COMMA = re.compile(r"\d,\d\d?(?![\d,])|\d\.\d{3}[.,]\d")


def tidy_text(text: str) -> str:
    """One form for each letter, one kind of quote and one kind of space. Letter case and line breaks stay."""
    return unicodedata.normalize("NFKC", text).translate(_SAME_CHARACTERS)


def fold(text: str) -> str:
    """The form in which two texts are compared."""
    return re.sub(r"\s+", " ", unicodedata.normalize("NFKC", tidy_text(text).casefold()))


def without_emphasis(text: str) -> str:
    """Users see Markdown rendered, so `**30** days` reads as `30 days`."""
    return text.replace("**", "").replace("`", "")


class Figure(NamedTuple):
    """One reading of a written number. `4.2M` has the value 4,200,000, two digits and a step of 100,000."""

    value: Decimal
    digits: int
    # The coarsest unit that it can have been rounded to.
    step: Decimal

    def is_rounded(self, exact: Decimal) -> bool:
        """Whether this is `exact`, correctly rounded to two or more digits."""
        two_digits = Decimal(1).scaleb(exact.adjusted() - 1)
        return bool(exact) and self.digits >= 2 and abs(self.value - exact) * 2 <= min(self.step, two_digits)


def figures_in(text: str) -> Iterator[Figure]:
    """Every reading of every number: `88.4%` is both 88.4 and 0.884, and `fell 5%` is also -0.05."""
    text = _NOT_FIGURES.sub(" ", tidy_text(_FOOTNOTES.sub(" ", without_emphasis(text))))
    decimal_commas = bool(_DECIMAL_COMMA.search(text))
    for match in _FIGURE.finditer(text):
        before, after = text[max(0, match.start() - 40) : match.start()], text[match.end() : match.end() + 12]
        signs = [1]
        if _MINUS.search(before[-6:]):
            signs = [-1]
        elif (_BRACKET.search(before[-6:]) and after[:1] == ")") or _FALL.search(f"{before} {after}"):
            signs = [1, -1]
        for plain in _plain_forms(match["digits"], decimal_commas):
            number = Decimal(plain + (match["exponent"] or ""))
            unit = Decimal(1).scaleb(int((number if "." in plain else number.normalize()).as_tuple().exponent))
            for power in _powers(match):
                for sign in signs:
                    yield Figure(sign * number.scaleb(power), len(number.as_tuple().digits), unit.scaleb(power))
    for match in _SPELLED.finditer(text):
        if (small := _SMALL_NUMBERS.get(match[1].casefold())) is not None:
            yield Figure(Decimal(small), len(str(small)), Decimal(1))


def _powers(match: re.Match[str]) -> list[int]:
    scale = match["scale"] or ""
    if match["percent"]:
        return [0, -2]
    power = _POWERS.get(scale.casefold(), 0)
    return [power, 0] if scale in ("m", "mm", "t") else [power]  # These are also metres and tonnes.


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
