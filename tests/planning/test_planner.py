"""The planner alone: no Pulumi, no network."""

from dataclasses import replace

import pytest

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name
from agent_provider.definition.properties import GRANTS, declared_by, whole_values
from agent_provider.deployed.mark import Claim, SpecAtVersion, read_mark
from agent_provider.deployed.note import Note, Origin, Progress
from agent_provider.deployed.seen import fingerprints
from agent_provider.planning import steps
from agent_provider.planning.planner import plan, plan_labels, plan_retirement
from support.pictures import CLAIM, MARK, agent, by_hand, goal, kept, picture, undone, unfinished

OLD, NEW = agent("one"), agent("new")
NOTE = Note(Origin.RELEASE, NEW.spec_id)
USAGE = Grant("USAGE", ("X",))


def marked(**changes):
    return steps.SetVersionComment(1, replace(MARK, **changes).label)


def set_grant(value):
    return steps.SetProperty("grants", value, USAGE, GRANTS.id_of(USAGE), was=not value or None)


LOOK = "look"
WRITE_NEW = [LOOK, steps.ModifyLive(NEW.spec), LOOK, steps.Commit(NOTE.label)]
FOLLOW = [steps.SetDefault("LAST"), steps.AddLive()]
PENDING = marked(pending=SpecAtVersion(2, NEW.spec_id))
GRANTED = replace(OLD, grants=frozenset({USAGE}))
PLANS = {
    "create": (OLD, None, [steps.Create(OLD.spec, whole_values(OLD) | {"comment": MARK.label}, False)]),
    "nothing": (OLD, picture(), []),
    "comment": (replace(OLD, comment="x"), picture(), [steps.SetProperty("comment", "x")]),
    "release": (NEW, picture(), [*WRITE_NEW, steps.AddLive()]),
    "after Publish": (
        NEW,
        picture(by_hand("theirs"), live=None, default="VERSION$2"),
        [PENDING, steps.AddLive(), *WRITE_NEW, *FOLLOW],
    ),
    "a hidden LIVE": (
        NEW,
        picture("two", readable=False),
        [PENDING, LOOK, steps.SetDefault("VERSION$2"), steps.Commit(kept("")[1]), steps.AddLive(), *WRITE_NEW, *FOLLOW],
    ),
    "draft": (OLD, picture(live="draft"), [LOOK, steps.ModifyLive(OLD.spec)]),
    "stopped after COMMIT": (NEW, picture(unfinished("new"), live=None), [steps.AddLive()]),
    "an unfinished note on a draft": (NEW, picture(("draft", NOTE.label)), [*WRITE_NEW, steps.AddLive()]),
    "an undone version": (NEW, picture(undone("new"), live="one"), [*WRITE_NEW, steps.AddLive()]),
    "an equal take-over": (OLD, picture(mark=None), []),
    "a take-over of a mark that is still in the comment": (
        OLD,
        picture(mark=None, properties={"comment": replace(MARK, stack="other").label}),
        [marked(adopted=True, tokens=frozenset()), steps.SetProperty("comment", "")],
    ),
    "a grant": (GRANTED, picture(), [marked(declared=declared_by(GRANTED)), set_grant(True)]),
    "our grant goes": (
        OLD,
        picture(mark=replace(MARK, declared=declared_by(GRANTED)), properties={"grants": {USAGE: True}}),
        [set_grant(None)],
    ),
    "another's grant stays": (OLD, picture(properties={"grants": {USAGE: True}}), []),
}


@pytest.mark.parametrize(("desired", "found", "expected"), PLANS.values(), ids=PLANS)
def test_plan(desired, found, expected):
    assert [LOOK if isinstance(step, steps.Recheck) else step for step in plan(goal(desired), found)] == expected


def test_what_a_take_over_finds_in_live_is_committed_with_no_pin_in_its_way():
    _, _, unpin, commit, *_ = plan(goal(NEW), picture(mark=None, live="theirs", default="VERSION$1"))
    assert (unpin, "found=" in commit.comment) == (steps.SetDefault("LAST"), True)


def test_a_note_is_finished_last_and_a_take_over_gets_its_token_then():
    committed, unmarked = picture(unfinished("new")), picture(mark=None)
    assert plan_labels(goal(NEW), committed, Progress.UNFINISHED) == []
    values = fingerprints(committed, (), "")
    assert plan_labels(goal(NEW), committed, Progress.FINISHED) == [
        steps.SetVersionComment(2, replace(NOTE, progress=Progress.FINISHED).label),
        marked(released_values=values),
    ]
    assert plan_labels(goal(OLD), unmarked, Progress.UNFINISHED) == [marked(adopted=True, tokens=frozenset())]
    assert plan_labels(goal(OLD), unmarked, Progress.FINISHED) == [marked(adopted=True, released_values=values)]


def test_only_our_own_agent_with_nothing_to_lose_is_replaced():
    replacing = goal(NEW, replace_if_owned_by="ME")
    assert plan(replacing, picture())[0].copy_grants
    for found in (
        picture(mark=None),
        picture(by_hand("one")),
        picture(live="draft"),
        picture(mark=replace(MARK, adopted=True)),
        picture(owner="YOU"),
        picture(properties={"tags": {Name("A", "B", "C"): "x"}}),
    ):
        assert not any(isinstance(step, steps.Create) for step in plan(replacing, found))


def test_only_the_last_claim_drops():
    assert plan_retirement(picture(), CLAIM) == [steps.Drop()]
    assert plan_retirement(picture(mark=MARK.claimed_by(Claim("stack1", "res.2"))), CLAIM) == []
    assert plan_retirement(picture(mark=replace(MARK, stack="other")), CLAIM) == []
    (step,) = plan_retirement(picture(mark=MARK.claimed_by(Claim("stack1", "other.1"))), CLAIM)
    assert read_mark(step.comment).tokens == {"other.1"}
