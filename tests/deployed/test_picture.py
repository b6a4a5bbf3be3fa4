"""What a picture says of each version, of LIVE and of a rollback."""

from dataclasses import replace

import pytest

from agent_provider.deployed.evidence import Knowledge
from agent_provider.deployed.known_spec import KnownSpec
from agent_provider.deployed.mark import RollbackIntent
from agent_provider.deployed.note import Origin
from agent_provider.deployed.picture import Kind, Live
from agent_provider.planning.rollback import default_target
from support.pictures import MARK, agent, by_hand, kept, noted, picture, rolled_back, undone, unfinished
from support.samples import spec

ADOPTED = replace(MARK, adopted=True)


def test_each_version_has_one_kind():
    later = ["two", undone("bad"), noted("two", Origin.UNDO), by_hand("theirs"), kept("draft")]
    found = picture(*later, rolled_back("two", to=2, left="two"), unfinished("three"), mark=ADOPTED)
    assert [each.kind for each in found.versions] == [
        Kind.TAKEN_OVER,
        Kind.RELEASED,
        Kind.UNDONE,
        Kind.RESTORED,
        Kind.FOREIGN,
        Kind.KEPT_DRAFT,
        Kind.ROLLBACK,
        Kind.UNFINISHED,
    ]


LIVE = {
    "just published": (picture("two", live=None), Live.ABSENT),
    "as released": (picture("two"), Live.SAME_AS_A_VERSION),
    "as a pinned version": (picture("two", live="one", default="VERSION$1"), Live.SAME_AS_A_VERSION),
    "edited": (picture("two", live="draft"), Live.DRAFT),
    "edited back to an older spec": (picture("two", live="one"), Live.DRAFT),
    "behind the default": (picture("two", live="draft", readable=False), Live.HIDDEN),
    "of a secure agent": (picture(described=None, live_spec=None), Live.HIDDEN),
    "before any COMMIT, when DESCRIBE must show it": (picture(live_spec=None), Live.SAME_AS_A_VERSION),
    "shown by DESCRIBE alone": (picture("two", live="draft", live_spec=None), Live.DRAFT),
}


@pytest.mark.parametrize(("found", "state"), LIVE.values(), ids=LIVE)
def test_live(found, state):
    assert found.live_state == state


def test_a_respelling_is_no_draft_if_a_note_or_the_reader_knows_it():
    respelt = spec("two", orchestration={})
    shown = {"described": respelt, "live_spec": respelt}
    digest = replace(agent("two"), spec=respelt).spec_digest
    assert picture("two", **shown).needs_spellings
    assert not picture(noted("two", respelled=digest), **shown).draft
    assert not picture("two", knowledge=Knowledge(specs=(KnownSpec.of(spec("two"), digest),)), **shown).draft


def test_an_unfinished_note_is_not_believed_against_what_its_version_holds():
    assert picture(("draft", unfinished("two")[1])).last.is_edit
    assert not picture(unfinished("two")).last.is_edit


TARGETS = {
    "the one before": (["two", "three"], 2),
    "none before the first": ([], None),
    "not one that was reverted away": (["two", "bad", "two"], 1),
    "not one that was undone": ([undone("bad"), noted("one", Origin.UNDO), "two"], 3),
    "not one that was rolled back": (["two", "bad", rolled_back("two", to=2, left="bad")], 1),
    "nor its older twin": (["bad", "two", noted("bad", returns_to=2), rolled_back("one", to=1, left="bad")], None),
    "not an edit": ([by_hand("theirs"), "two"], 1),
    "not a kept draft": ([kept("draft"), "two"], 1),
    "the release under an edit": (["two", by_hand("theirs")], 2),
    "the release under an unfinished one": (["two", unfinished("three")], 2),
}


@pytest.mark.parametrize(("later", "number"), TARGETS.values(), ids=TARGETS)
def test_the_latest_earlier_good_release(later, number):
    target = default_target(picture(*later))
    assert (target and target.number) == number


BACK = ["bad", rolled_back("one", to=1, left="bad")]
STANDS = {
    "at first": (BACK, True),
    "under an edit": ([*BACK, by_hand("theirs")], True),
    "under a release that was undone": ([*BACK, undone("bad"), noted("one", Origin.UNDO)], True),
    "not once it is answered": (["bad", rolled_back("one", to=1, left="bad", answered=True)], False),
    "not after a release": ([*BACK, "two"], False),
    "not if it only took back an edit": ([by_hand("theirs"), rolled_back("one", to=1, left="one")], False),
}


@pytest.mark.parametrize(("later", "stands"), STANDS.values(), ids=STANDS)
def test_a_rollback_stands(later, stands):
    assert bool(picture(*later).rollback) == stands


def test_a_rollback_is_unfinished_until_its_note_says_otherwise():
    mark = replace(MARK, rollback=RollbackIntent(last=2, target=1))
    assert picture("bad", mark=mark).stopped_half_way
    assert not picture(*BACK, mark=mark).stopped_half_way


def test_a_mark_in_the_comment_counts_until_it_has_its_lasting_place():
    found = picture(by_hand("theirs"), mark=None, properties={"comment": f"Mine {MARK.label}"})
    assert (found.mark, found.properties["comment"], found.stopped_half_way) == (MARK, "Mine", True)
