"""Pictures made from a few words, with no account."""

from dataclasses import replace

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.deployed.evidence import Evidence, VersionRow
from agent_provider.deployed.mark import Claim, Mark, SpecAtVersion, with_mark
from agent_provider.deployed.note import Note, Origin, Progress
from agent_provider.deployed.resolving import resolve
from agent_provider.planning.planner import Goal
from support.samples import spec

CLAIM = Claim("stack1", "res.1", stack_name="project/dev")


def agent(response, **properties):
    return Definition(Name("DB", "S", "A"), spec(response), **properties)


MARK = Mark(CLAIM.stack, CLAIM.stack_name, frozenset({CLAIM.token}), base=SpecAtVersion(1, agent("one").spec_id))


def noted(response, origin=Origin.RELEASE, progress=Progress.FINISHED, **more):
    return response, Note(origin, agent(response).spec_id, progress, **more).label


def unfinished(response):
    return noted(response, progress=Progress.UNFINISHED)


def undone(response):
    return noted(response, progress=Progress.UNDONE)


def rolled_back(response, *, to, left, **more):
    return noted(response, Origin.ROLLBACK, returns_to=to, rolled_back_spec_id=agent(left).spec_id, **more)


def by_hand(response):
    return response, ""


def kept(response):
    return response, Note(Origin.DRAFT, progress=Progress.FINISHED).label


def picture(*later, mark=MARK, live=..., readable=True, properties=None, **evidence):
    """Version 1 holds "one". `live` is None for no LIVE, and by default what the newest version holds.

    Unless the files are `readable`, there is only DESCRIBE, which then shows the default version.
    """
    versions = [("one", with_mark("", mark)), *(noted(each) if isinstance(each, str) else each for each in later)]
    rows = tuple(VersionRow(number, comment, spec(text)) for number, (text, comment) in enumerate(versions, 1))
    live = versions[-1][0] if live is ... else live
    found = {"comment": "", "profile": {}, "secure": False, "alias": {}, "tags": {}} | (properties or {})
    replies = Evidence(live and spec(live), rows, found, "ME", has_live=bool(live), live_spec=live and spec(live))
    replies = replace(replies, **evidence)
    if not readable:
        rows = tuple(row._replace(spec=None) for row in rows)
        replies = replace(replies, described=replies.default_row.spec, versions=rows, live_spec=None)
    return resolve(replies)


def goal(desired, **more):
    return Goal(desired, CLAIM, Note(Origin.RELEASE, desired.spec_id), **more)
