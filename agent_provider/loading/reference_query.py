"""A case's `result` is SQL that the deploy will run, so it must be one query and nothing else.

It is read as tokens and not parsed, because a parser would refuse some queries that Snowflake accepts.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlglot.tokenizer_core import Token

_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE"}


def one_query(text: str) -> str:
    """The query without its closing semicolon. Raises ValueError with advice."""
    import sqlglot  # Slow to import, and most projects never get here.

    try:
        tokens = sqlglot.tokenize(text, read="snowflake")
    except sqlglot.TokenError:
        raise ValueError("`result` has a quote or a comment that is never closed. Close it") from None
    # Each token as it was typed, so that text in quotes is never taken for a keyword.
    words = [text[token.start : token.end + 1].upper() for token in tokens]
    while words[-1:] == [";"]:
        words.pop()
        text = text[: tokens.pop().start]
    if next((word for word in words if word != "("), "") not in ("SELECT", "WITH"):
        raise ValueError("`result` must be a query that starts with SELECT or WITH. For a fixed text, use `contains`")
    if ";" in words or "->>" in words:
        raise ValueError("`result` holds more than one statement. Keep one query")
    _refuse_calls(words, tokens)
    _check_outer_query(_outside_brackets(words))
    return text.strip()


def _refuse_calls(words: Sequence[str], tokens: Sequence["Token"]) -> None:
    for before, word in pairwise(words):
        if (word == "CALL" and before not in (".", ":")) or (before, word) == ("AS", "PROCEDURE"):
            raise ValueError('`result` may not call a procedure. Use a SELECT, and write a column named CALL as "CALL"')
    if any("SYSTEM$" in token.text.upper() for token in tokens):
        raise ValueError("`result` may not use a SYSTEM$ function, because some of them change the account. Remove it")


def _outside_brackets(words: Sequence[str]) -> list[str]:
    outer, depth = [], 0
    for word in words:
        if depth == 0:
            outer.append(word)
        depth += (word == "(") - (word == ")")
        if depth < 0:
            break
    if depth:
        raise ValueError("the round brackets in `result` do not pair up. Correct the query")
    return outer


def _check_outer_query(words: Sequence[str]) -> None:
    for before, word, after in zip(words, words[1:], [*words[2:], ""], strict=False):
        if word in _WRITES and before not in (".", ":") and after != "(":  # INSERT(...) is a function on text.
            raise ValueError(f"`result` may only read, and this holds {word}. Use a SELECT")
    # Rows arrive by column name, so one of two columns with the same name would never be checked.
    first_select = words[: words.index("FROM")] if "FROM" in words else words
    aliases = Counter(word for before, word in pairwise(first_select) if before == "AS" and word != "(")
    if "UNION" not in first_select and (twice := [alias for alias, times in aliases.items() if times > 1]):
        raise ValueError(f"`result` has two columns named {twice[0]}. Give each its own name")
