"""A parsed value that remembers where each of its parts was written."""

import gc
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent_provider.loading.problems import Place, refuse

MAX_DEPTH = 64
TOO_DEEP = f"values nest more than {MAX_DEPTH} deep, which is the limit. Flatten them"


def relax_garbage_collection() -> None:
    """A fleet is a great many small objects that all stay alive, and looking them over again and again is slow."""
    gc.set_threshold(100_000)


class WrittenFloat(float):
    """Keeps its spelling, so that `1.10` in a text field does not become `1.1`."""

    text: str


def as_text(value: object) -> object:
    """A number or boolean as the text that was typed. Anything else is left for validation to judge."""
    if isinstance(value, WrittenFloat):
        return value.text
    return str(value).lower() if isinstance(value, int | float) else value


@dataclass(slots=True)
class Node:
    """`value` is a scalar, a list of nodes or a dict of nodes. Looking into the wrong kind finds nothing."""

    value: Any
    place: Place
    key_place: Place | None = None
    # Where the first character of `|` block text stands, which lets us point inside it.
    block: Place | None = None
    unquoted: bool = False

    @property
    def entries(self) -> dict[str, "Node"]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list["Node"]:
        return self.value if isinstance(self.value, list) else []

    @property
    def text(self) -> str:
        text = as_text(self.value)
        return text if isinstance(text, str) else ""

    @property
    def heading(self) -> Place:
        """The place of this value's key, if it has one."""
        return self.key_place or self.place

    def __getitem__(self, key: str) -> "Node":
        return self.entries.get(key) or Node(None, self.heading)

    def holding(self, value: object) -> "Node":
        return Node(value, self.place, self.key_place)

    def at(self, path: Iterable[str | int]) -> "Node":
        """Follow the steps of the path that exist."""
        node = self
        for step in path:
            if isinstance(step, int) and step < len(node.items):
                node = node.items[step]
            elif step in node.entries:
                node = node.entries[str(step)]
        return node

    def place_of(self, offset: int) -> Place:
        """Where a character of this text was written, as nearly as is known."""
        if self.block is None:
            return self.place
        line_start = self.value.rfind("\n", 0, offset) + 1
        line = self.block.line + self.value.count("\n", 0, offset)
        return Place(self.block.path, line, self.block.column + offset - line_start)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value


def from_python(value: object, place: Place, depth: int = 0) -> Node:
    if depth > MAX_DEPTH:
        raise refuse(place, TOO_DEEP)
    if isinstance(value, Mapping):
        return Node({str(key): from_python(item, place, depth + 1) for key, item in value.items()}, place)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return Node([from_python(item, place, depth + 1) for item in value], place)
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return Node(value, place)
    raise refuse(place, f"{value!r:.80} cannot be written as JSON. Use text, numbers, lists and dicts")
