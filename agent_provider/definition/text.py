"""Values as people write them, and the lines by which two values differ."""

import difflib
import re
from typing import Any

import yaml

from agent_provider.definition.spec import digest

_CONTEXT_LINES = 1
# Past this many changed lines, finding the smallest difference costs more than reading it is worth.
_MAX_COMPARED_LINES = 1500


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
    return [field for field in new | old if field not in both or digest(old[field]) != digest(new[field])]


def line_diff(old: object, new: object) -> list[str]:
    """Changed lines behind `-` and `+`, with a line of context, and `@@` where lines were left out."""
    before, after = lines_of(old), lines_of(new)
    if before == after:  # They differ in type, or in a final line break.
        return [f"- {old!r:.2000}", f"+ {new!r:.2000}"]
    shorter = min(len(before), len(after))
    head = next((index for index in range(shorter) if before[index] != after[index]), shorter)
    tail = next((index for index in range(shorter - head) if before[-1 - index] != after[-1 - index]), shorter - head)
    head, tail = max(0, head - _CONTEXT_LINES), max(0, tail - _CONTEXT_LINES)
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    if min(len(before), len(after)) > _MAX_COMPARED_LINES:
        return [f"- {line}" for line in before] + [f"+ {line}" for line in after]
    hunks = list(difflib.unified_diff(before, after, n=_CONTEXT_LINES, lineterm=""))[3:]
    return ["@@" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in hunks]


def difference_lines(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Each field that differs, with its changed lines indented below it."""
    lines = []
    for field in changed_fields(old, new):
        lines += [f"{field}:", *(f"  {line}" for line in line_diff(old.get(field), new.get(field)))]
    return lines
