"""Where each value of a YAML or JSON text begins and ends, and in which style it is written."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from agent_provider.loading.documents import is_json

_PROPERTIES = re.compile(r"(?:[&!]\S+\s+)*")
_TO_INDICATOR = re.compile(r"(?:\s|#.*|[&!]\S+)*+.")


@dataclass
class Span:
    start: int
    end: int
    # A scalar's first character (' " | >) or "plain", a collection's "flow" or "block", or "alias".
    style: str
    # The anchor that it defines, or that an alias uses.
    anchor: str | None
    text: str = ""
    children: list["Span"] = field(default_factory=list)
    key: "Span | None" = None
    # Where its entry begins, which is at its key or its dash, and where that colon or dash ends.
    entry: int = 0
    lead: int = 0

    def child(self, step: str | int) -> "Span | None":
        if isinstance(step, int):
            return self.children[step] if step < len(self.children) else None
        return next((each for each in self.children if each.key and each.key.text == step), None)

    def walk(self) -> Iterator["Span"]:
        yield self
        for each in self.children:
            yield from each.key.walk() if each.key else ()
            yield from each.walk()


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end


def indent_at(text: str, at: int) -> str:
    line = text[line_start(text, at) : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def starts_line(text: str, at: int) -> bool:
    return not text[line_start(text, at) : at].strip()


def spans(text: str) -> Span:
    """The first document of a text that is known to parse."""
    as_json = is_json(text)
    # JSON allows escapes and characters that YAML does not. Their stand-ins have the same length.
    readable = re.sub(r"\\.|[^\x00-\x7e]", lambda m: "_" * len(m[0]), text).replace("\t", " ") if as_json else text
    events: Iterator[Any] = yaml.parse(readable, yaml.CSafeLoader)

    def read(event: Any) -> Span:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            return Span(start, end, "alias", event.anchor)
        if event.anchor or event.tag:
            start = min(end, _PROPERTIES.match(text, start).end())  # type: ignore[union-attr]
        if isinstance(event, yaml.ScalarEvent):
            if event.style in ("|", ">"):
                keeps_blank_lines = re.match(r".\d?\+", text[start : start + 3])
                body = text[start:end]
                end = line_end(text, start + len(body.removesuffix("\n") if keeps_blank_lines else body.rstrip(" \n")))
            value = json.loads(text[start:end]) if as_json and event.style else event.value
            return Span(start, end, event.style or "plain", event.anchor, value)

        span = Span(start, start, "flow" if event.flow_style else "block", event.anchor)
        while isinstance(item := next(events), yaml.NodeEvent):
            key = read(item) if isinstance(event, yaml.MappingStartEvent) else None
            child = read(next(events) if key else item)
            indicator = _TO_INDICATOR.match(text, key.end if key else span.end)
            child.key, child.lead = key, indicator.end() if indicator else child.start
            child.entry = key.start if key else child.start if event.flow_style else child.lead - 1
            span.children.append(child)
            span.end = child.end
        if event.flow_style and item.end_mark.index > item.start_mark.index:  # `[a: 1]` has a mapping without braces.
            span.end = item.end_mark.index
        return span

    return read(next(event for event in events if isinstance(event, yaml.NodeEvent)))
