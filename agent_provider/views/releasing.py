"""One release of all of a stack's views.

look -> scratch copies -> gate every reader -> look again -> CREATE OR ALTER -> read back -> drop the copies
"""

from collections.abc import Sequence
from dataclasses import replace

from agent_provider.definition.names import Name
from agent_provider.deployed import reads
from agent_provider.errors import AgentError
from agent_provider.evaluation.gate_report import GateReport
from agent_provider.release.deployment import Deployment, Reporter
from agent_provider.release.failures import as_agent_error
from agent_provider.release.request import Tools
from agent_provider.snowflake import views
from agent_provider.snowflake.concurrency import map_at_once, together
from agent_provider.snowflake.copies import Copies
from agent_provider.views import gating
from agent_provider.views.deciding import Change, names
from agent_provider.views.examining import Examined, examine
from agent_provider.views.readers import untested_warnings
from agent_provider.views.record import Known, Record
from agent_provider.views.refreshing import say_left_in_place
from agent_provider.views.request import Request
from agent_provider.views.scratch import ScratchViews
from agent_provider.views.writing import Writer

_SETTLE = "The next `pulumi up` settles it, also if you revert the files first."


class Unsettled(AgentError):
    """Users may have some old views and some new ones, so state must keep this record."""

    def __init__(self, message: str, record: Record) -> None:
        super().__init__(f"{message}\n{_SETTLE}")
        self.record = record


def release(request: Request, deployment: Deployment, reporter: Reporter) -> Record:
    account, record = deployment.account, request.record
    deployment.require_not_cancelled()
    account.require(record.account)
    with ScratchViews(account, record.stack, reporter.warn) as scratch, Copies(account) as copies:
        tools = Tools(deployment, copies, reporter)
        reporter.status("looking")
        found, _ = together(
            lambda: map_at_once(lambda view: views.look(account, view.name), request.views),
            lambda: scratch.sweep([*request.files, *record.views]),
        )
        pairs = zip(request.views, found, strict=True)
        examined = map_at_once(lambda pair: examine(request, scratch, tools, *pair), pairs)
        changes, writer = [each.change for each in examined], Writer(account)
        try:
            reports, going_back = _prepare(request, examined, scratch, writer, tools)
            deployment.require_not_cancelled()  # From here on it runs to its end, so that Ctrl-C splits nothing.
            reporter.status("writing")
            writer.carry_out(changes)
        except Exception as error:  # A mistake of our own must not leave a release half done either.
            raise _failed(request, examined, writer, as_agent_error(error), reporter) from None
    deployment.gated |= reports
    deployment.going_back |= going_back
    deployment.views |= {each.name: each.is_written and each.before is not None for each in changes}
    say_left_in_place(record.views.keys() - request.files.keys(), reporter)
    known = {each.name: Known({each.fingerprint: each.view}, each.view.grants) for each in changes}
    return Record(known, record.stack, record.account, account.identity.role)


def _prepare(
    request: Request, examined: Sequence[Examined], scratch: ScratchViews, writer: Writer, tools: Tools
) -> tuple[dict[Name, GateReport], set[Name]]:
    """All that can stop the release before a real view is touched. Gives what readers passed, and those going back."""
    if objections := [each.objection for each in examined if each.objection]:
        raise AgentError("\n".join(["no view was changed.", *objections]))
    changed = {change.name: copy for change, copy, _ in examined if copy and change.is_written}
    stack, changes = request.record.stack, [each.change for each in examined]
    readers = gating.find_readers(request.agents, changes, stack, tools)
    for warning in untested_warnings(changed, request.agents):
        tools.reporter.warn(warning)
    ours = reads.of_views({each.name: each.fingerprint for each in changes})
    returns = map_at_once(lambda reader: gating.is_going_back(reader, ours), readers)
    going_back = {reader.name for reader, does in zip(readers, returns, strict=True) if does}
    gated = [each for each in readers if each.name not in going_back and gating.can_be_gated(each)]
    stand_ins = {view: copy.name for view, copy in changed.items()}
    stand_ins |= _share(examined, gated, scratch, tools.deployment.account.identity.role)
    reports = gating.gate_readers(gated, stand_ins, request.stack_name, tools)
    together(
        lambda: writer.require_as_found(changes),
        lambda: gating.require_as_they_were(readers if gated else (), stack),
    )
    return reports, going_back


def _share(
    examined: Sequence[Examined], gated: Sequence[gating.Reader], scratch: ScratchViews, role: str
) -> dict[Name, Name]:
    """A case that asks as another role must meet the grants that users will, so a change to those takes a copy too."""
    as_others = (each for each in gated if each.agent.definition.roles - {role})
    read = {view for each in as_others for view in (*each.views, *each.agent.definition.views)}

    def share(each: Examined) -> tuple[Name, Name]:
        copy = each.copy or scratch.make(each.change.view)
        scratch.share(copy, each.change.grants_after)
        return each.change.name, copy.name

    differing = (each for each in examined if each.change.is_written or each.change.changes_grants)
    return dict(map_at_once(share, [each for each in differing if each.change.name in read]))


def _failed(
    request: Request, examined: Sequence[Examined], writer: Writer, error: AgentError, reporter: Reporter
) -> AgentError:
    """Undo what can be undone, and work out what state must remember so that the next run settles the rest."""
    record, changes = request.record, [each.change for each in examined]
    if writer.touched:
        reporter.status("undoing")
    problems = writer.put_back(changes)
    unsure = set(writer.touched if problems else ())
    # As a killed run leaves them. Only now does state learn of that, and a revert must not pass it by.
    ahead = [
        change.name
        for change, copy, _ in examined
        if copy and not change.is_written and (known := record.views.get(change.name))
        if all(each.source_id != change.view.source_id for each in known.written.values())
    ]
    if not (unsure or ahead):
        undone = "\nThe release was undone, and users have the views that they had." if writer.touched else ""
        return AgentError(f"{error}{undone}")
    role = writer.account.identity.role
    either = {each.name: _either(each, record) for each in changes if each.name in unsure.union(ahead)}
    problems += [f"Users have the new definition of {names(ahead)} already."] if ahead else []
    return Unsettled(
        "\n".join([str(error), *problems]), replace(record, views={**record.views, **either}, role=role, settled=False)
    )


def _either(change: Change, record: Record) -> Known:
    """For a view that may be as it was, or as its file says."""
    was = record.views.get(change.name, Known({}))
    earlier = {change.before.fingerprint: change.earlier} if change.before and change.earlier else {}
    view = replace(change.view, grants=change.view.grants | was.declared)
    return Known({**was.written, **earlier, change.fingerprint: view}, was.held & change.view.grants)
