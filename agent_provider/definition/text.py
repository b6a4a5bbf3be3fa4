"""Values as people write them, and the lines by which two values differ."""

import difflib
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import yaml

from agent_provider.definition.spec import digest

_CONTEXT_LINES = 1
# Past this many changed lines, finding the smallest difference costs more than reading it is worth.
_MAX_COMPARED_LINES = 1500
_MAX_COMPARED_WORDS = 3000
# A line up to this long is shown whole. Of a longer one, the words that changed are shown with some around them.
_WIDTH = 110
_CONTEXT_CHARACTERS = 36
# Each other character is a word of its own, since many languages put no spaces between words.
_WORD = re.compile(r"[A-Za-z0-9]{1,30} ?|.", re.DOTALL)
# Characters that a model reads and a screen does not show. The joiners, which scripts and emoji need, are not here.
_INVISIBLE = re.compile(r"[\xad\u200b\u2060-\u2064\ufeff\U000e0000-\U000e01ef]")
_UNUSUAL_SPACING = re.compile(r"[^\S ]|(?<! ) +$|[\u200c-\u200f]")


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def choose_scalar_style(self) -> str:
        # PyYAML gives up block text over a tab or a trailing space, which YAML itself allows there.
        event: Any = self.event
        return "|" if event.style == "|" and not self.simple_key_context else str(super().choose_scalar_style())


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", text):
        style = '"'
    elif "\n" in text:
        style = "|" if re.match(r"\n* *[^\s]", text) else '"'
    elif re.fullmatch(r"[-+.]?\d[\d.eE+-]*|[yYnN]", text):  # A number or boolean to some other YAML reader.
        style = "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_multi_representer(float, _Dumper.represent_float)


def to_yaml(value: object, *, inline: bool = False) -> str:
    """YAML with prompts as block text and no folded lines."""
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30, default_flow_style=inline)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def lines_of(value: object) -> list[str]:
    if value is None:
        return []
    return (value if isinstance(value, str) else to_yaml(value)).removesuffix("\n").split("\n")


def changed_fields(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    both = old.keys() & new.keys()
    return [field for field in new | old if field not in both or _differ(old[field], new[field])]


def _differ(old: object, new: object) -> bool:
    """Python takes 1, 1.0 and true for equal, and Snowflake does not. The first test is only there to be quick."""
    return repr(old) != repr(new) and digest(old) != digest(new)


def line_diff(old: object, new: object) -> list[str]:
    """Changed lines behind `-` and `+`, with a line of context. No line is long, and no change is left out.

    `@@` stands for lines that did not change, and `…` says that a line goes on.
    """
    before, after = lines_of(old), lines_of(new)
    if before == after:  # They differ in type, or in a final line break.
        before, after = [repr(old)], [repr(new)]
    changes = _changed_spans(before, after, _MAX_COMPARED_LINES)
    lines: list[str] = []
    shown = max(0, changes[0][0] - _CONTEXT_LINES) if changes else len(before)
    for start, end, new_start, new_end in changes:
        between = before[shown:start]
        if len(between) > 2 * _CONTEXT_LINES:
            lines += [*map(_context, between[:_CONTEXT_LINES]), "@@"]
            between = between[-_CONTEXT_LINES:]
        lines += [*map(_context, between), *_replacement(before[start:end], after[new_start:new_end])]
        shown = end
    return [*lines, *map(_context, before[shown : shown + _CONTEXT_LINES])]


def _changed_spans(before: Sequence[str], after: Sequence[str], most: int) -> list[tuple[int, int, int, int]]:
    """Where each change starts and ends in `before`, and in `after`."""
    shorter = min(len(before), len(after))
    head = next((index for index in range(shorter) if before[index] != after[index]), shorter)
    tail = next((index for index in range(shorter - head) if before[-1 - index] != after[-1 - index]), shorter - head)
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    if not 1 < min(len(before), len(after)) <= most:
        return [(head, head + len(before), head, head + len(after))] if before or after else []
    spans = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return [(head + a, head + b, head + c, head + d) for kind, a, b, c, d in spans if kind != "equal"]


def _context(line: str) -> str:
    return f"  {line}" if len(line) <= _WIDTH else f"  {line[:_WIDTH].rsplit(' ', 1)[0]} …"


def _replacement(removed: list[str], added: list[str]) -> Iterator[str]:
    alike = len(removed) == len(added) and _without_spacing(removed) == _without_spacing(added)
    removed, added = ([_visible(line, spacing=alike) for line in side] for side in (removed, added))
    blocks = [(removed, added)]
    if removed and added and max(map(len, (*removed, *added))) > _WIDTH:
        texts = (
            zip(removed, added, strict=True) if len(removed) == len(added) else [("\n".join(removed), "\n".join(added))]
        )
        blocks = [(was.split("\n"), now.split("\n")) for pair in texts for was, now in _excerpts(*pair)]
    for block in blocks:
        for sign, lines in zip("-+", block, strict=True):
            yield from (f"{sign} {part}" for line in lines for part in _wrapped(line))


def _without_spacing(lines: list[str]) -> list[str]:
    return [re.sub(r"[\s\u200c-\u200f]", "", line) for line in lines]


def _visible(line: str, *, spacing: bool) -> str:
    """`spacing` is for lines that would look the same without it."""
    if spacing:
        line = _UNUSUAL_SPACING.sub(lambda match: ascii(match[0])[1:-1].replace(" ", "␣"), line)
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], line)


def _excerpts(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each stretch in which two texts differ, as it was and as it is."""
    if max(len(old), len(new)) <= _WIDTH:
        yield old, new
        return
    words = _WORD.findall(old), _WORD.findall(new)
    old_at, new_at = ([0, *accumulate(map(len, side))] for side in words)
    stretches: list[list[int]] = []
    for start, end, new_start, new_end in _changed_spans(*words, _MAX_COMPARED_WORDS):
        if stretches and old_at[start] - stretches[-1][1] <= 2 * _CONTEXT_CHARACTERS:
            stretches[-1][1::2] = old_at[end], new_at[new_end]
        else:
            stretches.append([old_at[start], old_at[end], new_at[new_start], new_at[new_end]])
    for start, end, new_start, new_end in stretches:
        yield _with_context(old, start, end), _with_context(new, new_start, new_end)


def _with_context(text: str, start: int, end: int) -> str:
    lead, trail = text[max(0, start - _CONTEXT_CHARACTERS) : start], text[end : end + _CONTEXT_CHARACTERS]
    if len(lead) < start:
        lead = "… " + (lead.partition(" ")[2] or lead)
    if end + len(trail) < len(text):
        trail = (trail.rpartition(" ")[0] or trail) + " …"
    return lead + text[start:end] + trail


def _wrapped(line: str) -> list[str]:
    """A pull request's comment does not wrap code, so the end of a long line would be out of sight."""
    if len(line) <= _WIDTH:
        return [line]
    parts = textwrap.wrap(line, _WIDTH - 4, expand_tabs=False, replace_whitespace=False, break_on_hyphens=False)
    return " …\n… ".join(parts).split("\n")


def difference_lines(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Each field that differs, with its changed lines indented below it."""
    lines = []
    for field in changed_fields(old, new):
        lines += [f"{field}:", *(f"  {line}" for line in line_diff(old.get(field), new.get(field)))]
    return lines
