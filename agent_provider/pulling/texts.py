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

    lost: list[tuple[_Token, bool]] = []
    added: list[int] = []
    matcher = SequenceMatcher(None, [token.text for token in old], [token.text for token in new])
    for tag, start, end, first, last in matcher.get_opcodes():
        if tag == "equal":
            new[first:last] = old[start:end]
        else:
            lost += [(token, tag == "replace") for token in old[start:end] if token.template]
            added += range(first, last)
    for token, replaced in lost:
        moved = next((index for index in added if new[index] == _Token(token.text)), None)
        if moved is not None:
            new[moved] = token
        elif replaced or set(re.findall(r"\w+", token.text)) & {new[index].text for index in added}:
            # It is dropped only if its text is gone, with nothing in its place and no word of it written anew.
            raise InsidePlaceholder(token.template)

    pieces = []
    for is_template, tokens in groupby(new, lambda token: bool(token.template)):
        text = "".join(token.template or token.text for token in tokens)
        pieces.append(text if is_template else escape(text))
    # A placeholder that is empty in this stack leaves no token when nothing follows it.
    return "".join(pieces) + "".join(word.template for word in kept if not word.text)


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
