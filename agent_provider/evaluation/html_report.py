"""`eval`'s report as one page that needs no network. It is built as a tree, so text can never become markup."""

from collections.abc import Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from agent_provider.errors import printable
from agent_provider.evaluation.comparison import MARKS_LEGEND, SIDE_COLUMNS, AgentOutcome, CaseRow, marks
from agent_provider.evaluation.rules import SetOutcome
from agent_provider.evaluation.verdict import Result


def _add(parent: Element, tag: str, text: str = "", kind: str = "", **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes | ({"class": kind} if kind else {}))
    element.text = printable(text)
    return element


def as_html(outcomes: Sequence[AgentOutcome], reveal: bool, stack: str) -> str:
    page = Element("main")
    hidden = "Answers are left out. Run `eval` with --reveal to see them."
    _add(
        page,
        "p",
        f"Stack {stack}. {'This page holds answers, which can be business data.' if reveal else hidden}",
        "quiet",
    )
    for outcome in sorted(outcomes, key=lambda outcome: outcome.passed):
        _agent(_add(page, "section"), outcome, reveal)
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return template.replace("<main></main>", tostring(page, encoding="unicode", method="html"))


def _agent(section: Element, outcome: AgentOutcome, reveal: bool) -> None:
    title = _add(section, "h1")
    _add(title, "span", outcome.verdict, f"verdict {outcome.verdict}")
    _add(title, "span", outcome.name)
    findings = _add(section, "ul")
    failures = {outcome.error, *(f"{heading}." for heading, _ in outcome.report.broken_rules())}
    for finding in outcome.findings:
        _add(findings, "li", finding.replace("`", ""), "bad" if finding in failures else "")
    if not outcome.report.trials:
        return
    figures = _add(section, "div", kind="pair")
    if outcome.report.evals:
        _rate(_add(figures, "div"), outcome.report.evals)
    table = _add(figures, "table")
    for tag, cells in (("th", SIDE_COLUMNS), *(("td", side.cells) for side in outcome.sides)):
        line = _add(table, "tr")
        for cell in cells:
            _add(line, tag, cell)
    head = _add(section, "div", kind="case head")
    for text in (
        "Result",
        "Case",
        outcome.tested,
        "deployed" if any(each.deployed for each in outcome.report.trials) else "",
    ):
        _add(head, "span", text)
    for row in outcome.rows:
        _case(section, row, outcome.tested, reveal)
    _add(section, "p", f"{MARKS_LEGEND} Select a case to see more.", "quiet")


def _rate(parent: Element, evals: SetOutcome) -> None:
    share, needed = 100 * evals.right / evals.asked, 100 * evals.pass_rate
    _add(parent, "strong", f"{int(share * 10) / 10:g}% of the evals' {evals.what_counts}")
    bar = _add(parent, "div", kind="bar")
    _add(bar, "div", kind="passed" if evals.margin >= 0 else "failed", style=f"width:{share:.1f}%")
    _add(bar, "span", f"needs {needed:g}%", style=f"right:{100 - needed:.1f}%")


def _case(section: Element, row: CaseRow, tested: str, reveal: bool) -> None:
    trial = row.trial
    details = _add(section, "details")
    if row.stops:
        details.set("open", "")
    line = _add(details, "summary", kind="case")
    _add(line, "b", row.label, "bad" if row.stops else "good" if row.label in ("passed", "fixed") else "warn")
    _add(_add(line, "span", trial.case.name), "small", row.kind)
    for attempts in (trial.attempts, trial.deployed):
        cell = _add(line, "span")
        for attempt in attempts:
            hint = f"{attempt.verdict}, {attempt.seconds:.1f} s, {attempt.tokens:,} tokens"
            _add(cell, "i", marks([attempt]), "passed" if attempt.passed else "failed", title=hint)
    if (questions := [turn.ask for turn in trial.case.turns]) != [trial.case.name]:
        _add(details, "p", "Asked: " + " \u2192 ".join(questions), "quiet")
    sides = _add(details, "div", kind="pair")
    _answer(_add(sides, "div", kind="answer"), tested, trial.decisive_attempt, reveal)
    if trial.deployed:
        best = next((each for each in trial.deployed if each.passed), trial.deployed[-1])
        _answer(_add(sides, "div", kind="answer"), "deployed", best, reveal)


def _answer(box: Element, side: str, result: Result, reveal: bool) -> None:
    tools = f", used {', '.join(result.tools)}" if result.tools else ""
    _add(box, "p", f"{side}: {result.verdict}, {result.seconds:.1f} s, {result.tokens:,} tokens{tools}", "quiet")
    for reason in result.reasons:
        _add(box, "p", reason, "bad")
    for tag, text, kind in (("p", result.details, "warn"), ("p", result.answer, ""), ("pre", result.sql, "quiet")):
        if reveal and text:
            _add(box, tag, text, kind)
