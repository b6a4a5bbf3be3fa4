"""`${var.NAME}` and `${prompt.NAME}`, replaced in parsed values so that no text can change a file's structure."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from agent_provider.loading.documents import MAX_EXPANDED_CHARACTERS
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import Problems, refuse, suggest

PLACEHOLDER = re.compile(r"\$(?P<literal>\$)?\{(?P<kind>var|prompt)\.(?P<name>[^{}\n$]{1,200})\}")
PROMPTS_FOLDER = "stacks/prompts"
# In one file. More would only bury the first.
_MAX_MISTAKES = 50


def escape(value: Any) -> Any:
    """The value that substitution turns into this one."""
    if isinstance(value, dict):
        return {key: escape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escape(item) for item in value]
    return PLACEHOLDER.sub(lambda match: f"${match[0]}", value) if isinstance(value, str) else value


def placeholders(text: str) -> set[tuple[str, str]]:
    """The kind and name of everything that would be substituted in a text."""
    return {(match["kind"], match["name"]) for match in PLACEHOLDER.finditer(text) if not match["literal"]}


class Substituter:
    """One stack's vars and prompts."""

    def __init__(self, variables: Mapping[str, Node], prompts: Mapping[str, Node], problems: Problems) -> None:
        self._variables = variables
        self._prompts = prompts
        self._problems = problems
        self._filled_prompts: dict[str, str] = {}
        self._added = self._mistakes = 0

    def apply(self, node: Node) -> Node:
        self._added = self._mistakes = 0
        return self._fill(node)

    def text_of(self, node: Node, spelled: Callable[[str], str]) -> str:
        """For a piece of a file that is not parsed. `spelled` writes a value so that it stays text there."""
        return self._text(node, in_prompt=False, spelled=spelled)

    def _fill(self, node: Node) -> Node:
        if isinstance(node.value, dict):
            return node.holding({key: self._fill(item) for key, item in node.value.items()})
        if isinstance(node.value, list):
            return node.holding([self._fill(item) for item in node.value])
        if not isinstance(node.value, str) or "${" not in node.value:
            return node
        whole = PLACEHOLDER.fullmatch(node.value)
        if whole and not whole["literal"] and whole["kind"] == "var" and whole["name"] in self._variables:
            # The var keeps its type, and its line is the one to edit if the value is wrong.
            variable = self._variables[whole["name"]]
            self._grow(node, variable.text)
            return Node(variable.value, variable.place, node.key_place)
        return node.holding(self._text(node, in_prompt=False))

    def _grow(self, node: Node, text: str) -> str:
        self._added += len(text)
        if self._added > MAX_EXPANDED_CHARACTERS:
            limit = f"{MAX_EXPANDED_CHARACTERS:,} characters"
            raise refuse(node.place, f"vars and prompts add more than the limit of {limit}. Shorten them")
        return text

    def _text(self, node: Node, *, in_prompt: bool, spelled: Callable[[str], str] = str) -> str:
        def replace(match: re.Match[str]) -> str:
            name = match["name"]
            if match["literal"]:
                return match[0][1:]
            if match["kind"] == "var" and name in self._variables:
                return self._grow(node, spelled(self._variables[name].text))
            if self._mistakes >= _MAX_MISTAKES:
                return match[0]
            if match["kind"] == "var":
                advice = suggest(name, self._variables, "Set it under `cortex-agents:vars` in the stack's file")
                message = f"the var {name!r} is not set. {advice}"
            elif in_prompt:
                message = f"a prompt cannot use another prompt. Put {match[0]} in the agent's file"
            elif name in self._prompts:
                if name not in self._filled_prompts:
                    self._filled_prompts[name] = self._text(self._prompts[name], in_prompt=True)
                return self._grow(node, spelled(self._filled_prompts[name]))
            else:
                advice = suggest(name, self._prompts, f"Write it in {PROMPTS_FOLDER}/{name}.md")
                message = f"there is no prompt {name!r}. {advice}"
            self._mistakes += 1
            self._problems.error(node.place_of(match.start()), message)
            return match[0]

        return PLACEHOLDER.sub(replace, node.value)
