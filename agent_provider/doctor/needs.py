"""What a stack needs from its account."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.definition.references import Kind, references
from agent_provider.definition.spec import model_of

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
    has_rubrics: bool = False


def needs_of(home: Schema, agents: list[Definition], judge_model: str) -> Needs:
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
        judge_model=judge_model,
        has_rubrics=any(turn.expect.rubric for case in cases for turn in case.turns),
    )


def _distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))
