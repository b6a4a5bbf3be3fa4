"""Two states of a project, compared stack by stack, with what the stacks have in common gathered up."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_provider.definition.names import Name
from agent_provider.loading.problems import InvalidInput, Problem, Problems
from agent_provider.loading.project import Project
from agent_provider.loading.stack import Stack
from agent_provider.review.changes import Change, Side, agent_changes, setting_changes
from agent_provider.review.markdown import code
from agent_provider.review.pairs import agent_runs, pairs
from agent_provider.review.risks import Rank, Risk, agent_risks, setting_risks


class Totals(NamedTuple):
    added: int
    changed: int
    dropped: int
    runs: tuple[int, int]


class Site(NamedTuple):
    """Where a change lands. A setting has no agent."""

    stack: str
    agent: Name | None = None


@dataclass
class Comparison:
    totals: dict[str, Totals] = field(default_factory=dict)
    # Each risk's stacks, by the detail that they have in common.
    risks: dict[Risk, dict[str, list[str]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    changes: dict[Change, dict[Site, None]] = field(default_factory=lambda: defaultdict(dict))
    refusals: dict[Problem, list[str]] = field(default_factory=lambda: defaultdict(list))
    base_errors: set[Problem] = field(default_factory=set)

    def add_risk(self, stack: str, risk: Risk) -> None:
        self.risks[risk._replace(detail="")][risk.detail].append(stack)


def compare(base: Project, head: Project, stacks: Sequence[str]) -> Comparison:
    """The head must load, though it may break policy. The base is taken as far as it can be read."""
    comparison = Comparison()
    errors = Problems()
    for name in stacks or sorted(head.stack_files | base.stack_files):
        removed = name in base.stack_files and name not in head.stack_files
        after = None if removed else head.load(name)
        for problem in after.problems.errors if after else ():
            if problem.by_policy:
                comparison.refusals[problem].append(name)
            else:
                errors.extend([problem])
        if errors.errors:
            continue
        if after is None:
            comparison.add_risk(name, Risk(Rank.LOSS, f"**Stack removed:** nothing manages the agents of {code(name)}"))
        else:
            before = _load_base(base, after, comparison)
            _compare_stack(Side(before, base.prompts) if before else None, Side(after, head.prompts), comparison)
    if errors.errors:
        raise InvalidInput(errors.errors)
    return comparison


def _load_base(base: Project, head: Stack, comparison: Comparison) -> Stack | None:
    name = head.config.name
    if name not in base.stack_files:
        return None
    problems = Problems()
    config = base.config(name, problems)
    # With no usable settings of its own, the base would seem to differ everywhere.
    stack = base.load_with(config if config.settings.database and config.settings.schema_ else head.config, problems)
    comparison.base_errors.update(
        problem for problem in problems.errors if problem.place.line and not problem.by_policy
    )
    return stack


def _compare_stack(base: Side | None, head: Side, comparison: Comparison) -> None:
    name, settings = head.stack.config.name, head.stack.config.settings
    old_settings = base.stack.config.settings if base else settings
    for risk in setting_risks(old_settings, settings):
        comparison.add_risk(name, risk)
    for change in setting_changes(old_settings, settings):
        comparison.changes[change][Site(name)] = None

    agents = list(pairs(base and base.stack, head.stack))
    changed = 0
    for pair in agents:
        for risk in agent_risks(pair, stack_unprotected=old_settings.protect and not settings.protect):
            comparison.add_risk(name, risk)
        changes = list(agent_changes(pair, base or head, head))
        changed += bool(changes and pair.old and not pair.moved)
        for change in changes:
            comparison.changes[change][Site(name, pair.name)] = None
    added = sum(pair.old is None or pair.moved for pair in agents)
    dropped = sum(pair.new is None or pair.moved for pair in agents)
    comparison.totals[name] = Totals(added, changed, dropped, agent_runs(head.stack, agents))
