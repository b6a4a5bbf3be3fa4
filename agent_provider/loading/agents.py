"""One agent's values, checked and turned into its definition. Files and the Python API both come through here."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_provider.definition.agent import PRIVILEGES, Definition, Grant, Options
from agent_provider.definition.cases import MAX_EVALS, Case, Expectation, GoldenSet, Turn, tool_key
from agent_provider.definition.names import Name, parse_identifier, parse_parts, spell
from agent_provider.definition.references import views_read
from agent_provider.definition.spec import (
    MAX_PROFILE_BYTES,
    MAX_SPEC_BYTES,
    Json,
    compact,
    mapping,
    tool_types,
    wire_text,
)
from agent_provider.loading import documents
from agent_provider.loading.agent_model import AgentFile, CaseTurn, Evals, SmokeCase
from agent_provider.loading.files import Folder
from agent_provider.loading.golden_sets import GoldenFiles
from agent_provider.loading.loaded_view import LoadedView
from agent_provider.loading.model_types import listed
from agent_provider.loading.nodes import Node
from agent_provider.loading.policy import violations
from agent_provider.loading.problems import Place, Problems, suggest
from agent_provider.loading.settings import Settings
from agent_provider.loading.spec_rules import check_spec
from agent_provider.loading.validation import validate
from agent_provider.loading.views import check_reference_queries

# Stands in for a name that is missing or wrong, which has been reported.
UNNAMED = "?"
_MAX_CASE_NAME = 80


@dataclass(frozen=True)
class LoadedAgent:
    definition: Definition
    options: Options
    protect: bool
    node: Node


def with_parsed_spec(node: Node, problems: Problems) -> Node:
    """Parse a spec that was given as text."""
    spec = node["spec"]
    if not isinstance(spec.value, str):
        return node
    parsed = documents.parse(spec.value, spec.block or spec.place, problems, exact=spec.block is not None)
    return node.holding(node.entries | {"spec": Node(parsed.value, parsed.place, spec.key_place)})


def name_of(node: Node, default: str, settings: Settings) -> Name:
    def part(text: str, otherwise: str | None = None) -> str:
        try:
            return parse_identifier(text)
        except ValueError:
            return otherwise or UNNAMED

    database, schema = part(node["database"].text, settings.database), part(node["schema"].text, settings.schema_)
    return Name(database, schema, part(node["name"].text or default))


def golden_files_here(settings: Settings, stack: str = "") -> GoldenFiles:
    """For a program that defines its agents in Python: the current folder's golden sets, with the stack's vars."""
    built_in = {"database": settings.database, "schema": settings.schema_}
    texts = settings.vars | {key: spell(name) for key, name in built_in.items() if name}
    texts |= {"stack": stack} if stack else {}
    variables = {key: Node(text, Place(f"the var {key!r}", 0)) for key, text in texts.items()}
    return GoldenFiles(Folder(Path()), variables, {})


def define(
    node: Node,
    default_name: str,
    settings: Settings,
    problems: Problems,
    golden_files: GoldenFiles | None = None,
    views: Mapping[Name, LoadedView] = {},
) -> LoadedAgent:
    """Always gives a definition. Where there were problems, it holds the parts that were right."""
    file = validate(AgentFile, node, problems, spec={})
    name = name_of(node, default_name, settings)
    if name.name == UNNAMED and node["name"].value is None:
        message = f"the agent has no `name`, and {default_name!r} is not a Snowflake name. Add `name:`"
        problems.error(node.place, message)
    check_spec(node["spec"], problems)

    evals, eval_nodes = _define_evals(file.evals, node["evals"], settings, golden_files, problems)
    grants = file.grants.model_dump() if file.grants else {}
    spec = file.spec.model_dump(exclude_unset=True) or mapping(node["spec"].plain())
    definition = Definition(
        name=name,
        spec=spec,
        comment=file.comment,
        profile=file.profile.model_dump(exclude_none=True) if file.profile else {},
        secure=file.secure,
        grants=frozenset(
            Grant(each, parse_parts(role)) for each in PRIVILEGES for role in grants.get(each.lower(), ())
        ),
        intelligence=file.intelligence,
        alias=file.alias or "",
        tags={name.beside(tag): value for tag, value in file.tags.items()},
        revision=file.revision,
        cases=define_cases(file.smoke, settings),
        evals=evals,
        views={view: views[view].view.source_id for view in sorted(views_read(name, spec) & views.keys())}
        if views
        else {},
    )
    if len(definition.tags) < len(file.tags):
        problems.error(node["tags"].heading, "two of these keys name the same tag. Remove one")
    _check_size("spec", wire_text(definition.spec), MAX_SPEC_BYTES, node, problems)
    _check_size("profile", compact(definition.profile), MAX_PROFILE_BYTES, node, problems)
    _check_expected_tools(definition.spec, [*node["smoke"].items, *eval_nodes], problems)
    check_reference_queries([*node["smoke"].items, *eval_nodes], views, problems)
    for place, message in violations(definition, node, settings):
        problems.error(place, message, by_policy=True)
    protect = settings.protect if file.protect is None else file.protect
    return LoadedAgent(definition, settings.options_for(name), protect, node)


def _define_evals(
    evals: Evals | None, node: Node, settings: Settings, golden_files: GoldenFiles | None, problems: Problems
) -> tuple[GoldenSet, list[Node]]:
    """Also gives the place where each case was written."""
    if evals is None:
        return GoldenSet(), []
    rows = (golden_files or golden_files_here(settings)).cases(node["file"], problems) if evals.file else []
    models = [*(row.model for row in rows), *evals.cases]
    if not (evals.file or evals.cases):
        problems.error(node.heading, "`evals` has no case, so it checks nothing. Add `file` or `cases`, or remove it")
    if len(models) > MAX_EVALS:
        problems.error(node.heading, f"`evals` has {len(models):,} cases, and the limit is {MAX_EVALS:,}. Remove some")
    for case in node["cases"].items:
        if case["attempts"].value is not None:
            message = "`attempts` does not apply under `evals`, whose rules decide how often to ask. Remove it"
            problems.warning(case["attempts"].heading, message)
    golden_set = GoldenSet(define_cases(models, settings), evals.pass_rate)
    return golden_set, [*(row.node for row in rows), *node["cases"].items]


def define_cases(models: Sequence[SmokeCase], settings: Settings) -> tuple[Case, ...]:
    cases = []
    taken: Counter[str] = Counter()
    for model in models:
        asked = model.turns or [CaseTurn.model_construct(ask=model.ask or "", expect=None, tool_choice=None)]
        turns = tuple(_turn(turn, model, last=turn is asked[-1]) for turn in asked)
        question = " ".join(turns[0].ask.split())[:_MAX_CASE_NAME]
        name = model.name or (f"{question} (as {spell(model.role)})" if model.role else question)
        while taken[name]:
            taken[name] += 1
            name = f"{name} #{taken[name]}"
        taken[name] += 1
        cases.append(Case(name, turns, model.role or settings.smoke_role, model.attempts, model.timeout))
    return tuple(cases)


def _turn(turn: CaseTurn, case: SmokeCase, *, last: bool) -> Turn:
    expected: dict[str, list[Any]] = {}
    for expect in (turn.expect, case.expect if last else None):
        for key, value in expect or ():
            if value not in (None, []):
                expected.setdefault(key, []).extend(listed(value))
    choice = turn.tool_choice or case.tool_choice
    return Turn(turn.ask, Expectation(**expected), choice.model_dump(exclude_defaults=True) if choice else None)


def _check_size(key: str, text: str, limit: int, node: Node, problems: Problems) -> None:
    size = len(text.encode())
    if size > limit:
        problems.error(
            node[key].heading, f"the {key} is {size:,} bytes as JSON, and Snowflake takes {limit:,}. Shorten it"
        )


def _check_expected_tools(spec: Json, cases: Iterable[Node], problems: Problems) -> None:
    """A misspelt name under `not_tools` would pass for ever."""
    types = tool_types(spec)
    if spec.get("mcp_servers") or spec.get("mcp_config") or "agent_toolset" in types.values():
        return  # These bring tools that the spec does not name.
    known = {tool_key(name) for name in (*types, "data_to_chart")}
    for turn in (turn for case in cases for turn in (case, *case["turns"].items)):
        for key in ("tools", "not_tools", "may_fail"):
            for tool in turn["expect"][key].items or [turn["expect"][key]]:
                if tool.text and tool_key(tool.text) not in known:
                    advice = suggest(tool.text, types, "Check the name")
                    problems.warning(tool.place, f"the agent has no tool {tool.text!r}. {advice}")
