"""A golden set as a list in YAML or JSON, or as one JSON object on each line."""

import re
from collections.abc import Iterator

from agent_provider.loading import documents
from agent_provider.loading.case_records import Field, Record, key_of
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import Place, Problems, refuse


class CaseList:
    noun = "key"

    def __init__(self, path: str, text: str) -> None:
        self._path, self._text, self._lines = path, text, text.split("\n")

    def records(self, problems: Problems) -> Iterator[Record]:
        for item in self._one_a_line(problems) if self._path.lower().endswith(".jsonl") else self._listed(problems):
            entries = {"ask": item} if isinstance(item.value, str) else item.entries
            if isinstance(item.value, list):
                raise refuse(item.place, "a case is a mapping, such as {ask: ..., contains: ...}. Name its values")
            for title, node in (*entries.items(), *item["expect"].entries.items()):
                if key_of(title) and (node.value is None or node.unquoted):
                    self._check_nothing_is_lost(title, node, problems)
            if item.value not in (None, {}, ""):
                yield Record(item.place, [Field(title, node, node.heading) for title, node in entries.items()])

    def where(self, _: Place) -> str:
        return ""

    def _check_nothing_is_lost(self, title: str, node: Node, problems: Problems) -> None:
        """YAML takes a space and `#` for the start of a comment. A `null` that is written out is an empty cell."""
        start = node.heading.column - 1
        written = self._lines[node.heading.line - 1][start : start + 2000].partition(":")[2].strip()
        if node.value is None and written[:1] in ("", "#"):
            advice = "Give it one or remove it. Text that starts with # needs quotes"
            problems.error(node.heading, f"`{title}` lacks a value. {advice}")
        elif node.text and re.match(r"\s+#\S", written.removeprefix(node.text)):
            problems.warning(node.place, f"`{title}` ends before the #, which starts a comment. Put the text in quotes")

    def _one_a_line(self, problems: Problems) -> Iterator[Node]:
        for number, line in enumerate(self._lines, 1):
            place = Place(self._path, number)
            if line.strip()[:1] not in ("", "{", "#"):
                raise refuse(place, "each line of a .jsonl file is one JSON object. Correct it, or name a list .json")
            yield documents.parse(line, place, problems)

    def _listed(self, problems: Problems) -> list[Node]:
        """The list may stand under one key, such as `cases` or `questions`."""
        root = documents.parse(self._text, Place(self._path), problems)
        if root.value is None or isinstance(root.value, list):
            return root.items
        lists = {title: node for title, node in root.entries.items() if node.items}
        lists = {title: node for title, node in lists.items() if node.items[0].entries} or lists
        if len(lists) != 1 or any(key_of(title) == "ask" for title in root.entries):
            raise refuse(root.place, "the file must be one list of cases. Put '- ' before each, or [ ] around them all")
        for title in root.entries.keys() - lists.keys():
            problems.warning(
                root[title].heading, f"`{title}` is ignored. Only the list of cases is read from this file"
            )
        return next(iter(lists.values())).items
