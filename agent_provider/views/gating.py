"""Putting the readers of changed views through the release's own checks and gate. Nothing real is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from agent_provider.definition.names import Name, spell
from agent_provider.definition.properties import keys_in_use
from agent_provider.definition.references import called_agents, views_read
from agent_provider.deployed import reads
from agent_provider.deployed.edits import describe, edits
from agent_provider.deployed.picture import Picture
from agent_provider.deployed.seen import Seen
from agent_provider.errors import AgentError
from agent_provider.evaluation.asking import explain_failures
from agent_provider.evaluation.gate_report import GateReport
from agent_provider.planning import ownership
from agent_provider.planning.record import knowledge_of
from agent_provider.release.editor import Editor
from agent_provider.release.request import Tools
from agent_provider.snowflake import catalog, fingerprints, looking
from agent_provider.snowflake.concurrency import map_at_once, together
from agent_provider.views.deciding import Change, names
from agent_provider.views.readers import StackAgent, as_served, goes_back, served_specs, served_views

_MAX_EXPLAINED = 5


@dataclass(frozen=True)
class Reader:
    agent: StackAgent
    editor: Editor
    # None if it is not deployed yet.
    picture: Picture | None
    # The changed views that its file or its served spec names.
    views: Sequence[Name]
    # The roles of its cases that lose SELECT on one of them.
    cut_off: Sequence[str]

    @property
    def name(self) -> Name:
        return self.agent.definition.name

    @property
    def subject(self) -> str:
        return f"{self.name}, which reads {names(self.views)},"


def find_readers(agents: Sequence[StackAgent], changes: Sequence[Change], stack: str, tools: Tools) -> list[Reader]:
    account, written = tools.deployment.account, {each.name for each in changes if each.is_written}

    def look(agent: StackAgent) -> Reader | None:
        desired, known = agent.definition, knowledge_of(None, agent.definition)
        roles = set() if agent.options.hold else desired.roles - {account.identity.role}
        losses = {each.name: lost for each in changes if each.name in desired.views and (lost := each.cuts_off(roles))}
        changed = written.union(losses)
        if not agent.reads(changed):
            # Most agents of a fleet are no readers, and two statements tell that.
            glance = looking.look(account, desired.name, (), known, download=False) if changed else None
            if glance is None or (glance.served.data and served_views(desired.name, glance).isdisjoint(changed)):
                return None
        editor = Editor(account, tools.copies, desired.name, tools.reporter.warn, keys_in_use(desired), known, stack)
        picture = editor.look()
        views = sorted(served_views(desired.name, picture).union(desired.views) & changed)
        return Reader(agent, editor, picture, views, sorted(set().union(*losses.values()))) if views else None

    readers = [each for each in map_at_once(look, agents) if each]
    if obstacles := [each for each in map_at_once(partial(_obstacle, stack), readers) if each]:
        advice = "Settle that first, in a `pulumi up` with the view's change reverted. Then bring the change back"
        raise AgentError("\n".join([*_first_few(obstacles), f"No view was changed. {advice}"]))
    return readers


def _obstacle(stack: str, reader: Reader) -> str:
    """Why the reader could not be released after the view."""
    desired, options, picture = reader.agent.definition, reader.agent.options, reader.picture
    if options.hold:
        return f"{reader.subject} is held. Remove `hold` from its override, or leave the view as it is."
    if picture is None:
        return ""
    if (released := picture.last_accepted) and not picture.served.matches(released.spec):
        picture = looking.with_specs(reader.editor.account, reader.name, picture, released.number)
    if reason := ownership.why_unsettled(desired, picture, stack, options.adoption):
        return f"{reader.subject} is not settled: {reason}"
    return "" if served_specs(picture) else f"{reader.subject} serves a spec that this role cannot read."


def _first_few(problems: Sequence[str]) -> list[str]:
    more = len(problems) - _MAX_EXPLAINED
    return [*problems[:_MAX_EXPLAINED], *([f"And {more:,} more agents."] if more > 0 else [])]


def is_going_back(reader: Reader, ours: reads.Fingerprints) -> bool:
    """`ours` are what the project's views will be."""
    desired = reader.agent.definition
    if reader.picture is None:
        return False
    found = fingerprints.of(reader.editor.account, reads.objects_read(desired.name, desired.spec), ours)
    return not reader.cut_off and goes_back(desired, reader.picture, found)


