"""What the user is shown: an answer's text, its tables and its charts' data, in a form that can be searched."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from agent_provider.evaluation.figures import Figures
from agent_provider.evaluation.text import fold, rendered

_NUMBER = re.compile(r"(0|[1-9]\d{0,30}|[1-9]\d{0,2}(,\d{3}){1,9})(\.\d+)?")
_IN_NUMBERS = "0123456789.,"
_ONE_NUMBER = re.compile(r"(\d+|\d{1,3}(,\d\d)*(,\d{3})+)(\.\d+)?|(\d+|\d{1,3}(\.\d{3})+)(,\d\d?)?")


@dataclass(frozen=True)
class Grid:
    """A table, or a chart's data."""

    rows: Sequence[Sequence[str]]
    columns: Sequence[str] = ()
    title: str = ""

    @cached_property
    def text(self) -> str:
        return "\n".join(filter(None, [self.title, *(" | ".join(row) for row in (self.columns, *self.rows))]))


@dataclass(frozen=True)
class Shown:
    # In Markdown.
    text: str = ""
    tables: Sequence[Grid] = ()

    @cached_property
    def parts(self) -> list[str]:
        return [part for part in (self.text, *(table.text for table in self.tables)) if part.strip()]

    @cached_property
    def whole(self) -> str:
        return "\n\n".join(self.parts)

    @cached_property
    def _visible_parts(self) -> list[str]:
        return [rendered(self.text).strip(), *(table.text for table in self.tables)]

    @cached_property
    def forms(self) -> list[str]:
        """Each part as the user sees it. A link's address is not seen and can be opened, so also as it was written."""
        return list(dict.fromkeys([*self._visible_parts, self.text]))

    @cached_property
    def figures(self) -> Figures:
        return Figures(*self._visible_parts)

    @cached_property
    def _folded(self) -> list[str]:
        return list(map(fold, self.forms))

    def holds(self, needle: str, *, with_cents: bool = False) -> bool:
        """A number is not found inside another, and a needle that is only a number is found in any spelling.

        `with_cents` also finds a whole amount that has decimals after it.
        """
        folded = fold(needle)
        for text in self._folded:
            for match in re.finditer(f"(?={re.escape(folded)})", text):
                before, _ = _cut_off(text, match.start())
                taken, rest = _cut_off(text, match.start() + len(folded))
                harmless = r"0+" if "." in taken else r"\.\d+" if with_cents else r"\.0+"
                if not before and (not rest or re.fullmatch(harmless, rest)):
                    return True
        return bool(_NUMBER.fullmatch(folded)) and self.figures.spell(Decimal(folded.replace(",", "")))


def _cut_off(text: str, at: int) -> tuple[str, str]:
    """The two parts of a number that this place would cut through. `85000,2021` and `01.03.2024` are not one number."""
    left, right = text[max(0, at - 60) : at], text[at : at + 60]
    left = left[len(left.rstrip(_IN_NUMBERS)) :].lstrip(".,")
    right = right[: len(right) - len(right.lstrip(_IN_NUMBERS))].rstrip(".,")
    cuts = left and right and ((left[-1] + right[0]).isdigit() or _ONE_NUMBER.fullmatch(left + right))
    return (left, right) if cuts else ("", "")
