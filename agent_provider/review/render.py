"""A comparison as one pull request comment: risks first, then the changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from agent_provider.definition.names import Name, spell
from agent_provider.review.changes import Change
from agent_provider.review.comparison import Comparison, Site
from agent_provider.review.markdown import code, codes, diff_block

# GitHub takes 65,536 characters. Counting bytes is stricter, and the rest is room for the closing note.
MAX_BYTES = 64_000
_MAX_BASE_ERRORS = 3

# What a piece is, for the note on what was left out, and its text.
Piece = tuple[str, str]


def render(comparison: Comparison, base: str) -> str:
    pieces = [("", f"## Cortex Agents, compared with {code(base)}\n"), *_base_errors(comparison)]
    if not (comparison.changes or comparison.risks or comparison.refusals):
        pieces.append(("", "\nNo agent and no setting changes. A deploy costs no agent runs.\n"))
    else:
        pieces += [*_risks(comparison), *_refusals(comparison), ("totals", _totals(comparison)), *_changes(comparison)]

    kept, size = [], 0
    left_out: Counter[str] = Counter()
    # The totals are small and say what the deploy costs, so there is always room for them.
    room = MAX_BYTES - sum(len(text.encode()) for kind, text in pieces if kind == "totals")
    for kind, text in pieces:
        size += 0 if kind == "totals" else len(text.encode())
        if size <= room or kind == "totals":
            kept.append(text)
        elif kind:
            left_out[kind] += 1
    if left_out:
        counts = " and ".join(f"{count:,} {kind}" for kind, count in left_out.items())
        kept.append(f"\n**Left out to fit in a comment:** {counts}. `pulumi preview --diff` shows every change.\n")
    return "".join(kept)


def _base_errors(comparison: Comparison) -> Iterator[Piece]:
    if comparison.base_errors:
        yield "", "\nThe base does not validate, so what could not be read there shows as new:\n\n"
        errors = sorted(comparison.base_errors)
        yield from (("base errors", f"- {code(problem)}\n") for problem in errors[:_MAX_BASE_ERRORS])
        if len(errors) > _MAX_BASE_ERRORS:
            yield "", f"- and {len(errors) - _MAX_BASE_ERRORS:,} more\n"


def _stacks(stacks: Sequence[str], comparison: Comparison) -> str:
    return "every stack" if len(stacks) > 1 and set(stacks) == comparison.totals.keys() else codes(stacks)


def _risks(comparison: Comparison) -> Iterator[Piece]:
    if comparison.risks:
        yield "", "\n### Risks\n\n"
    for risk, details in sorted(comparison.risks.items(), key=lambda item: item[0]):
        stacks = list(dict.fromkeys(stack for stacks in details.values() for stack in stacks))
        text = f"- {risk.text}, in {_stacks(stacks, comparison)}"
        if len(details) == 1:
            text += "".join(f": {detail}" for detail in details if detail)
        else:
            text += "".join(f"\n  - {codes(where)}: {detail}" for detail, where in details.items() if detail)
        yield "risks", f"{text}\n"


def _refusals(comparison: Comparison) -> Iterator[Piece]:
    if comparison.refusals:
        yield "", "\n**Policy will refuse this deploy:**\n\n"
    for problem, stacks in sorted(comparison.refusals.items()):
        yield "policy errors", f"- {codes(stacks)}: {code(f'{problem.place}: {problem.message}')}\n"


def _totals(comparison: Comparison) -> str:
    rows = ["\n### Deploy\n", "| Stack | New | Changed | Dropped | Agent runs |", "|---|--:|--:|--:|--:|"]
    for stack, (added, changed, dropped, (least, most)) in comparison.totals.items():
        runs = f"{least} (up to {most} with retries)" if most > least else str(least)
        rows.append(f"| {code(stack)} | {added} | {changed} | {dropped} | {runs} |")
    return "\n".join(rows) + "\n"


def _changes(comparison: Comparison) -> Iterator[Piece]:
    groups: dict[tuple[bool, tuple[Site, ...]], list[Change]] = defaultdict(list)
    for change, where in comparison.changes.items():
        groups[change.kind in ("prompt", "var"), tuple(where)].append(change)
    if groups:
        yield "", "\n### Changes\n"
    for (shared, sites), changes in sorted(groups.items(), key=lambda item: (not item[0][0], _agents(item[0][1]))):
        agents, stacks = _agents(sites), list(dict.fromkeys(site.stack for site in sites))
        names = list(dict.fromkeys(spell(agent.name) for agent in agents))
        title = "Stack settings" if not agents else codes(names) if len(names) < 4 else f"{len(names):,} agents"
        heading = f"\n#### {'Shared by ' if shared else ''}{title}\n\nIn {_stacks(stacks, comparison)}"
        heading += f": {codes(agents)}\n" if agents else "\n"
        for change in changes:
            label = f"{change.kind.capitalize()} " if shared else ""
            yield "changes", f"{heading}\n{label}{code(change.subject)}\n{diff_block(change.diff)}\n"
            heading = ""


def _agents(sites: Sequence[Site]) -> list[Name]:
    return sorted({site.agent for site in sites if site.agent}, key=lambda name: (name.name, name))
