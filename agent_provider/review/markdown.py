"""Users' text in Markdown. Inside code it cannot format, link, or notify anyone, so that is where it always goes."""

import re
from collections.abc import Iterable, Sequence

from agent_provider.errors import one_line

_MAX_SPAN = 300
_MAX_LINE = 600
_MAX_BLOCK_LINES = 80
_MAX_LISTED = 12


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters left out)"


def code(value: object) -> str:
    text = one_line(_cut(str(value), _MAX_SPAN)) or " "
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def codes(values: Iterable[object]) -> str:
    listed = list(values)
    rest = f" and {len(listed) - _MAX_LISTED} more" if len(listed) > _MAX_LISTED else ""
    return ", ".join(map(code, listed[:_MAX_LISTED])) + rest


def diff_block(lines: Sequence[str]) -> str:
    body = "\n".join(one_line(_cut(line, _MAX_LINE)) for line in lines[:_MAX_BLOCK_LINES])
    if len(lines) > _MAX_BLOCK_LINES:
        body += f"\n@@ {len(lines) - _MAX_BLOCK_LINES:,} more lines left out"
    fence = _fence(body, 3)
    return f"{fence}diff\n{body}\n{fence}"