def can_be_gated(reader: Reader) -> bool:
    agent, account = reader.agent, reader.editor.account
    if not (agent.options.gate and agent.has_tests):
        return False
    # A new agent has no users. If it cannot run before the agents that it calls are made, its own release gates it.
    callees = called_agents(reader.name, agent.definition.spec) if agent.calls_later and not reader.picture else ()
    return all(catalog.is_visible(account, callee) for callee in callees)


def gate_readers(
    readers: Sequence[Reader], stand_ins: Mapping[Name, Name], stack_name: str, tools: Tools
) -> dict[Name, GateReport]:
    """The reports that their own releases can go by."""
    outcomes = map_at_once(partial(_gate, stand_ins, stack_name, tools), readers)
    if problems := [problem for _, problem in outcomes if problem]:
        raise AgentError(
            "\n".join(["the gate stopped this release, and users keep what they had.", *_first_few(problems)])
        )
    return {reader.name: report for reader, (report, _) in zip(readers, outcomes, strict=True) if report}


def _gate(
    stand_ins: Mapping[Name, Name], stack_name: str, tools: Tools, reader: Reader
) -> tuple[GateReport | None, str]:
    desired, options, picture = reader.agent.definition, reader.agent.options, reader.picture
    tester = tools.tester(stack_name, options, "gate", may_cancel=True, about=spell(reader.name.name))
    is_new_spec = picture is None or not picture.served.matches(desired.spec_digest)
    served = served_specs(picture)[:1] if is_new_spec else []

    def gate_file() -> GateReport | None:
        if not reader.agent.reads(stand_ins):
            return None
        tools.copies.require_intact_dollars(desired.name, desired.spec)
        return tester.gate(desired, deployed=picture is not None, stand_ins=stand_ins)

    def gate_served() -> GateReport:
        if not any(stand_ins.keys() & views_read(desired.name, spec) for spec in served):
            return GateReport()
        return tester.gate(as_served(desired, *served), deployed=False, stand_ins=stand_ins)

    try:
        report, meanwhile = together(gate_file, gate_served)
    except AgentError as error:
        raise AgentError(f"{reader.subject} could not be tested, and no view was changed: {error}") from None
    if report and not report.passed:
        roles = ", ".join(map(spell, reader.cut_off))
        lost = f" The view's file no longer grants SELECT to {roles}, which asks them." if roles else ""
        reasons = report.explain(reveal_answers=options.reveal_answers)
        return None, f"{reader.subject} fails its tests.{lost}\n{reasons}"
    if not meanwhile.passed:
        return None, (
            f"{reader.subject} would have the changed view before it has its new spec, and its served spec is not "
            f"safe on that. {explain_failures(meanwhile.smoke, reveal_answers=options.reveal_answers)}\n"
            "Ship the spec first, in a form that works with both views. Then change the view."
        )
    if reader.agent.calls_later and is_new_spec:
        return None, ""
    return report, ""


def require_as_they_were(readers: Sequence[Reader], stack: str) -> None:
    """The gate is slow, and a rollback or an edit meanwhile would give users a pairing that nothing tested."""

    def look(reader: Reader) -> None:
        before = reader.picture
        now = before and reader.editor.look(like=before)
        if before and now and (found := edits(Seen.of(before), now, [reader.agent.definition], stack)):
            raise AgentError(f"{reader.subject} changed during the gate: {describe(found)}. No view was changed")

    map_at_once(look, readers)
