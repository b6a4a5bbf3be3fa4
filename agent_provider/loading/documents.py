"""YAML and JSON text to nodes.

Built on PyYAML's events instead of its loader, which hides duplicate keys, reads `no` as false and has no limits.
Plain scalars are typed as JSON types them: anything else is text.
"""

import json
import math
import re
from collections.abc import Callable
from typing import Any

import yaml

from agent_provider.loading.nodes import MAX_DEPTH, TOO_DEEP, Node, WrittenFloat
from agent_provider.loading.problems import Place, Problems, refuse

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 60_000
MAX_EXPANDED_CHARACTERS = 2_000_000

_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(r"(?!-0$)-?(?:0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_PLAIN_SPACE = "Replace the no-break space with a plain one"
# What to say about a syntax error, by what stands on its line or the one before.
_ADVICE = {
    r"^ *\t": "Indent with spaces, not tabs",
    r"^ *\xa0|[:-]\xa0": _PLAIN_SPACE,
    r"^\s*(//|/\*)": "Remove the comment, or start it with #",
    r"[{\[,] *[\w ]*:? *\$\{": "Inside { } or [ ], put ${...} in quotes",
    "": "Check the indentation, close brackets and quotes, and quote text that holds ': '",
}
# Git's `=======` is left out, because that also underlines a Markdown heading.
_CONFLICT_MARKER = re.compile(r"^(<{7}|>{7}|\|{7})( |$)", re.MULTILINE)
_JSON_ONLY = re.compile(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def decode(path: str, content: bytes, limit: int = MAX_FILE_BYTES) -> str:
    if len(content) > limit:
        raise refuse(Place(path), f"the file is over the limit of {limit:,} bytes. Split or shorten it")
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise refuse(Place(path, line), "the file is not UTF-8. Save it as UTF-8") from None
    if "\0" in text:
        place = Place(path, text.count("\n", 0, text.index("\0")) + 1)
        raise refuse(place, "this line holds a NUL byte, as damaged and UTF-16 files do. Save it as UTF-8 text")
    if marker := _CONFLICT_MARKER.search(text):
        place = Place(path, text.count("\n", 0, marker.start()) + 1)
        raise refuse(place, "this is a merge conflict's marker. Resolve the conflict, or indent a line that is meant")
    return text


def parse(text: str, origin: Place, problems: Problems, *, exact: bool = True) -> Node:
    """Parse text that starts at `origin`. Unless `exact`, its lines are not the file's, and all is placed there."""
    reader = _Reader(as_yaml(text), origin, exact, problems)
    try:
        return reader.document()
    except yaml.MarkedYAMLError as error:
        place = reader.place(error.problem_mark)
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and can reach its own limit before ours.
            raise refuse(place, TOO_DEEP) from None
        # A fence that is indented further than the first line may be part of a prompt.
        margin = re.match(r"(?: *\n)*( *)", text)[1]  # type: ignore[index]
        if fence := re.search(rf"^ {{0,{len(margin)}}}(```|~~~)", text, re.MULTILINE):
            place = origin._replace(line=origin.line + exact * text.count("\n", 0, fence.start()))
            raise refuse(place, "not valid YAML or JSON. Remove the Markdown fence, and any text around it") from None
        unclosed = "end of stream" in str(error.problem) or "simple key" in str(error.context)
        if error.context_mark and unclosed:
            place = reader.place(error.context_mark)
        started = f" ({error.context} from line {reader.place(error.context_mark).line})" if error.context_mark else ""
        line = error.problem_mark.line if error.problem_mark else 0
        nearby = "\n".join(text.split("\n")[max(0, line - 1) : line + 1])
        advice = next(advice for sign, advice in _ADVICE.items() if re.search(sign, nearby, re.MULTILINE))
        raise refuse(place, f"not valid YAML or JSON: {error.problem}{started}. {advice}") from None
    except yaml.reader.ReaderError as error:
        line = origin.line + (text.encode().count(b"\n", 0, error.position) if exact else 0)
        message = f"control character U+{error.character:04X} cannot stand in YAML. Remove or escape it"
        raise refuse(origin._replace(line=line), message) from None


def is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def as_yaml(text: str) -> str:
    """Respell the few things in a JSON text that YAML would refuse, such as an emoji as two escapes."""
    if not is_json(text):
        return text

    def respell(match: re.Match[str]) -> str:
        character = json.loads(f'"{match[0]}"')
        return match[0] if character == "\\" else f"\\U{ord(character):08x}"

    return _JSON_ONLY.sub(respell, text).replace("\t", " ")


def _typed(text: str) -> object:
    if text in _NULLS:
        return None
    number = _NUMBER.fullmatch(text)
    if number is None:
        return _BOOLEANS.get(text, text)
    if not any(number.groups()):
        return int(text)
    value = WrittenFloat(text)
    value.text = text
    return value if math.isfinite(value) else text


class _Reader:
    def __init__(self, text: str, origin: Place, exact: bool, problems: Problems) -> None:
        self._lines = text.split("\n")
        self._next: Callable[[], Any] = yaml.CSafeLoader(text).get_event
        self._origin = origin
        self._exact = exact
        self._problems = problems
        # An alias counts as all that it stands for: its node, values, characters and height.
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}
        self._values = self._characters = self._deepest = 0

    def place(self, mark: yaml.Mark | None) -> Place:
        if mark is None or not self._exact:
            return self._origin
        return Place(self._origin.path, self._origin.line + mark.line, self._origin.column + mark.column)

    def document(self) -> Node:
        root = Node(None, self._origin)
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if root.value is None:
                    root = node
                elif node.value is not None:
                    raise refuse(node.place, "a second YAML document starts here. Give it a file of its own")
        return root

    def _count(self, place: Place, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise refuse(place, TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_EXPANDED_CHARACTERS:
            limits = f"{MAX_VALUES:,} values and {MAX_EXPANDED_CHARACTERS:,} characters"
            raise refuse(place, f"with its aliases expanded, the file is over the limit of {limits}. Shorten it")

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        place = self.place(event.start_mark)  # type: ignore[arg-type]
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise refuse(place, f"*{event.anchor} refers to no finished anchor. Define it above, or quote the text")
            node, values, characters, height = self._anchors[event.anchor]
            self._count(place, values, characters, depth + height)
            return Node(node.value, node.place, block=node.block)

        values, characters, deepest, self._deepest = self._values, self._characters, self._deepest, 0
        self._count(place, 1, len(event.value) if isinstance(event, yaml.ScalarEvent) else 0, depth)
        tag = getattr(event, "tag", None)
        if tag and tag.removeprefix("tag:yaml.org,2002:") not in ("str", "map", "seq"):
            self._problems.error(place, f"the YAML tag {tag!r} is not supported. Remove it, or quote the text")
        if isinstance(event, yaml.ScalarEvent):
            unquoted = not (event.style or tag)
            node = Node(_typed(event.value) if unquoted else event.value, place, None, self._block(event), unquoted)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node([], place)
            while isinstance(item := self._next(), yaml.NodeEvent):
                node.value.append(self._node(item, depth + 1))
        else:
            node = Node(self._entries(depth + 1), place)
        if event.anchor:
            size = (self._values - values, self._characters - characters, self._deepest - depth)
            self._anchors[event.anchor] = (node, *size)
        self._deepest = max(deepest, self._deepest)
        return node

    def _block(self, event: yaml.ScalarEvent) -> Place | None:
        if event.style != "|" or not self._exact or event.start_mark is None:
            return None
        first = event.start_mark.line + 1
        written = self._lines[first : first + event.value.count("\n") + 1]
        indents = (len(raw) - len(line) for raw, line in zip(written, event.value.split("\n"), strict=False) if line)
        return Place(self._origin.path, self._origin.line + first, self._origin.column + next(indents, 0))

    def _entries(self, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        while isinstance(event := self._next(), yaml.NodeEvent):
            key, value = self._node(event, depth), self._node(self._next(), depth)
            name = event.value if isinstance(event, yaml.ScalarEvent) else key.text
            value.key_place = key.place
            if value.unquoted and value.place.line > key.place.line and re.match(r"([a-z_]+:|-)\xa0", value.text):
                raise refuse(value.place, f"YAML takes this line for text, and not for a key or item. {_PLAIN_SPACE}")
            if isinstance(key.value, dict | list):
                self._problems.error(key.place, "a key must be text. Quote a value that starts with { or [")
            elif name == "<<" and not getattr(event, "style", None):
                for source in value.items or [value]:
                    if not isinstance(source.value, dict):
                        self._problems.error(key.place, "<< merges mappings only. Point it at an anchored mapping")
                    merged = source.entries | merged
            elif name in entries:
                first = entries[name].heading.line
                advice = "Remove one, or add the '- ' that starts a new list item"
                self._problems.error(key.place, f"duplicate key {name!r}, first on line {first}. {advice}")
            else:
                entries[name] = value
        return merged | entries
