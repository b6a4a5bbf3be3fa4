"""An edit to a text that holds `${var.X}` or `${prompt.X}`, carried back to the text as its file has it."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from agent_provider.loading.substitution import PLACEHOLDER, escape, placeholders

# A placeholder is kept or lost with the whole word that it stands in, so that 60 is never found again in 600.
_WORD = r"[\w-]"
_TEMPLATE_WORD = re.compile(rf"(?:{PLACEHOLDER.pattern}|{_WORD})+|.", re.DOTALL)


class InsidePlaceholder(Exception):
    """The edit is to text that a var or prompt gave."""

    def __init__(self, template: str) -> None:
        self.template = template


class _Token(NamedTuple):
    text: str
    # How the file writes it, if that takes a placeholder.
    template: str = ""


def with_edit(template: str, edited: str, fill: Callable[[str], str]) -> str:
    """The template that `fill` turns into `edited`, with the placeholders of this one."""
    kept = list(_words(template, fill))
    split = _splitter({word.text for word in kept if word.template})
    old = [
        token for word in kept if word.text for token in ([word] if word.template else map(_Token, split(word.text)))
    ]
    new = list(map(_Token, split(edited)))

    # A plain word or a number can turn up again by chance, so it is known by the words beside it.
    def is_same_use(was: int, first: int, last: int) -> bool:
        before, after = _neighbours(old, was, was + 1), _neighbours(new, first, last)
        return not (_could_be_chance(old, was) and before) or not before.isdisjoint(after)

    lost: list[tuple[int, bool]] = []
    added: list[int] = []
    matcher = SequenceMatcher(None, [token.text for token in old], [token.text for token in new])
    for tag, start, end, first, last in matcher.get_opcodes():
        for was in (index for index in range(start, end) if old[index].template):
            at = first + was - start
            if tag == "equal" and is_same_use(was, at, at + 1):
                new[at] = old[was]
            else:
                lost.append((was, tag == "replace" and is_same_use(was, first, last)))
        added += () if tag == "equal" else range(first, last)
    for was, replaced in lost:
        token = old[was]
        moved = next((at for at in added if new[at] == _Token(token.text) and is_same_use(was, at, at + 1)), None)
        rewritten = set(re.findall(r"\w+", token.text)) & {new[at].text for at in added}
        if moved is not None:
            new[moved] = token
        elif replaced or (rewritten and not _could_be_chance(old, was)):
            # It is dropped only if its text is gone, with nothing in its place and no word of it written anew.
            raise InsidePlaceholder(token.template)

    pieces = []
    for is_template, tokens in groupby(new, lambda token: bool(token.template)):
        text = "".join(token.template or token.text for token in tokens)
        pieces.append(text if is_template else escape(text))
    # A placeholder that is empty in this stack leaves no token when nothing follows it.
    return "".join(pieces) + "".join(word.template for word in kept if not word.text)


def _could_be_chance(tokens: list[_Token], at: int) -> bool:
    """A name such as SALES_DEV cannot, and nor can a part of a dotted name."""
    before, after = (
        "".join(token.text for token in side) for side in (tokens[max(at - 2, 0) : at], tokens[at + 1 : at + 3])
    )
    dotted = re.search(r"\w\.$", before) or re.match(r"\.\w", after)
    return not dotted and bool(re.fullmatch(r"[\d.,]+|[A-Za-z][a-z]*", tokens[at].text))


def _neighbours(tokens: list[_Token], start: int, end: int) -> set[tuple[int, str]]:
    """The nearest word on each side of these tokens, in their sentence."""
    found = set()
    for side, indexes in enumerate((range(start - 1, -1, -1), range(end, len(tokens)))):
        nearest = next((tokens[at].text for at in indexes if re.search(r"[\w.!?\n]", tokens[at].text)), "")
        if re.search(r"\w", nearest):
            found.add((side, nearest.casefold()))
    return found


def _words(template: str, fill: Callable[[str], str]) -> Iterator[_Token]:
    """Each word that holds a placeholder, and the text between such words."""
    waiting = ""
    words = []
    for match in _TEMPLATE_WORD.finditer(template):
        written = waiting + match[0]
        text = fill(written) if "${" in written else written
        waiting = "" if text else written
        if text:
            words.append(_Token(text, written if placeholders(written) else ""))
    for is_template, group in groupby(words, lambda word: bool(word.template)):
        run = list(group)
        yield from run if is_template else [_Token("".join(word.text for word in run))]
    if waiting:
        yield _Token("", waiting)


def _splitter(filled: set[str]) -> Callable[[str], list[str]]:
    """Splits into words and single characters, but leaves whole what a placeholder gave."""

    def whole(text: str) -> str:
        left, right = re.match(_WORD, text[0]), re.match(_WORD, text[-1])
        return f"{f'(?<!{_WORD})' if left else ''}{re.escape(text)}{f'(?!{_WORD})' if right else ''}"

    choices = [whole(text) for text in sorted(filled, key=lambda text: (-len(text), text)) if text]
    return re.compile("|".join([*choices, f"{_WORD}+", "."]), re.DOTALL).findall
