"""Deploys, people, a second stack and faults, in any order, and people in the middle of deploys."""

import os
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from agent_provider.emulator import Emulator, Fault
from agent_provider.emulator.lexer import Refusal
from agent_provider.errors import AgentError
from support.engine import Engine
from support.samples import NAME, WRITE, calling, create_by_hand, edit_live, every_account, responses, script_of, spec

CALLER = "DB.S.CALLER"
POLITE = {"name": "polite", "ask": "Hello?", "expect": {"not_contains": "rude"}}

files = st.fixed_dictionaries(
    {"spec": st.sampled_from(["a", "b", "c", "rude"]).map(spec)},
    optional={
        "comment": st.sampled_from(["x", "y"]),
        "grants": st.just({"usage": ["declared"]}),
        "alias": st.just("production"),
        "intelligence": st.booleans(),
        "smoke": st.just([POLITE]),
    },
)
callers = st.none() | st.sampled_from(["a", "rude"]).map(
    lambda text: {"spec": calling("helper", text), "smoke": [POLITE]}
)
kinds = st.sampled_from(["error", "lose-reply", "lose-request", "expire-session", "throttle"])
faults = st.builds(
    Fault, kind=kinds, statement=st.just(WRITE), skip=st.integers(0, 6), times=st.sampled_from([1, None])
)


def save_draft(emulator):
    edit_live(emulator, "draft")


def publish(emulator):
    emulator.publish(NAME)


def edit_and_publish(emulator):
    edit_live(emulator, "theirs")
    publish(emulator)


def drop_oldest_version(emulator):
    emulator.sql(f"ALTER AGENT {NAME} DROP VERSION {emulator.agent(NAME).versions[0].name}")


def drop_newest_version(emulator):
    emulator.sql(f"ALTER AGENT {NAME} DROP VERSION {emulator.agent(NAME).versions[-1].name}")


def pin_oldest_version(emulator):
    emulator.sql(f"ALTER AGENT {NAME} SET DEFAULT_VERSION = '{emulator.agent(NAME).versions[0].name}'")


actions = st.sampled_from(
    [save_draft, publish, edit_and_publish, drop_oldest_version, drop_newest_version, pin_oldest_version]
)


def response_in(file):
    return file["spec"]["instructions"]["response"]


