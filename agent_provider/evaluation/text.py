"""Text in the form in which a user sees it, and in which two texts are compared."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_SAME_CHARACTERS = str.maketrans(
    dict.fromkeys('\u2018\u2019\u201a\u201b\u2032\u02bc\u2039\u203a\u201c\u201d\u201e\u201f\u00ab\u00bb"', "'")
    | dict.fromkeys("\u2010\u2011\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff")
)
# Any other tag, such as a cell or a footnote, parts the text on its two sides.
_STYLE_TAG = re.compile(r"</?(a|b|i|u|em|strong|span|code|mark|font)\b", re.IGNORECASE)


def tidy_text(text: str) -> str:
    """One form for each letter, one kind of quote and one kind of space. Letter case and line breaks stay."""
    return unicodedata.normalize("NFKC", text).translate(_SAME_CHARACTERS)


def fold(text: str) -> str:
    """The form in which two texts are compared."""
    return re.sub(r"\s+", " ", unicodedata.normalize("NFKC", tidy_text(text).casefold()))


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # A preview never needs it.

    # A line such as `[1]: 412` would be taken for a link's definition, and a tag would hide the lines below it.
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(["reference", "html_block"])
    parser.parse("*Its rules are compiled at their first use, which threads must not do at once.*")
    return parser


def rendered(markdown: str) -> str:
    """`**30** days` reads as `30 days`, and `PAY\\_BAND` as `PAY_BAND`."""
    return "".join(_visible(_markdown().parse(markdown)))


def _visible(tokens: Sequence["Token"]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _visible(token.children)
        elif token.type == "html_inline":
            yield "" if _STYLE_TAG.match(token.content) else "\n"
        elif token.type == "list_item_open" and token.info:
            yield f"{token.info}{token.markup} "
        elif token.type in ("th_close", "td_close"):
            yield " | "
        elif token.type.endswith("break") or (token.block and token.nesting < 0):
            yield "\n"
        else:
            yield token.content
