"""What a stack needs from its account."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from agent_provider.definition.agent import Definition
from agent_provider.definition.cases import MAX_RUNS
from agent_provider.definition.names import Name
from agent_provider.definition.references import Kind, references
from agent_provider.definition.spec import Json, analyst_tools, mapping, model_of
from agent_provider.loading.settings import Settings

T = TypeVar("T")
Schema = tuple[str, str]


@dataclass(frozen=True)
class Needs:
    schemas: list[Schema]
    models: list[str] = field(default_factory=list)
    # The roles that cases are asked as.
    roles: list[str] = field(default_factory=list)
    tool_warehouses: list[str] = field(default_factory=list)
    semantic_view: tuple[str, ...] = ()
    listing: bool = False
    tags: Mapping[Name, str] = field(default_factory=dict)
    # Empty for the default judge.
    judge_model: str = ""
    needs_judge: bool = False
    max_runs: int = MAX_RUNS
    # The resource of one of the stack's Analyst tools, with its warehouse.
    analyst: Json = field(default_factory=dict)


def needs_of(home: Schema, agents: list[Definition], settings: Settings) -> Needs:
    targets = [target for agent in agents for target in references(agent.name, agent.spec).values() if target.parts]
    cases = [case for agent in agents for case in (*agent.cases, *agent.evals.cases)]
    return Needs(
        schemas=_distinct([home, *((agent.name.database, agent.name.schema) for agent in agents)]),
        models=_distinct(model_of(agent.spec) for agent in agents),
        roles=_distinct(case.role for case in cases if case.role),
        tool_warehouses=_distinct(target.parts[0] for target in targets if target.kind == Kind.WAREHOUSE),
        semantic_view=next((target.parts for target in targets if target.kind == Kind.SEMANTIC_VIEW), ()),
        listing=any(agent.intelligence for agent in agents),
        tags={tag: value for agent in agents for tag, value in agent.tags.items()},
        judge_model=settings.judge_model,
        needs_judge=any(case.judge_calls for case in cases),
        max_runs=settings.max_runs,
        analyst=next((resource for agent in agents for resource in _analyst_resources(agent)), {}),
    )


def _analyst_resources(agent: Definition) -> Iterator[Json]:
    """A view gets its full name, since a scratch agent may be in another schema."""
    targets = references(agent.name, agent.spec)
    for tool in analyst_tools(agent.spec):
        view = targets.get(("tool_resources", tool, "semantic_view"))
        if resource := mapping(agent.spec, "tool_resources", tool):
            yield resource | ({"semantic_view": view.label} if view and view.parts else {})


def _distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))