class World(RuleBasedStateMachine):
    def __init__(self, account):
        super().__init__()
        self.emulator = Emulator(script_of(account))
        self.stacks = [Engine(self.emulator, direct=True), Engine(self.emulator, direct=True, updateStrategy="replace")]
        script = self.emulator.script
        self.drafts_are_hidden = script.readings.describes == "default" and script.downloads != "allowed"

    def teardown(self):
        self.emulator.close()

    @property
    def agent(self):
        return self.emulator.agent(NAME)

    def is_foreign_to(self, stack):
        agent = self.agent
        comments = agent and "".join([agent.comment or "", *(version.comment or "" for version in agent.versions)])
        return agent is not None and not (stack.stack_id and stack.stack_id in comments)

    def act(self, action):
        if self.agent is not None:
            with suppress(Refusal):
                action(self.emulator)

    def assert_nothing_lost(self, stack, before, foreign):
        after = self.agent
        if foreign:
            assert after == before
        elif before is not None:
            assert [grant for grant in before.grants if grant[2] != "DECLARED" and grant not in after.grants] == []
            if before.commits > 1 or "updateStrategy" not in stack.settings:
                assert after.created_on == before.created_on
                assert [v.spec for v in after.versions[: len(before.versions)]] == [v.spec for v in before.versions]
            assert len(after.versions) <= len(before.versions) + 3  # What a take-over found, ours, and an undo.

    def assert_users_have(self, file, name=NAME):
        found = responses(self.emulator, name)
        assert found[0] == response_in(file)
        # The one edit that cannot be seen, as the docs say.
        assert set(found) - ({"draft"} if self.drafts_are_hidden else set()) == {response_in(file)}

    def deploy(self, stack, file, caller, refresh, **chosen):
        """The names of the agents whose spec this run released. None if it failed."""
        wanted = {"helper": file} | ({"caller": caller} if caller else {})
        before = {name: resource.outputs["release_id"] for name, resource in stack.agents.items()}
        try:
            stack.deploy(wanted, refresh=refresh, settings=chosen)
        except AgentError:
            return None
        released = [name for name, each in stack.agents.items() if each.outputs["release_id"] != before.get(name)]
        for name in released:
            each = file if name == NAME else caller
            assert not (response_in(each) == "rude" and "smoke" in each), "a spec shipped without passing its cases"
        return released

    @rule(
        which=st.sampled_from([0, 0, 1]),
        file=files,
        caller=callers,
        refresh=st.booleans(),
        gate=st.booleans(),
        fault=st.none() | faults,
    )
    def deploy_come_what_may(self, which, file, caller, refresh, gate, fault):
        stack, before = self.stacks[which], self.agent
        foreign = self.is_foreign_to(stack)
        self.emulator.script.faults = [fault] if fault else []
        released = self.deploy(stack, file, caller, refresh, gate=gate)
        self.emulator.script.faults = []
        self.assert_nothing_lost(stack, before, foreign)
        if released is not None and (NAME in released or refresh):
            self.assert_users_have(file)
        if released and CALLER in released:
            self.assert_users_have(caller, CALLER)

    @rule(file=files, moment=st.integers(0, 24), action=actions)
    def deploy_while_somebody_works(self, file, moment, action):
        stack, statements, acted = self.stacks[0], self.emulator.statements, []

        def interfere(_sql):
            with self.emulator.lock:
                if len(statements) > moment and not acted:
                    acted.append(len(statements))
                    self.act(action)

        self.emulator.after_statement = interfere
        released = self.deploy(stack, file, None, refresh=True)
        self.emulator.after_statement = lambda _: None
        if released and NAME in released:
            later = "".join(statements[acted[0] :]) if acted else "MODIFY LIVE"
            if any(word in later for word in ("MODIFY LIVE", " COMMIT ", "CREATE OR REPLACE")) or not stack.refresh():
                self.assert_users_have(file)

    @rule(file=files)
    def a_run_with_no_fault_converges(self, file):
        if response_in(file) == "rude":
            file = {key: value for key, value in file.items() if key != "smoke"}
        stack, before = self.stacks[0], self.agent
        adopt = [{"name": "helper", "overwrite": True, "from": self.stacks[1].stack_id or ""}]
        ours = not self.is_foreign_to(stack) and before is not None and before.commits == len(before.versions)
        stack.deploy({"helper": file}, refresh=True, settings={"adopt": adopt})

        agent = self.agent
        self.assert_users_have(file)
        assert agent.live is not None
        assert (agent.comment or "") == file.get("comment", "")
        assert "grants" not in file or ["USAGE", "ROLE", "DECLARED"] in agent.grants
        assert "alias" not in file or agent.versions[-1].alias == "PRODUCTION"
        assert not file.get("intelligence") or agent.listed
        assert stack.refresh() == {}
        if ours:
            self.assert_nothing_lost(stack, before, foreign=False)

    @rule(which=st.sampled_from([0, 1]))
    def destroy(self, which):
        stack, before = self.stacks[which], self.agent
        foreign = self.is_foreign_to(stack)
        stack.destroy()
        assert not foreign or self.agent == before

    @rule(action=actions)
    def somebody_works(self, action):
        self.act(action)

    @rule(statement=st.sampled_from([
        f"ALTER AGENT {NAME} SET PROFILE = '{{\"color\": \"red\"}}'",
        f"GRANT MONITOR ON AGENT {NAME} TO ROLE FINANCE",
        f"REVOKE USAGE ON AGENT {NAME} FROM ROLE DECLARED",
        f"DROP AGENT {NAME}",
    ]))  # fmt: skip
    def worksheet(self, statement):
        self.act(lambda emulator: emulator.sql(statement))

    @precondition(lambda self: self.agent is None)
    @rule()
    def somebody_takes_the_name(self):
        create_by_hand(self.emulator, "theirs")


@every_account
def test_a_green_up_means_that_users_have_the_files_spec(account):
    examples = int(os.environ.get("STATEFUL_EXAMPLES", "15"))
    run_state_machine_as_test(lambda: World(account), settings=settings(max_examples=examples, stateful_step_count=20))
