"""A golden set's CSV file, read as spreadsheets save it, into the same cases that an agent's file can hold."""

import csv
import io
import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple, get_origin

from agent_provider.definition.cases import MAX_EVALS
from agent_provider.loading import documents
from agent_provider.loading.agent_model import Expect, SmokeCase
from agent_provider.loading.files import Files
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import InvalidInput, Place, Problems, refuse, suggest
from agent_provider.loading.substitution import Substituter
from agent_provider.loading.validation import validate_or_none

EVALS_FOLDER = "stacks/evals"

_SUFFIXES = (".csv", ".tsv")
_SEPARATORS = (",", ";", "\t", "|")
_MAX_ROWS_ABOVE_HEADER = 50
_OTHER_NAMES = {"question": "ask", "input_query": "ask"}
_CASE_COLUMNS = ("ask", "name", "role")
_FORMULA_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#ERROR!")
_NUMBER_COLUMNS = ("tolerance", "max_seconds", "max_tokens")


class CaseEntry(NamedTuple):
    """A valid case, and where its parts were written."""

    model: SmokeCase
    node: Node


class _Row(NamedTuple):
    # As a spreadsheet counts. It falls behind the file's line once a cell has held a line break.
    number: int
    line: int
    cells: list[str]


class GoldenFiles:
    """The files under stacks/evals/, with one stack's vars. Each is read once, however many agents name it."""

    def __init__(self, files: Files, variables: Mapping[str, Node], prompts: Mapping[str, Node]) -> None:
        self._files = files
        self._variables = variables
        self._prompts = prompts
        self._read: dict[str, tuple[list[CaseEntry], Problems]] = {}

    def cases(self, file: Node, problems: Problems) -> list[CaseEntry]:
        """`file` is the value of `evals.file`."""
        with problems.catching():
            path = self._find(file)
            if path not in self._read:
                found, entries = Problems(), []
                with found.catching():
                    entries = self._parse(path, found)
                self._read[path] = entries, found
            problems.extend(self._read[path][1])
            return self._read[path][0]
        return []

    def _find(self, file: Node) -> str:
        path = posixpath.normpath(posixpath.join(EVALS_FOLDER, file.text))
        if not path.lower().endswith(_SUFFIXES):
            raise refuse(file.place, f'{file.text!r} is not a .csv file. Save the sheet as "CSV UTF-8", and name that')
        if path not in self._read and path not in (present := self._files.paths(EVALS_FOLDER, deep=True)):
            names = (each.removeprefix(f"{EVALS_FOLDER}/") for each in present)
            advice = suggest(posixpath.basename(path), names, "Put it there")
            raise refuse(file.place, f"there is no file {file.text!r} under {EVALS_FOLDER}/. {advice}")
        return path

    def _parse(self, path: str, problems: Problems) -> list[CaseEntry]:
        header, rows = _table(path, _text(path, self._files.read(path)))
        keys = _keys(path, header, problems)
        found = Problems()
        written = Node([_case_node(path, row, keys, found) for row in rows], Place(path))
        nodes = Substituter(self._variables, self._prompts, found).apply(written).items
        models = [validate_or_none(SmokeCase, node, found) if node.entries else None for node in nodes]
        numbers = {row.line: row.number for row in rows}
        for problem in found:
            place, where = problem.place, ""
            if place.path == path and place.line in numbers:
                title = "".join(header.cells[place.column - 1 : place.column])
                where = f"row {numbers[place.line]}, column {repr(title) if title else place.column}: "
            problems.extend([problem._replace(message=where + problem.message)])
        return [CaseEntry(model, node) for model, node in zip(models, nodes, strict=True) if model]


def _text(path: str, content: bytes) -> str:
    try:
        return documents.decode(path, content)
    except InvalidInput as error:
        place, _, message, _ = error.problems[0]
        advice = '. In a spreadsheet, choose the format "CSV UTF-8"' if "UTF-8" in message else ""
        raise refuse(place, message + advice) from None


def _key(title: str) -> str:
    key = re.sub(r"[\s_-]+", "_", title.casefold())
    return _OTHER_NAMES.get(key, key)


def _columns() -> list[str]:
    return [*_CASE_COLUMNS, *Expect.model_fields]


def _is_list(key: str) -> bool:
    return key in Expect.model_fields and get_origin(Expect.model_fields[key].annotation) is list


