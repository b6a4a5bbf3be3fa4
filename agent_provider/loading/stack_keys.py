"""Mistakes in a stack's keys that Pulumi would pass over: a setting that nobody reads, and more than it can hand on."""

import json
import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.definition.spec import compact
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import Problems
from agent_provider.loading.settings import Policy, Settings
from agent_provider.loading.validation import keys_of

NAMESPACE = "cortex-agents:"
# Pulumi hands a program all of its configuration in one environment variable, and Linux allows that 131,072 bytes.
MAX_CONFIG_BYTES = 120_000


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text[:200].lower())


def _setting(name: str) -> str | None:
    return next((f"{NAMESPACE}{key}" for key in keys_of(Settings) if _letters(key) == _letters(name)), None)


def _is_like_ours(namespace: str) -> bool:
    return SequenceMatcher(None, _letters(namespace).removeprefix("pulumi"), _letters(NAMESPACE)).ratio() > 0.85


def _meant(key: str) -> str | None:
    """The key of ours that this one is, or is a slip for."""
    if key.startswith(NAMESPACE) or key == CONNECTION_KEY:
        return key
    parts = re.fullmatch(r"(.{1,40})[:./](.*)", key)
    return _setting(parts[2]) if parts and _is_like_ours(parts[1]) else None


def check_names(keys: Mapping[str, Node], project: str, problems: Problems) -> None:
    """`keys` have their namespaces. One that was written bare has the project's name."""
    for key, node in keys.items():
        namespace, _, name = key.partition(":")
        meant = _meant(key)
        if namespace == project and meant != key:
            # The project's own program may have keys that are called like ours.
            is_policy = _setting(name) and node.entries and node.entries.keys() <= set(keys_of(Policy))
            meant = _setting(name) if is_policy else _meant(name) or (None if meant in keys else meant)
            if _is_like_ours(name) and node.entries:
                meant = f"{NAMESPACE}{next(iter(node.entries))}"
        if meant and meant != key:
            problems.error(node.heading, f"nothing reads this key, so it has no effect. Write `{meant}`")


def check_places(project: Node, stack: Node, problems: Problems) -> None:
    for key, node in (*_outside_config(project), *_outside_config(stack)):
        if meant := _meant(key) or (_setting(key) if node is stack.entries.get(key) else None):
            problems.error(node.heading, f"nothing reads this key here. Write `{meant}` directly under `config:`")
    for key, node in project["config"].entries.items():
        if key.startswith(NAMESPACE) and node.entries and not node.entries.keys() & {"value", "default", "type"}:
            problems.error(node.heading, f"in this file a mapping has no effect here. Put it under `{key}: value:`")


def _outside_config(file: Node) -> Iterator[tuple[str, Node]]:
    """Keys that are indented one level too little or too much."""
    others = {key: node for key, node in file.entries.items() if key != "config"}
    yield from others.items()
    for node in (*others.values(), *file["config"].entries.values()):
        yield from node.entries.items()


def check_size(keys: Mapping[str, Node], problems: Problems) -> None:
    def encoded(value: object) -> str:
        return re.sub(r"[<>&\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", compact(value))  # As Go does.

    # A mapping or list is JSON text inside the JSON.
    texts = {key: encoded(node.plain()) if node.entries or node.items else node.text for key, node in keys.items()}
    sizes = {key: len(json.dumps(key)) + len(encoded(text).encode()) + 2 for key, text in texts.items()}
    if sum(sizes.values()) > MAX_CONFIG_BYTES:
        size = f"{sum(sizes.values()):,} bytes as Pulumi hands it to a program, and the limit is {MAX_CONFIG_BYTES:,}"
        advice = "Move long text to stacks/prompts/, and write ${prompt.NAME} in its place"
        problems.error(keys[max(sizes, key=sizes.__getitem__)].heading, f"the configuration is {size}. {advice}")
