"""What the user is shown: an answer's text, its tables and its charts' data, in a form that can be searched."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from agent_provider.evaluation.figures import Figure, figures_in, fold, without_emphasis

_RULE = re.compile(r"[ :|-]*")
# A needle such as 81250 or 81,250. Shorter numbers have only one spelling.
_LONG_NUMBER = re.compile(r"[1-9]\d{3,30}(\.\d+)?|[1-9]\d{0,2}(,\d{3}){1,9}(\.\d+)?")


@dataclass(frozen=True)
class Grid:
    """A table, or a chart's data. Prose is searched as a grid of one cell."""

    rows: Sequence[Sequence[str]]
    columns: Sequence[str] = ()
    title: str = ""

    @cached_property
    def text(self) -> str:
        return "\n".join(filter(None, [self.title, *(" | ".join(row) for row in (self.columns, *self.rows))]))

    @cached_property
    def heading(self) -> "Grid":
        return Grid([[self.title, *self.columns]])

    @cached_property
    def transposed(self) -> "Grid":
        return Grid(list(zip(*self.rows, strict=False)))

    @cached_property
    def _folded_rows(self) -> list[str]:
        return [fold(without_emphasis(" | ".join(row))) for row in self.rows]

    @cached_property
    def _figures(self) -> list[tuple[Figure, int]]:
        cells = ((cell, number) for number, row in enumerate(self.rows) for cell in row)
        return sorted((figure, number) for cell, number in cells for figure in figures_in(cell))

    def rows_with_words(self, words: str) -> set[int]:
        """Whole words only, so that EU is not found in Europe. Scripts without letter case may lack spaces too."""
        needle = fold(without_emphasis(words)).strip()
        holding = [number for number, row in enumerate(self._folded_rows) if needle in row]
        if not holding:
            return set()
        start, end = (edge.isdigit() or edge != edge.upper() for edge in (needle[:1], needle[-1:]))
        pattern = re.compile(r"(?<![^\W_\u2e80-\uffff])" * start + re.escape(needle) + r"(?![^\W_\u2e80-\uffff])" * end)
        return {number for number in holding if pattern.search(self._folded_rows[number])}

    def figures_between(self, low: Decimal, high: Decimal) -> Sequence[tuple[Figure, int]]:
        """Each with the number of its row."""
        start = bisect_left(self._figures, low, key=lambda entry: entry[0].value)
        return self._figures[start : bisect_right(self._figures, high, key=lambda entry: entry[0].value)]


@dataclass(frozen=True)
class Shown:
    text: str = ""
    tables: Sequence[Grid] = ()

    @cached_property
    def parts(self) -> list[str]:
        return [part for part in (self.text, *(table.text for table in self.tables)) if part.strip()]

    @cached_property
    def whole(self) -> str:
        return "\n\n".join(self.parts)

    @cached_property
    def grids(self) -> list[Grid]:
        """The tables, and those that the text draws in Markdown."""
        return [*self.tables, *_markdown_tables(self.text)]

    @cached_property
    def prose(self) -> Grid:
        return Grid([[self.text]])

    @cached_property
    def _folded(self) -> set[str]:
        return {fold(self.whole), fold(without_emphasis(self.whole))}

    def holds(self, needle: str) -> bool:
        """A needle that is only a long number is also found as other spellings of exactly that number."""
        folded = fold(needle)
        if any(folded in text for text in self._folded):
            return True
        if not _LONG_NUMBER.fullmatch(folded):
            return False
        number = Decimal(folded.replace(",", ""))
        return any(grid.figures_between(number, number) for grid in (self.prose, *self.tables))


def _markdown_tables(text: str) -> Iterator[Grid]:
    block: list[str] = []
    for line in (*text.splitlines(), ""):
        if "|" in line:
            block.append(line.strip())
            continue
        if len(block) > 2 and _RULE.fullmatch(block[1]):
            header, _, *rows = ([cell.strip() for cell in row.strip("|").split("|")] for row in block)
            yield Grid(rows, header)
        block = []