def _rows(path: str, text: str, separator: str, *, strict: bool = False) -> Iterator[_Row]:
    """The rows that hold anything, less their empty cells at the end."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    number, line = 1, 1
    try:
        for written in reader:
            cells = [cell.strip() for cell in written]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield _Row(number, line, cells)
            number, line = number + 1, reader.line_num + 1
    except csv.Error as error:
        if strict:
            advice = "Put the whole cell in double quotes, and write each double quote inside it twice"
            if "limit" in str(error):
                advice = "Shorten the cell, or close its double quote"
            raise refuse(Place(path, line), f"row {number} cannot be read as CSV ({error}). {advice}") from None


def _table(path: str, text: str) -> tuple[_Row, list[_Row]]:
    """The header and the rows below it, by the separator under which a header names the most columns."""
    known = set(_columns())
    readings = []
    for separator in _SEPARATORS:
        top = list(islice(_rows(path, text, separator), _MAX_ROWS_ABOVE_HEADER))
        for row in top:
            if "ask" in (keys := set(map(_key, row.cells))):
                # A header of one column shows no separator. Then the right one is any that splits no question.
                fits = len(row.cells) > 1 or all(len(each.cells) == 1 for each in _rows(path, text, separator))
                readings.append(((len(keys & known), len(row.cells), fits), separator, row))
    if not readings:
        advice = "Put a row above the cases that names the columns, one of them `ask` or `question`"
        raise refuse(Place(path), f"the file has no header with a column of questions. {advice}")
    _, separator, header = max(readings, key=lambda reading: reading[0])
    below = (row for row in _rows(path, text, separator, strict=True) if row.number > header.number)
    rows = list(islice((row for row in below if row.cells != header.cells), MAX_EVALS + 1))
    if not rows:
        raise refuse(Place(path, header.line), "the file has a header and no case. Add one row for each question")
    if len(rows) > MAX_EVALS:
        message = f"the file has more than {MAX_EVALS:,} cases, which is the limit. Keep those that matter most"
        raise refuse(Place(path, rows[-1].line), message)
    return header, rows


def _keys(path: str, header: _Row, problems: Problems) -> list[str | None]:
    """The key that each column fills, or None for a column that is ignored."""
    keys: list[str | None] = []
    for column, title in enumerate(header.cells, 1):
        key, place, where = _key(title), Place(path, header.line, column), f"row {header.number}, column {title!r}"
        if key in keys and not _is_list(key):
            problems.error(place, f"{where}: an earlier column is `{key}` too, and a case has only one. Remove one")
        elif key not in _columns() and title:
            advice = suggest(key, _columns(), f"The columns that count are {', '.join(_columns())}")
            problems.warning(place, f"{where}: this column is ignored. {advice}")
        keys.append(key if key in _columns() else None)
    return keys


def _case_node(path: str, row: _Row, keys: list[str | None], problems: Problems) -> Node:
    """The row as it would stand in an agent's file. Empty if it cannot be a case, which has been reported."""
    start = Place(path, row.line, keys.index("ask") + 1)
    if len(row.cells) > len(keys):
        advice = "Name this column in the header, or put text that holds the separator in double quotes"
        problems.error(start._replace(column=len(keys) + 1), f"the row has more cells than the header. {advice}")
        return Node({}, start)
    case: dict[str, Node] = {}
    expect: dict[str, Node] = {}
    for column, (key, cell) in enumerate(zip(keys, row.cells, strict=False), 1):
        if key is None or not cell:
            continue
        place = start._replace(column=column)
        if cell in _FORMULA_ERRORS:
            problems.error(place, f"{cell} is what a spreadsheet shows for a broken formula. Correct the cell")
        if _is_list(key):
            items = [Node(line.strip(), place) for line in cell.split("\n") if line.strip()]
            expect.setdefault(key, Node([], place)).value.extend(items)
        elif key in _CASE_COLUMNS:
            case[key] = Node(cell, place)
        else:
            expect[key] = Node(_number(key, cell) if key in _NUMBER_COLUMNS else cell, place)
    if "ask" not in case:
        problems.error(start, "the question is empty. Write one, or remove the row")
        return Node({}, start)
    return Node(case | {"expect": Node(expect, start)}, start)


def _number(key: str, cell: str) -> str:
    """A number as a spreadsheet shows it, in the form that validation reads. Anything else is left to be refused."""
    if key == "max_tokens" and re.fullmatch(r"\d{1,3}([,.'\u2019\s]\d{3})+", cell):
        return re.sub(r"\D", "", cell)
    if key == "max_seconds" and re.fullmatch(r"[1-9]\d*,\d{3}", cell):
        return cell  # One second or a thousand.
    plain = cell.replace(",", ".")
    if key == "tolerance" and (percent := re.fullmatch(r"(\d*\.?\d+)\s*%", plain)):
        return f"{percent[1]}e-2"
    return plain
