"""Adding, removing and moving the entries of a mapping or list, in block and in flow style. Each gives a whole text."""

import re
from collections.abc import Iterator, Sequence

from agent_provider.pulling.spans import Span, indent_at, line_end, line_start, starts_line
from agent_provider.pulling.spelling import as_block, as_flow, as_json

_TO_COMMA = re.compile(r"(?:\s|#.*)*+,")


def _with_comments(text: str, entry: Span) -> int:
    """Where the comment lines right above an entry begin. Those that open the file are the file's."""
    start = at = line_start(text, entry.entry)
    deepest = entry.entry - start
    while at and re.match(rf" {{0,{deepest}}}#", text[line_start(text, at - 1) : at]):
        at = line_start(text, at - 1)
    return at or start


def adding(text: str, parent: Span, index: int, entry: object, *, json_step: str | None) -> Iterator[str]:
    """`entry` is a mapping of one key or a list of one item, which is to come at `index`."""
    if not parent.children:
        return
    neighbour = parent.children[max(0, index - 1)]
    if parent.style == "flow":
        yield from _adding_in_flow(text, neighbour, entry, first=index == 0, json_step=json_step)
        return
    column = neighbour.entry - line_start(text, neighbour.entry)
    inline = as_json(entry)[1:-1]
    for spelt in (as_block(entry, column), inline if isinstance(entry, dict) else f"- {inline}"):
        if index == 0 and starts_line(text, neighbour.entry):
            at = _with_comments(text, neighbour)
            yield f"{text[:at]}{' ' * column}{spelt}\n{text[at:]}"
        else:
            at = line_end(text, neighbour.end)
            yield f"{text[:at]}\n{' ' * column}{spelt}{text[at:]}"


def _adding_in_flow(text: str, neighbour: Span, entry: object, *, first: bool, json_step: str | None) -> Iterator[str]:
    own_line, indent = starts_line(text, neighbour.entry), indent_at(text, neighbour.entry)
    gap = f"\n{indent}" if own_line else " "
    spellings = [as_json(entry)[1:-1]]
    if json_step is None:
        spellings.insert(0, as_flow(entry)[1:-1])
    elif own_line and json_step:
        spellings.insert(0, as_json(entry, json_step, indent.removesuffix(json_step))[1:-1].strip())
    end = line_end(text, neighbour.end)
    rest = re.fullmatch(r" *(,?) *(#.*)?", text[neighbour.end : end]) if own_line else None
    for spelt in spellings:
        if first:
            yield f"{text[: neighbour.entry]}{spelt},{gap}{text[neighbour.entry :]}"
        elif rest:  # The neighbour keeps the comment on its line.
            yield f"{text[: neighbour.end]}{'' if rest[1] else ','}{rest[0]}{gap}{spelt}{rest[1]}{text[end:]}"
        else:
            yield f"{text[: neighbour.end]},{gap}{spelt}{text[neighbour.end :]}"


def removing(text: str, parent: Span, entry: Span) -> Iterator[str]:
    if len(parent.children) == 1:
        return
    if parent.style == "block":
        rest = text[line_end(text, entry.end) + 1 :]
        if starts_line(text, entry.entry):
            yield text[: line_start(text, entry.entry)] + rest
        else:  # It shares its line with the dash of a list item.
            yield text[: entry.entry] + rest.lstrip()
        return
    before, after = text[: entry.entry], text[entry.end :]
    if comma := _TO_COMMA.match(after):
        after = (comma[0][:-1] + after[comma.end() :]).lstrip(" ")
    elif comma := _TO_COMMA.match(before, parent.children[-2].end):
        before = before[: comma.end() - 1] + before[comma.end() :]
        before = before if starts_line(text, entry.entry) else before.rstrip(" ")
    if starts_line(text, entry.entry) and after.startswith("\n"):
        before = before.rstrip(" \t").removesuffix("\n")
    yield before + after


def reordering(text: str, parent: Span, order: Sequence[int]) -> Iterator[str]:
    """In block style an item takes its comments along."""
    if parent.style == "block":
        extents, floor = [], 0
        for each in parent.children:
            extents.append((max(floor, _with_comments(text, each)), line_end(text, each.end)))
            floor = extents[-1][1] + 1
        yield _exchanged(text, extents, order)
    yield _exchanged(text, [(each.entry, each.end) for each in parent.children], order)


def _exchanged(text: str, extents: Sequence[tuple[int, int]], order: Sequence[int]) -> str:
    pieces, done = [], 0
    for (start, end), source in zip(extents, order, strict=True):
        pieces += [text[done:start], text[slice(*extents[source])]]
        done = end
    return "".join(pieces) + text[done:]
