"""A semantic view as a file defines it. We never parse its clauses, and change nothing in it but its own name."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import yaml

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name, quote, spell
from agent_provider.definition.spec import digest

VIEW_PRIVILEGES = ("SELECT", "REFERENCES")
# A scratch copy's name is the view's with an ending, and Snowflake takes 255 characters.
MAX_VIEW_NAME = 200

Form = Literal["sql", "yaml"]

# In a string, a line break may be an escape and a quote may have backslashes before it.
_SPACE = r"(?:\s|\\+[nrt])"


@dataclass(frozen=True)
class View:
    name: Name
    form: Form
    # What follows the name in its CREATE statement, or its YAML less our own keys.
    source: str
    grants: frozenset[Grant] = frozenset()

    @cached_property
    def source_id(self) -> str:
        return digest([self.form, self.source])[:12]

    def source_for(self, suffix: str) -> str:
        """For the view whose name has this ending. Deleting the ending gives the source back."""
        if not suffix:
            return self.source
        source = self.source
        if self.form == "yaml":
            end = next(value.end_mark.index for key, value in yaml_entries(source) if key.value == "name")
            at = len(source[:end].rstrip('\\"'))
            source = source[:at] + suffix + source[at:]
        # A verified query that read the real view would have the gate test the old one.
        return re.sub(query_of(self.name), lambda match: match[0] + suffix, source)


def yaml_entries(text: str) -> list[tuple[yaml.Node, yaml.Node]]:
    """The top-level keys and values, which know their places in the text."""
    documents = (each for each in yaml.compose_all(text, yaml.CBaseLoader) if each.value)
    return list(next(documents).value)


def query_of(view: Name, *, anywhere: bool = False) -> str:
    """A pattern for SQL that reads the view. A match ends with the last letter of its name.

    A short name may be a column or a logical table, so it counts only in SEMANTIC_VIEW(...). The full name counts
    after FROM, or `anywhere`.
    """

    def part(text: str, *, is_last: bool = False) -> str:
        closing, ending = (r'(?=\\*")', r"(?![\w$.])") if is_last else (r'\\*"', "")
        quoted = rf'\\*+"{re.escape(quote(text)[1:-1])}{closing}'
        return f"(?:{quoted}|(?i:{re.escape(text)}){ending})" if spell(text) == text else quoted

    database, schema = (rf"{part(each)}\." for each in view[:2])
    called = rf"(?i:SEMANTIC_VIEW){_SPACE}*\({_SPACE}*(?:(?:{database})?{schema})?"
    before = r"(?<![\w$.])" if anywhere else f"(?i:FROM|JOIN){_SPACE}+"
    return f"(?:{called}|{before}{database}{schema}){part(view.name, is_last=True)}"
