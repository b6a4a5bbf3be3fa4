"""Which case an undo chooses, when the release of "new" over "two" has failed."""

import pytest

from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.planning import steps
from agent_provider.planning.undo import ForDefault, ForLive, choose_undo
from support.pictures import agent, by_hand, goal, kept, picture, rolled_back, unfinished
from support.samples import spec

TWO, NEW = picture("two"), unfinished("new")
HIDDEN = picture("two", readable=False)
CASES = {
    "nothing was written": (TWO, TWO, "LEAVE LEAVE two"),
    "only LIVE was written": (TWO, picture("two", live="new"), "LEAVE REWRITE two"),
    "it was committed": (TWO, picture("two", NEW), "COMMIT_AGAIN LEAVE two"),
    "over a draft": (picture("two", live="draft"), picture("two", NEW), "COMMIT_AGAIN REWRITE two"),
    "over a pin": (picture("two", default="VERSION$1"), picture("two", NEW), "PIN REWRITE one"),
    "a hidden LIVE was kept": (
        HIDDEN,
        picture("two", kept("draft"), default="VERSION$2", readable=False),
        "COMMIT_AGAIN LEAVE two",
    ),
    "it replaced the agent": (picture(), picture(live="new", created_on="later"), "CREATE_AGAIN LEAVE one"),
    "somebody saved a draft": (TWO, picture("two", NEW, live="draft"), "PIN REOPEN two"),
    "somebody published": (TWO, picture("two", NEW, by_hand("theirs"), live=None), "LEAVE LEAVE theirs"),
    "somebody pinned": (TWO, picture("two", NEW, default="VERSION$1"), "LEAVE REWRITE two"),
    "somebody rolled back": (TWO, picture("two", NEW, rolled_back("one", to=1, left="new")), "LEAVE LEAVE one"),
    "we committed after a rollback": (
        TWO,
        picture("two", rolled_back("one", to=1, left="two"), NEW),
        "PIN REWRITE one",
    ),
    "we pinned after a rollback": (
        TWO,
        picture("two", NEW, rolled_back("one", to=1, left="new"), default="VERSION$2"),
        "PIN LEAVE one",
    ),
}


def chosen(before, failed, last_finished=None, unwritable=KnownSpec()):  # noqa: B008
    undo = choose_undo(goal(agent("new")), before, failed, last_finished, unwritable)
    return f"{undo.for_default.name} {undo.for_live.name} {undo.spec.data['instructions']['response']}"


@pytest.mark.parametrize(("before", "failed", "expected"), CASES.values(), ids=CASES)
def test_case(before, failed, expected):
    assert chosen(before, failed) == expected


def test_a_spec_that_cannot_be_written_is_pinned_with_no_live():
    assert chosen(TWO, picture("two", NEW), unwritable=KnownSpec.of(spec("two"))) == "PIN CLOSE two"


def test_what_a_killed_run_left_is_no_way_back():
    left = picture("two", NEW)
    assert chosen(left, left, last_finished=agent("two")) == "COMMIT_AGAIN LEAVE two"


def test_a_property_goes_back_only_if_it_is_as_the_release_made_it():
    desired = goal(agent("new", comment="New", secure=True))
    failed = picture("two", properties={"comment": "Theirs", "secure": True})
    undo = choose_undo(desired, TWO, failed, None, KnownSpec())
    assert undo.restore_rest(failed) == [steps.SetProperty("secure", False)]


def test_creating_the_agent_again_keeps_what_somebody_changed_in_the_new_one():
    failed = picture(live="new", created_on="later", properties={"comment": "Theirs"})
    undo = choose_undo(goal(agent("new")), picture(), failed, None, KnownSpec())
    assert (undo.for_default, undo.for_live) == (ForDefault.CREATE_AGAIN, ForLive.LEAVE)
    assert undo.restore_default(failed)[0].values["comment"].startswith("Theirs")
