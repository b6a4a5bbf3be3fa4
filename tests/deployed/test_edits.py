"""What counts as somebody's edit between two pictures."""

from dataclasses import replace

import pytest

from agent_provider.definition.agent import Grant
from agent_provider.definition.names import Name
from agent_provider.definition.properties import declared_by
from agent_provider.deployed.edits import describe, edits
from agent_provider.deployed.mark import RollbackIntent
from agent_provider.deployed.note import Origin, Provenance
from agent_provider.deployed.seen import Seen, fingerprints
from support.pictures import MARK, agent, by_hand, kept, noted, picture, rolled_back, undone, unfinished

USAGE, OTHERS, TAG = Grant("USAGE", ("X",)), Grant("USAGE", ("Y",)), Name("G", "T", "TEAM")
FILE = agent("two", grants=frozenset({USAGE}), tags={TAG: "ours"}, alias="PROD")
ENTRIES = {"grants": {USAGE: True}, "tags": {TAG: "ours"}, "alias": {"PROD": "VERSION$2"}}
DECLARING = replace(MARK, declared=declared_by(FILE))
RELEASED = picture("two", mark=DECLARING, properties=ENTRIES)
FINISHED = replace(DECLARING, released_values=fingerprints(RELEASED, DECLARING.declared, "VERSION$2"))


def now(*later, mark=FINISHED, properties=None, **more):
    return picture("two", *later, mark=mark, properties=ENTRIES | (properties or {}), **more)


ROLLBACK = rolled_back("one", to=1, left="two", provenance=Provenance(by="ON_CALL"))
EDITS = {
    "nothing": (now(), ""),
    "a draft": (now(live="draft"), "a draft was saved"),
    "a Publish": (now(by_hand("theirs"), live=None), "VERSION$3 was published"),
    "a pin": (now(default="VERSION$1"), "the default was pinned to VERSION$1"),
    "a pin that DESCRIBE follows": (now(default="VERSION$1", readable=False), "the default was pinned to VERSION$1"),
    "a pin to the newest": (now(default="VERSION$2"), ""),
    "two at once": (now(live="draft", default="FIRST"), "the default was pinned to VERSION$1; a draft was saved"),
    "a rollback": (now(ROLLBACK, properties={"alias": {"PROD": "VERSION$3"}}), "ON_CALL rolled it back"),
    "its alias, moved back": (now(ROLLBACK), "ON_CALL rolled it back; the alias PROD was moved to VERSION$2"),
    "a rollback under way": (now(mark=replace(FINISHED, rollback=RollbackIntent(2, 1))), "a rollback began"),
    "a comment": (now(properties={"comment": "Theirs"}), "`comment` was changed"),
    "a revoke": (now(properties={"grants": {}}), "USAGE to X was revoked"),
    "somebody else's grant": (now(properties={"grants": {USAGE: True, OTHERS: True}}), ""),
    "a tag": (now(properties={"tags": {TAG: "theirs"}}), "the tag G.T.TEAM was changed"),
    "the alias": (now(properties={"alias": {"PROD": "VERSION$1"}}), "the alias PROD was moved to VERSION$1"),
    "a release that was undone": (now(undone("bad"), noted("two", Origin.UNDO)), ""),
    "a release under way": (now(unfinished("three"), properties={"alias": {"PROD": "VERSION$3"}}), ""),
    "a LIVE that we kept": (now(kept("two"), default="VERSION$2"), ""),
    "a draft that we kept": (now(kept("draft"), default="VERSION$2"), "a draft was saved"),
    "a draft that our COMMIT caught": (now(("draft", unfinished("three")[1])), "VERSION$3 holds a draft"),
}


@pytest.mark.parametrize(("later", "said"), EDITS.values(), ids=EDITS)
def test_state_and_the_labels_tell_of_the_same_edits(later, said):
    assert describe(edits(Seen.of(RELEASED), later, [FILE])) == said
    assert describe(edits(Seen.as_released(later), later, [FILE])) == said


def test_only_an_earlier_look_shows_a_dropped_version_or_another_agent():
    seen = Seen.of(picture("two"))
    assert describe(edits(seen, picture(live=None))) == "what came after VERSION$1 was dropped"
    for other in (picture(mark=None, created_on="later"), picture("two", mark=replace(MARK, stack="other"))):
        assert describe(edits(seen, other)) == "somebody replaced it, or took it over"


def test_what_the_file_holds_is_excused_and_only_that():
    later = now(live="draft", default="VERSION$1", properties={"comment": "Theirs", "grants": {}})
    file = replace(FILE, spec=agent("draft").spec, comment="Theirs")
    assert describe(edits(Seen.of(RELEASED), later, [file])) == (
        "the default was pinned to VERSION$1; USAGE to X was revoked"
    )


def test_a_property_that_the_mark_does_not_know_has_no_edits():
    values = {key: value for key, value in FINISHED.released_values.items() if key != "comment"}
    later = now(mark=replace(FINISHED, released_values=values), properties={"comment": "Any", "secure": True})
    assert describe(edits(Seen.as_released(later), later, [FILE])) == "`secure` was changed"
