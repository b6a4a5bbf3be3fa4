"""Changes to a YAML or JSON text, by the path of a value. A change is made only if the text then reads as intended."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain
from operator import getitem
from typing import Any

from agent_provider.definition.references import Path
from agent_provider.definition.spec import digest
from agent_provider.loading import documents
from agent_provider.loading.problems import InvalidInput, Place, Problems
from agent_provider.pulling import entries, spelling
from agent_provider.pulling.spans import Span, indent_at, spans, starts_line


class CannotEdit(Exception):
    """`shared` says that other values of the file would change too."""

    def __init__(self, *, shared: bool = False) -> None:
        self.shared = shared


def _read(text: str) -> Any:
    problems = Problems()
    value = documents.parse(text, Place(""), problems).plain()
    problems.raise_errors()
    return value


def _reads_as(text: str, expected: object) -> bool:
    try:
        return digest(_read(text)) == digest(expected)
    except InvalidInput:
        return False


class TextEditor:
    def __init__(self, text: str) -> None:
        self._text, self._data = text, _read(text)
        self._root = spans(text)
        # The text's ending as it was, and as it is here, where it always has a final line break.
        self._ending = ("", "")
        if not text.endswith("\n"):
            # Block text at the very end must not gain that line break, so its header may have to change.
            last = list(self._root.walk())[-1]
            self._take(f"{each}\n" for each in chain([text], self._in_place(last, last.text)))
            self._ending = (text[last.start :], self._text[last.start :])

    @property
    def text(self) -> str:
        was, now = self._ending
        restored = self._text.removesuffix(now) + was if self._text.endswith(now) else self._text.removesuffix("\n")
        return restored if was and _reads_as(restored, self._data) else self._text

    def set(self, path: Path, value: object) -> None:
        self._find(path)
        self.value(path[:-1])[path[-1]] = value
        self._take(self._rewritten(path))

    def add(self, path: Path, value: object, *, after: str | None = None) -> None:
        """An item comes at the index that ends its path. A key comes first, or `after` another."""
        parent, step = self._find(path[:-1]), path[-1]
        if isinstance(step, int):
            self.value(path[:-1]).insert(step, value)
            index, entry = step, [value]
        else:
            self.value(path[:-1])[step] = value
            earlier = None if after is None else parent.child(after)
            index, entry = parent.children.index(earlier) + 1 if earlier else 0, {step: value}  # type: ignore[assignment]
        self._change(path[:-1], entries.adding(self._text, parent, index, entry, json_step=self._json_step))

    def remove(self, path: Path) -> None:
        parent = self._find(path[:-1])
        entry = parent.child(path[-1])
        if entry is None or self._is_used_elsewhere(entry):
            raise CannotEdit(shared=True)
        del self.value(path[:-1])[path[-1]]
        self._change(path[:-1], entries.removing(self._text, parent, entry))

    def rename(self, path: Path, name: str) -> None:
        entry, holder = self._find(path[:-1]).child(path[-1]), self.value(path[:-1])
        if entry is None or entry.key is None:
            raise CannotEdit(shared=True)
        holder[name] = holder.pop(path[-1])
        self._take(self._in_place(entry.key, name, inline=True))

    def reorder(self, path: Path, order: Sequence[int]) -> None:
        parent, items = self._find(path), self.value(path)
        items[:] = [items[index] for index in order]
        self._change(path, entries.reordering(self._text, parent, order))

    def value(self, path: Path) -> Any:
        return reduce(getitem, path, self._data)

    def _find(self, path: Path) -> Span:
        """A value that is about to change, which must be written in one place and used in one."""
        used = {each.anchor for each in self._root.walk() if each.style == "alias"}
        span: Span | None = self._root
        for step in path:
            span = span and span.child(step)  # A key that `<<` brought in is not found.
            if span is None or span.anchor in used:
                raise CannotEdit(shared=True)
        assert span
        return span

    def _is_used_elsewhere(self, span: Span) -> bool:
        defined = {each.anchor for each in span.walk() if each.style != "alias"}
        aliases = (each for each in self._root.walk() if each.style == "alias")
        return any(each.anchor in defined and not span.start <= each.start < span.end for each in aliases)

    @property
    def _json_step(self) -> str | None:
        """What each level of a JSON text is indented by. None for YAML."""
        first = self._root.children[0] if self._root.children else None
        if self._root.style != "flow" or (first and first.key and first.key.style != '"'):
            return None
        if first is None or not starts_line(self._text, first.entry):
            return ""
        return indent_at(self._text, first.entry).removeprefix(indent_at(self._text, self._root.start))

    def _in_place(self, span: Span, value: object, *, inline: bool = False) -> Iterator[str]:
        step = self._json_step
        spellings = [] if step is not None else list(spelling.in_same_style(self._text, span, value))
        if inline:
            spellings += [spelling.as_flow(value)] if step is None else []
            spellings += [spelling.as_json(value, step or None, indent_at(self._text, span.entry))]
        return (self._text[: span.start] + each + self._text[span.end :] for each in spellings)

    def _rewritten(self, path: Path) -> Iterator[str]:
        span, value = self._find(path), self.value(path)
        in_block = bool(path) and self._find(path[:-1]).style == "block"
        yield from self._in_place(span, value, inline=not in_block or (span.style == "flow" and bool(span.children)))
        if in_block:
            yield from spelling.replacing_entry(self._text, span, value)

    def _change(self, path: Path, candidates: Iterable[str]) -> None:
        """A collection that is or becomes empty is written anew, and so is an odd one that has no comment to lose."""
        span = self._find(path)
        plain = not re.search(r"(^|\s)[#&*]", self._text[span.start : span.end])
        self._take(chain(candidates, self._rewritten(path) if plain or not self.value(path) else ()))

    def _take(self, candidates: Iterable[str]) -> None:
        text = next((each for each in candidates if _reads_as(each, self._data)), None)
        if text is None:
            raise CannotEdit
        self._text, self._root = text, spans(text)
