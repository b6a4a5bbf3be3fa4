"""The planner alone: no Pulumi, no network."""

from dataclasses import replace

import pytest
from agent_provider.planning.existing import Existing, Version
from hypothesis import given

from agent_provider.definition.agent import Definition, Grant
from agent_provider.definition.names import Name
from agent_provider.definition.properties import declared_by, value_digests
from agent_provider.deployed.mark import Claim, Mark, SpecAtVersion, label_name, read_mark, with_mark
from agent_provider.deployed.note import Note, Origin, Progress, read_note, with_note, without_labels
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.planner import Goal, plan, plan_labels, plan_retirement
from support.samples import spec, texts

CLAIM = Claim("stack1", "res.1")
OLD = Definition(Name("DB", "S", "A"), spec("old"))
NEW = replace(OLD, spec=spec("new"))
MARK = Mark("stack1", tokens=frozenset({"res.1"}), base=SpecAtVersion(1, OLD.spec_id))
NOTE = Note(Origin.RELEASE, NEW.spec_id)
USAGE = Grant("USAGE", ("X",))


def existing(mark=MARK, *later, described=OLD.spec, properties=None, **changes):
    versions = (Version(1, with_mark("", mark)), *(Version(n, note) for n, note in enumerate(later, 2)))
    found = {"comment": "", "profile": {}, "secure": False, "alias": {}, "tags": {}} | (properties or {})
    return Existing(described, versions, found, owner="ME", **changes)


def goal(desired, **more):
    return Goal(desired, CLAIM, Note(Origin.RELEASE, desired.spec_id), **more)


def marked(**changes):
    return steps.SetVersionComment(1, replace(MARK, **changes).label)


LOOK = "look"
WRITE_NEW = [LOOK, steps.ModifyLive(NEW.spec), LOOK, steps.Commit(NOTE.label)]
GRANTED = replace(OLD, grants=frozenset({USAGE}))
PLANS = {
    "create": (OLD, None, [steps.Create(OLD.spec, MARK.label, {}, False, False)]),
    "nothing": (OLD, existing(), []),
    "comment": (replace(OLD, comment="x"), existing(), [steps.SetComment("x")]),
    "release": (NEW, existing(), [*WRITE_NEW, steps.AddLive()]),
    "after Publish": (
        NEW,
        existing(MARK, "", described=None, has_live=False, default="VERSION$2"),
        [
            marked(pending=SpecAtVersion(2, NEW.spec_id)),
            steps.AddLive(),
            *WRITE_NEW,
            steps.SetDefault("LAST"),
            steps.AddLive(),
        ],
    ),
    "draft": (OLD, existing(described=spec("draft")), [LOOK, steps.ModifyLive(OLD.spec)]),
    "stopped after COMMIT": (NEW, existing(MARK, NOTE.label, described=None, has_live=False), [steps.AddLive()]),
    "an unfinished note on a draft": (
        NEW,
        existing(MARK, NOTE.label, described=spec("draft"), live_spec=spec("draft")),
        [*WRITE_NEW, steps.AddLive()],
    ),
    "an undone version": (
        NEW,
        existing(MARK, replace(NOTE, progress=Progress.UNDONE).label, live_spec=OLD.spec),
        [*WRITE_NEW, steps.AddLive()],
    ),
    "an equal take-over": (OLD, existing(None), []),
    "a grant": (GRANTED, existing(), [marked(declared=declared_by(GRANTED)), steps.SetGrant(USAGE, True)]),
    "our grant goes": (
        OLD,
        existing(replace(MARK, declared=declared_by(GRANTED)), properties={"grants": {USAGE: True}}),
        [steps.SetGrant(USAGE, False)],
    ),
    "another's grant stays": (OLD, existing(properties={"grants": {USAGE: True}}), []),
}


@pytest.mark.parametrize(("desired", "found", "expected"), PLANS.values(), ids=PLANS)
def test_plan(desired, found, expected):
    assert [LOOK if isinstance(step, steps.Recheck) else step for step in plan(goal(desired), found)] == expected


def test_a_note_is_finished_last_and_a_take_over_gets_its_token_then():
    committed = existing(MARK, NOTE.label, described=NEW.spec)
    assert plan_labels(goal(NEW), committed, Progress.UNFINISHED) == []
    values = value_digests(committed)
    finished = replace(NOTE, progress=Progress.FINISHED, stack="stack1")
    assert plan_labels(goal(NEW), committed, Progress.FINISHED) == [
        steps.SetVersionComment(2, finished.label),
        marked(values=values),
    ]
    assert plan_labels(goal(OLD), existing(None), Progress.UNFINISHED) == [marked(adopted=True, tokens=frozenset())]
    assert plan_labels(goal(OLD), existing(None), Progress.FINISHED) == [marked(adopted=True, values=values)]


def test_only_our_own_agent_with_nothing_to_lose_is_replaced():
    assert plan(goal(NEW, replacing_role="ME"), existing())[0].copy_grants
    tagged = existing(properties={"tags": {Name("A", "B", "C"): "x"}})
    for found in (
        existing(None),
        existing(MARK, ""),
        existing(replace(MARK, adopted=True)),
        replace(existing(), owner="YOU"),
        tagged,
    ):
        assert not any(isinstance(step, steps.Create) for step in plan(goal(NEW, replacing_role="ME"), found))


def test_only_the_last_claim_drops():
    assert plan_retirement(existing(), CLAIM) == [steps.Drop()]
    assert plan_retirement(existing(MARK.claimed_by(Claim("stack1", "res.2"))), CLAIM) == []
    assert plan_retirement(existing(replace(MARK, stack="other")), CLAIM) == []
    (step,) = plan_retirement(existing(MARK.claimed_by(Claim("stack1", "other.1"))), CLAIM)
    assert read_mark(step.comment).tokens == {"other.1"}


@given(texts, texts)
def test_labels_leave_any_comment_as_it_was_and_hold_any_text(comment, name):
    mark, note = replace(MARK, stack_name=name), replace(NOTE, by=name[:3])
    labelled = with_note(with_mark(comment, mark), note)
    assert (read_mark(labelled), read_note(labelled), without_labels(labelled)) == (mark, note, comment.strip())
    assert with_mark(with_mark(comment, mark), None) == comment


def test_a_note_stays_under_500_bytes():
    long = "é" * 500
    note = Note(
        Origin.ROLLBACK, "a" * 25, Progress.UNFINISHED, "b" * 16, "c" * 12, label_name(long, long), "d" * 40, True
    )
    assert (
        len(
            replace(
                note, hand_made=True, left_spec_id="e" * 25, by=long, tests=long, left=10**6, restored=10**6
            ).label.encode()
        )
        < 500
    )


def test_a_mark_from_a_newer_release_is_not_guessed_at():
    with pytest.raises(AgentError, match="Upgrade"):
        read_mark("[pulumi-cortex-agents:3 stack=abc]")
