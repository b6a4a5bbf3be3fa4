"""Deploys, people, a second stack and faults, in any order."""

import json
from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from agent_provider.emulator import Emulator, Fault, Readings, Script
from agent_provider.errors import AgentError
from support.engine import Engine
from support.samples import CONTRASTING, NAME, create_by_hand, edit_live, label, response_of, spec

files = st.fixed_dictionaries(
    {"spec": st.sampled_from(["a", "b", "c"]).map(spec)},
    optional={
        "comment": st.sampled_from(["x", "y"]),
        "grants": st.just({"usage": ["declared"]}),
        "alias": st.just("production"),
        "intelligence": st.booleans(),
    },
)
kinds = st.sampled_from(["error", "lose-reply", "lose-request", "expire-session", "throttle"])
faults = st.builds(
    Fault,
    kind=kinds,
    statement=st.just("^(ALTER|CREATE|GRANT|REVOKE)"),
    skip=st.integers(0, 6),
    times=st.sampled_from([1, None]),
)
exists = precondition(lambda self: self.agent is not None)


class World(RuleBasedStateMachine):
    def __init__(self, readings):
        super().__init__()
        self.emulator = Emulator(Script(readings=readings))
        self.stacks = [Engine(self.emulator, direct=True), Engine(self.emulator, direct=True, updateStrategy="replace")]

    def teardown(self):
        self.emulator.close()

    @property
    def agent(self):
        return self.emulator.agent(NAME)

    def is_foreign_to(self, stack):
        agent = self.agent
        return agent is not None and not (
            stack.identity and stack.stack_id in f"{agent.comment}{agent.versions[0].comment}"
        )

    def assert_nothing_lost(self, stack, before, foreign):
        after = self.agent
        if foreign:
            assert after == before
        elif before is not None:
            assert [grant for grant in before.grants if grant[2] != "DECLARED" and grant not in after.grants] == []
            if len(before.versions) > 1 or "updateStrategy" not in stack.settings:
                assert after.created_on == before.created_on
                assert [v.spec for v in after.versions[: len(before.versions)]] == [v.spec for v in before.versions]
            assert len(after.versions) <= len(before.versions) + 1

    @rule(which=st.sampled_from([0, 0, 1]), file=files, refresh=st.booleans(), fault=st.none() | faults)
    def deploy_come_what_may(self, which, file, refresh, fault):
        stack, before = self.stacks[which], self.agent
        foreign = self.is_foreign_to(stack)
        self.emulator.script.faults = [fault] if fault else []
        with suppress(AgentError):
            stack.up(**file, refresh=refresh)
        self.emulator.script.faults = []
        self.assert_nothing_lost(stack, before, foreign)

    @rule(file=files)
    def a_run_with_no_fault_converges(self, file):
        stack = next((stack for stack in self.stacks if not self.is_foreign_to(stack)), None)
        adopt = [] if stack else [{"name": "helper", "overwrite": True}]
        stack, before = stack or self.stacks[0], self.agent
        stack.up(**file, refresh=True, settings={"adopt": adopt})

        self.assert_nothing_lost(stack, before, foreign=False)
        agent, wanted = self.agent, file["spec"]["instructions"]["response"]
        assert agent.live is not None
        assert json.loads(agent.default_spec())["instructions"]["response"] == wanted
        # A draft cannot be seen if DESCRIBE shows the default version. The docs give that limit.
        if not (
            self.emulator.script.readings.describes == "default" and "draft" in agent.live and len(agent.versions) > 1
        ):
            assert response_of(self.emulator) == wanted
        assert (agent.comment or "") == file.get("comment", "")
        assert (["USAGE", "ROLE", "DECLARED"] in agent.grants) == ("grants" in file)
        assert (agent.versions[-1].alias == "PRODUCTION", agent.listed) == (
            "alias" in file,
            file.get("intelligence", False),
        )
        assert stack.refresh() == {}

    @rule(which=st.sampled_from([0, 1]))
    def destroy(self, which):
        stack, before = self.stacks[which], self.agent
        foreign = self.is_foreign_to(stack)
        if stack.outputs:
            stack.destroy()
            assert not foreign or self.agent == before

    @exists
    @rule()
    def edit(self):
        edit_live(self.emulator, "draft")

    @precondition(lambda self: self.agent is not None and self.agent.live is not None)
    @rule()
    def publish(self):
        self.emulator.publish(NAME)

    @exists
    @rule(statement=st.sampled_from([
        f"ALTER AGENT {NAME} SET DEFAULT_VERSION = 'VERSION$1'",
        f"ALTER AGENT {NAME} SET PROFILE = '{{\"color\": \"red\"}}'",
        f"GRANT MONITOR ON AGENT {NAME} TO ROLE FINANCE",
        f"REVOKE USAGE ON AGENT {NAME} FROM ROLE DECLARED",
        f"DROP AGENT {NAME}",
    ]))  # fmt: skip
    def worksheet(self, statement):
        self.emulator.sql(statement)

    @precondition(lambda self: self.agent is None)
    @rule()
    def somebody_takes_the_name(self):
        create_by_hand(self.emulator, "theirs")


@pytest.mark.parametrize("readings", [*CONTRASTING, Readings(describes="default")], ids=label)
def test_nothing_is_lost_and_nothing_foreign_is_touched(readings):
    run_state_machine_as_test(lambda: World(readings), settings=settings(max_examples=25, stateful_step_count=20))
