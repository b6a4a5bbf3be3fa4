"""The planner alone: no Pulumi, no network."""

from dataclasses import replace

import pytest
from hypothesis import given

from agent_provider.definition.agent import Definition, Grant
from agent_provider.definition.names import Name
from agent_provider.errors import AgentError
from agent_provider.planning import steps
from agent_provider.planning.existing import Existing, Version
from agent_provider.planning.mark import At, Claim, Mark, release_note, split_mark
from agent_provider.planning.planner import plan, plan_retirement
from support.samples import spec, texts

CLAIM = Claim("stack1", "res.1")
OLD = Definition(Name("DB", "S", "A"), spec("old"))
NEW = replace(OLD, spec=spec("new"))
MARK = Mark("stack1", frozenset({"res.1"}), base=At(1, OLD.release))
PENDING = replace(MARK, pending=At(1, NEW.release))


def existing(mark=MARK, *later, **changes):
    versions = (Version(1, mark.after("") if mark else ""), *(Version(n, note) for n, note in enumerate(later, 2)))
    return replace(Existing(OLD.spec, versions, owner="ME"), **changes)


COMMITTED = (PENDING, release_note(NEW.release))
PLANS = {
    "create": (NEW, None, "Create SetVersionComment ClearMark"),
    "nothing": (OLD, existing(), ""),
    "comment": (replace(OLD, comment="x"), existing(), "SetProperties"),
    "release": (NEW, existing(), "SetVersionComment ModifyLive Commit AddLive"),
    "after Publish": (
        OLD,
        existing(MARK, "", spec=None, has_live=False, default="VERSION$2"),
        "SetVersionComment AddLive ModifyLive Commit ServeLast AddLive",
    ),
    "draft": (OLD, existing(spec=spec("draft")), "ModifyLive"),
    "stopped before COMMIT": (NEW, existing(PENDING, spec=NEW.spec), "ModifyLive Commit AddLive"),
    "stopped after COMMIT": (NEW, existing(*COMMITTED, spec=None, has_live=False), "AddLive"),
    "stopped and reverted": (OLD, existing(PENDING), "ModifyLive SetVersionComment"),
    "stopped after CREATE": (OLD, existing(None, stored_comment=MARK.after("")), "SetVersionComment SetProperties"),
    "take-over": (OLD, existing(None), "SetVersionComment"),
    "others' grants": (OLD, existing(grants=frozenset({Grant("USAGE", ("X",))})), ""),
}


@pytest.mark.parametrize(("desired", "found", "expected"), PLANS.values(), ids=PLANS)
def test_plan(desired, found, expected):
    assert [type(step).__name__ for step in plan(desired, found, CLAIM)] == expected.split()


def test_only_our_own_single_version_agent_is_replaced():
    assert plan(NEW, existing(), CLAIM, replacing_role="ME")[0].copy_grants
    for found in (existing(None), existing(MARK, ""), existing(replace(MARK, adopted=True)), existing(owner="YOU")):
        assert not any(isinstance(step, steps.Create) for step in plan(NEW, found, CLAIM, replacing_role="ME"))


def test_only_the_last_claim_drops():
    assert plan_retirement(existing(), CLAIM) == [steps.Drop()]
    assert plan_retirement(existing(MARK.claimed_by(Claim("stack1", "res.2"))), CLAIM) == []
    assert plan_retirement(existing(replace(MARK, stack="other")), CLAIM) == []
    (step,) = plan_retirement(existing(MARK.claimed_by(Claim("stack1", "other.1"))), CLAIM)
    assert split_mark(step.comment)[1].tokens == {"other.1"}


@given(texts)
def test_a_mark_leaves_any_comment_as_it_was(comment):
    assert split_mark(PENDING.after(comment)) == (comment, PENDING)


def test_a_mark_from_a_newer_release_is_not_guessed_at():
    with pytest.raises(AgentError, match="Upgrade"):
        split_mark("[pulumi-cortex-agents:2 stack=abc]")
