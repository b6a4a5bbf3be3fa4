"""Ways to write a value where another stood, the one most like the old first.

None of them has to be right: the editor takes the first that reads back as the value.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from agent_provider.definition.text import to_yaml
from agent_provider.pulling.spans import Span, indent_at, line_end, line_start

_NOT_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_BLOCK_HEADER = re.compile(r"[|>][-+\d]*")


def carried(old: Sequence[str], written: Sequence[str], new: Sequence[str], write: Callable[[str], str]) -> list[str]:
    """The pieces of `new`, each as it was `written` if `old` had it too."""
    pieces: list[str] = []
    for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        pieces += written[start:end] if tag == "equal" else map(write, new[first:last])
    return pieces


def as_json(value: object, step: str | None = None, indent: str = "") -> str:
    """JSON that is also YAML. With a `step`, it has a line for each value."""
    text = json.dumps(value, ensure_ascii=False, indent=step).replace("\n", f"\n{indent}")
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def as_flow(value: object) -> str:
    return to_yaml([value], inline=True).strip()[1:-1]


def as_block(value: object, column: int) -> str:
    """Block YAML whose first line stands at this column."""
    return re.sub(r"\n(?=.)", "\n" + " " * column, to_yaml(value).removesuffix("\n"))


def in_same_style(text: str, span: Span, value: object) -> Iterator[str]:
    """What could stand between the span's start and end."""
    if not isinstance(value, str):
        return
    written = text[span.start : span.end]
    if span.style in ("|", ">"):
        yield from _block_texts(written, span, value, " " * (span.entry - line_start(text, span.entry) + 2))
        return
    quote = span.style if span.style in ("'", '"') else ""

    def escaped(piece: str) -> str:
        return as_json(piece)[1:-1] if quote == '"' else piece.replace("'", "''") if quote else piece

    if "\n" in written and span.style != "block":
        body = written[len(quote) : len(written) - len(quote)]
        yield quote + _refolded(body, span.text, value, indent_at(text, span.end), escaped) + quote
    if quote == '"' or (quote and "\n" not in value):
        yield quote + escaped(value) + quote


def _block_texts(written: str, span: Span, value: str, default_indent: str) -> Iterator[str]:
    head, _, body = written.partition("\n")
    header = _BLOCK_HEADER.match(head)[0]  # type: ignore[index]
    old, new = span.text.removesuffix("\n"), value.removesuffix("\n")
    margins = re.search(r"(?m)^( *)\S", body), re.search(r"(?m)^( *)\S", old)
    indent = margins[0][1][len(margins[1][1]) :] if margins[0] and margins[1] else default_indent
    chomp = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
    rest = header[1:].strip("+-") + chomp + head[len(header) :]
    if span.style == ">" and body.startswith(indent):
        yield f">{rest}\n{indent}{_refolded(body[len(indent) :], old, new, indent, str)}"
    lines = body.split("\n")
    same = old.split("\n") if span.style == "|" and len(lines) == old.count("\n") + 1 else []
    yield "\n".join([f"|{rest}", *carried(same, lines, new.split("\n"), lambda line: line and indent + line)])


def _refolded(body: str, old: str, new: str, indent: str, escaped: Callable[[str], str]) -> str:
    """Text that YAML folds, with the line breaks of its unchanged words left where they were."""

    def write(piece: str) -> str:
        return f"{piece}\n{indent}" if piece.startswith("\n") else escaped(piece)

    before, written, after = (re.split(r"([ \n]+)", each) for each in (old, body, new))
    return "".join(carried(before if len(before) == len(written) else [], written, after, write))


def replacing_entry(text: str, span: Span, value: object) -> Iterator[str]:
    """The whole text, with another value after a key or dash of a block collection. Its line keeps its comment."""
    end = line_end(text, span.end)
    first_line = text[span.lead : line_end(text, span.lead)]
    starts_below = span.style in ("|", ">") or span.start > span.lead + len(first_line)
    beside = first_line if starts_below else text[span.end : end]
    comment = re.search(r"\s+#.*|$", beside)[0]  # type: ignore[index]
    column = span.entry - line_start(text, span.entry)
    block = as_block({"k": value}, column)[2:] if span.key else as_block([value], column)[1:]
    for spelt in (block, f" {as_json(value)}"):
        first, line_break, rest = spelt.partition("\n")
        yield f"{text[: span.lead]}{first}{comment}{line_break}{rest}{text[end:]}"
