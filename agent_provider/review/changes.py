"""What changed, traced to where it was written: an agent's file, a shared prompt, a var or a setting.

Showing the cause instead of each stack's result is what lets one change be shown once.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from agent_provider.definition import fields
from agent_provider.definition.spec import mapping, strings
from agent_provider.definition.text import changed_fields, line_diff
from agent_provider.loading.agents import LoadedAgent
from agent_provider.loading.nodes import Node
from agent_provider.loading.settings import Settings
from agent_provider.loading.stack import Stack
from agent_provider.loading.substitution import placeholders
from agent_provider.review.pairs import Pair


class Change(NamedTuple):
    kind: Literal["field", "prompt", "var", "setting"]
    subject: str
    diff: tuple[str, ...]


class Side(NamedTuple):
    stack: Stack
    prompts: Mapping[str, Node]

    def source(self, kind: str, name: str) -> str | None:
        node = (self.prompts if kind == "prompt" else self.stack.config.variables).get(name)
        return node.text if node else None


def _resolved(agent: LoadedAgent | None) -> dict[str, Any]:
    if agent is None:
        return {}
    definition = agent.definition
    simple = ("comment", "profile", "secure", "revision", "intelligence", "alias")
    values = {key: getattr(definition, key) for key in simple} | {"protect": agent.node["protect"].plain()}
    values["grants"] = "\n".join(sorted(map(str, definition.grants)))
    said = {key: value for key, value in values.items() if value or (key == "protect" and value is not None)}
    written_cases = zip(definition.cases, agent.node["smoke"].items, strict=False)
    return (
        said | fields.labelled(definition.spec) | {f"smoke.{case.name}": node.plain() for case, node in written_cases}
    )


def _written(side: Side, agent: LoadedAgent | None) -> dict[str, Any]:
    """The fields that may hold a var or a prompt, before substitution."""
    if agent is None:
        return {}
    template = side.stack.templates[agent.definition.name]
    cases = zip(agent.definition.cases, template["smoke"].items, strict=False)
    simple = {key: template[key].plain() for key in ("comment", "revision")}
    return (
        simple
        | fields.labelled(mapping(template["spec"].plain()))
        | {f"smoke.{case.name}": node.plain() for case, node in cases}
    )


def agent_changes(pair: Pair, base: Side, head: Side) -> Iterator[Change]:
    old, new = pair
    if new is None or (old and not pair.released and (old.definition, old.protect) == (new.definition, new.protect)):
        return
    if old is None:
        yield Change("field", "new agent", (f"+ {new.node.place.path}",))
    before, after = _resolved(old), _resolved(new)
    written_before, written_after = _written(base, old), _written(head, new)
    for field in changed_fields(before, after):
        if field == f"spec.{fields.TOOL_ORDER}" and not _reordered(before.get(field, []), after.get(field, [])):
            continue
        was, now = written_before.get(field), written_after.get(field)
        causes = list(_shared_causes(now, base, head)) if old else []
        if was is not None and was == now and causes:
            yield from causes
        elif was != now and (was is None) == (field not in before) and (now is None) == (field not in after):
            yield Change("field", field, tuple(line_diff(was, now)))
            yield from causes
        else:
            yield Change("field", field, tuple(line_diff(before.get(field), after.get(field))))


def _reordered(before: list[str], after: list[str]) -> bool:
    both = set(before) & set(after)
    return [name for name in before if name in both] != [name for name in after if name in both]


def _shared_causes(written: object, base: Side, head: Side) -> Iterator[Change]:
    used = {found for text in strings(written) for found in placeholders(text)}
    used |= {found for kind, name in used if kind == "prompt" for found in placeholders(head.source(kind, name) or "")}
    for kind, name in sorted(used):
        was, now = base.source(kind, name), head.source(kind, name)
        if was != now:
            yield Change("prompt" if kind == "prompt" else "var", name, _shared_diff(was, now))


@lru_cache(maxsize=256)
def _shared_diff(was: str | None, now: str | None) -> tuple[str, ...]:
    return tuple(line_diff(was, now))


def setting_changes(old: Settings, new: Settings) -> Iterator[Change]:
    """Vars and overrides are left out: they show through the agents that they change."""

    def values(settings: Settings) -> dict[str, Any]:
        data = settings.model_dump(by_alias=True, exclude={"vars", "overrides", "policy", "adopt"})
        return data | settings.model_dump(by_alias=True, include={"policy", "adopt"}, exclude_defaults=True)

    before, after = values(old), values(new)
    for key in changed_fields(before, after):
        yield Change("setting", key, tuple(line_diff(before.get(key), after.get(key))))
