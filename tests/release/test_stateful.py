"""Deploys, people, rollbacks, a second stack and faults, in any order, and people between any two statements.

An example is a seed, and gives the same statements in the same order on every run. The model knows nothing of marks,
notes or pictures. In every other example the agent reads a view of the project, which changes and is edited too.
"""

import os
import random
from dataclasses import dataclass, field

import pytest

from agent_provider.emulator import Emulator, Fault, Reply
from agent_provider.errors import AgentError
from support import people
from support.engine import Engine
from support.ordering import seeded_order
from support.people import TAG, facets, facets_of
from support.samples import ACCOUNTS, NAME, WRITE, analyst, calling, create_by_hand, responses, script_of, spec
from support.views import copies_left, edit_view, metric_of, view_file

STEPS = 12
# Seeds that have found a fault.
ONCE_FAILED = [81, 209]
POLITE = {"name": "polite", "ask": "Hello?", "expect": {"not_contains": "rude"}}
FULL = {"comment": "x", "grants": {"usage": ["declared"]}, "tags": {TAG: "x"}, "alias": "production", "smoke": [POLITE]}
OTHERWISE = {"comment": "y", "tags": {TAG: "y"}, "intelligence": True}
FAULTS = ["error", "error", "lose-reply", "lose-request", "expire-session", "throttle"]


@dataclass
class Up:
    """What one `up` did to the agent."""

    file: dict
    before: dict
    after: dict = field(default_factory=dict)
    error: str = ""
    sent: list = field(default_factory=list)
    # Pulumi had the agent's resource do something.
    stepped: bool = False
    # What somebody did meanwhile, and after how many statements.
    action: object = None
    acted_at: int | None = None
    decided: dict = field(default_factory=dict)
    changed: dict = field(default_factory=dict)
    # For each facet that a person had decided, the number of statements after which it was otherwise.
    reversed_at: dict = field(default_factory=dict)

    @property
    def green(self):
        return not self.error.startswith((NAME, "views"))

    @property
    def released(self):
        return self.green and self.stepped

    def since_action(self, end=None):
        return (
            [] if self.acted_at is None else [each for each in self.sent[self.acted_at : end] if "_GATE_" not in each]
        )

    @property
    def acted_too_late(self):
        """In or after the last look, which only labels follow."""
        later = (each for each in self.since_action() if "SET COMMENT" not in each)
        return not any(each.startswith(("ALTER", "GRANT", "REVOKE", "CREATE")) or "AGENT_RUN" in each for each in later)


class World:
    def __init__(self, emulator, chance, has_view):
        self.emulator, self.chance, script = emulator, chance, emulator.script
        # The gate stops the spec `rude`, and only the probe stops `broken`.
        script.replies = [Reply(agent="HELPER$", spec="broken", error="down"), Reply(view="MAX", text="rude")]
        # What the view's file says, and what somebody has made of the view by hand.
        self.metric, self.their_metric = has_view and "AVG", None
        self.spec = analyst if has_view else spec
        self.stacks = [Engine(emulator, direct=True), Engine(emulator, direct=True, updateStrategy="replace")]
        self.needs_download = script.readings.describes == "default"
        self.drafts_are_hidden = self.needs_download and script.downloads != "allowed"
        self.forget()

    def forget(self):
        # The stack whose `up` was last green, its file, and what users had when that stack last saw the agent.
        self.owner, self.file, self.seen = None, None, {}
        # What people have made of each facet since, and the spec of a rollback that the files have not answered.
        self.decided, self.rolled_back = {}, None
        # A release failed, and could not be undone.
        self.unsettled = False

    @property
    def agent(self):
        return self.emulator.agent(NAME)

    def is_foreign_to(self, stack):
        agent = self.agent
        comments = agent and "".join([agent.comment or "", *(version.comment or "" for version in agent.versions)])
        return agent is not None and not (stack.stack_id and stack.stack_id in comments)

    def some_file(self):
        chance = self.chance
        others = {key: value for key, value in (FULL | OTHERWISE).items() if chance.random() < 0.5}
        return chance.choice([FULL, FULL, FULL | others, others]) | {
            "spec": self.spec(chance.choice([*"aabbcc", "rude", "broken"]))
        }

    def some_stack(self):
        return self.owner if self.owner and self.chance.random() < 0.85 else self.chance.choice(self.stacks)

    def act(self, action):
        decided, changed = people.do(action, self.emulator)
        if self.owner:
            if action is people.roll_back and decided:
                self.rolled_back = None if decided["default"] == facets_of(self.file)["default"] else decided["default"]
                self.decided = {f: value for f, value in self.decided.items() if f in ("comment", "grant", "tag")}
            else:
                if action in (people.drop_oldest_version, people.drop_newest_version):
                    self.rolled_back = None
                news = {f: value for f, value in decided.items() if f in changed and f in facets_of(self.file)}
                self.decided = {f: value for f, value in self.decided.items() if f not in changed}
                self.decided |= {f: value for f, value in news.items() if value != self.seen.get(f)}
                if "default" in decided and action is not people.pin_oldest_version:
                    self.decided.pop("live", None)  # The draft has become a version.
        return decided, changed

    def refresh(self, stack):
        stack.refresh()
        if stack is self.owner:
            self.seen, hidden = facets(self.agent), self.drafts_are_hidden and self.agent and self.agent.commits > 1
            self.decided = {f: value for f, value in self.decided.items() if f == "live" and hidden}

    def run(self, stack, file, caller, action, settings):
        emulator, up = self.emulator, Up(file, facets(self.agent), action=action)
        moment, mistakes = self.chance.randrange(self.chance.choice([12, 30, 60])), []

        def after_statement(_sql):
            now, sent = facets(self.agent), len(emulator.statements)
            for facet in (facet for facet, value in self.decided.items() if now.get(facet) != value):
                up.reversed_at.setdefault(facet, sent)
            if action and up.acted_at is None and sent > moment:
                up.acted_at, emulator.after_statement = sent, lambda _: None
                try:
                    up.decided, up.changed = self.act(action)
                except Exception as error:  # The release would take it for a failure of its own.
                    mistakes.append(error)
                emulator.after_statement = after_statement

        emulator.after_statement = after_statement
        stack.view_files = dict([view_file(self.metric)] if self.metric else [])
        resource, metric = stack.state.get(NAME), metric_of(emulator)
        try:
            stack.deploy({"helper": file} | ({"caller": caller} if caller else {}), settings=settings)
        except AgentError as error:
            up.error = str(error)
        emulator.after_statement = lambda _: None
        up.sent, up.after = list(emulator.statements), facets(self.agent)
        up.stepped = stack.state.get(NAME) is not resource
        print("  ", up.error or "green", f"(acted after {up.acted_at})" * bool(action), up.after)
        assert mistakes == [] and "unexpected" not in up.error
        if self.metric:
            self.assert_the_view_is_right(up, metric, settings)
        return up

    def assert_the_view_is_right(self, up, before, settings):
        now, faults = metric_of(self.emulator), self.emulator.script.faults
        print("  ", "view:", before, "->", now, "file:", self.metric)
        assert now in (before, self.metric)
        assert now == before or not before or before != self.their_metric, "an edit to the view was overwritten"
        if up.error.startswith("views"):
            assert now == before or (faults and "settles it" in up.error), "red, and users have another view"
            assert up.action or up.after == up.before, "the views' release changed the agent"
        elif now != self.metric:  # Pulumi saw no change, and somebody or the other stack has made one.
            assert not any("READ_YAML" in each for each in up.sent), "green, and users have another view"
        elif before and now != before and up.error.startswith(NAME):
            assert "has changed already" in up.error
        tested = "smoke" in up.file and settings.get("gate", True)
        assert not (now == "MAX" != before and tested), "a view shipped untested"
        assert faults or not (copies_left(self.emulator) and any("READ_YAML" in each for each in up.sent))

    def deploy(self, stack, file, caller=None, action=None, **settings):
        print("  up", self.stacks.index(stack), file, settings, action and action.__name__, self.emulator.script.faults)
        start, foreign, stood = self.agent, self.is_foreign_to(stack), self.rolled_back
        up = self.run(stack, file, caller, action, settings)
        if foreign and "adopt" not in settings:
            assert action or self.agent == start, "we changed an agent that is not ours"
            return up
        if start and not foreign and not action:
            self.assert_history_is_whole(stack, start)
        if stack is self.owner:
            self.assert_no_decision_is_reversed(up, stood)
        if up.error.startswith("views"):
            pass
        elif up.released:
            self.assert_users_have_the_file(up)
            late = up.acted_at is not None and up.acted_too_late
            decided = {f: value for f, value in self.decided.items() if (late or f == "live") and f in facets_of(file)}
            self.forget()
            self.owner, self.file, self.seen = stack, file, facets_of(file)
            self.decided = {f: value for f, value in decided.items() if value != self.seen[f]}
        elif up.green:
            assert not (self.unsettled and stack is self.owner), "green after a release that could not be undone"
        elif any(words in up.error for words in ("settles it", "no longer the one", "was kept, because")):
            assert self.unsettled or action or self.emulator.script.faults or not self.owner, "it did not undo"
            self.unsettled = True
            if "grants" not in file:
                self.decided.pop("grant", None)  # The file has taken the revoke on.
        elif not self.unsettled:
            self.assert_users_have_what_they_had(up)
        self.decided = {facet: value for facet, value in self.decided.items() if up.after.get(facet) == value}
        return up

    def assert_history_is_whole(self, stack, before):
        after = self.agent
        assert [grant for grant in before.grants if grant[2] != "DECLARED" and grant not in after.grants] == []
        if before.commits > 1 or "updateStrategy" not in stack.settings:
            assert after.created_on == before.created_on
            assert [v.spec for v in after.versions[: len(before.versions)]] == [v.spec for v in before.versions]

    def could_have_seen(self, up, facet):
        """Only an edit between our last look and our next statement can be missed."""
        look = ["DESCRIBE AGENT", "SHOW VERSIONS", *(["GET "] if facet == "live" and self.needs_download else [])]
        needed = {"grant": ["SHOW GRANTS"], "tag": ["TAG_REFERENCES"]}.get(facet, look)
        between = "\n".join(up.since_action(up.reversed_at.get(facet)))
        return facet not in up.changed or all(words in between for words in needed)

    def assert_no_decision_is_reversed(self, up, rolled_back_to):
        wanted, agent = {"grant": False} | facets_of(up.file), self.agent
        for facet, value in self.decided.items():
            if facet == "live" and self.drafts_are_hidden:
                kept = map(people.response_of, (agent.live, *(version.spec for version in agent.versions)))
                assert value in kept or facet in up.changed, "a hidden draft was lost"
            elif facet == "live" and facet in up.changed and self.emulator.script.downloads != "allowed":
                continue  # Beside a published version that cannot be read, it may be only kept.
            elif value not in (up.after.get(facet), wanted.get(facet)):
                assert not self.could_have_seen(up, facet), f"{facet} was reversed unseen"
        answers = wanted["default"] in (rolled_back_to, up.before.get("default")) or "revision" in up.file
        if rolled_back_to and not up.action and not answers:
            assert (up.after, up.released) == (up.before, False), "a rollback was reversed"
        # One that only takes back an edit, before the release has looked, is not in the release's way.
        in_its_way = self.rolled_back or any(each.startswith("ALTER") for each in up.sent[: up.acted_at])
        if up.action is people.roll_back and up.decided and wanted["default"] != up.decided["default"] and in_its_way:
            assert up.after["default"] == up.after["live"] == up.decided["default"], "the rollback lost"

    def assert_users_have_the_file(self, up):
        wanted = facets_of(up.file)
        excused = {*up.changed, *up.decided} if up.acted_too_late else set()
        if self.drafts_are_hidden and up.after["live"].startswith("draft"):
            excused.add("live")
        wrong = {facet for facet, value in wanted.items() if up.after[facet] != value} - excused
        assert not wrong, f"green, and users have another {wrong}"
        is_new = wanted["default"] not in (up.before.get("default"), up.decided.get("default"))
        assert not (wanted["default"] == "rude" and "smoke" in up.file and is_new), "a spec shipped untested"

    def assert_users_have_what_they_had(self, up):
        if not up.before:
            assert not up.after or (up.action is people.change_comment and "bears no mark" in up.error)
            return
        theirs = up.changed | up.decided
        for facet, value in ((facet, up.after.get(facet)) for facet in up.before):
            allowed = [up.before[facet], theirs.get(facet, up.before[facet])]
            if facet == "live" and ("default" in theirs or self.drafts_are_hidden):
                allowed += [up.before["default"], up.after["default"]]
            if facet == "alias" and "default" in up.decided and up.action is not people.pin_oldest_version:
                allowed.append(up.after["default"])
            if facet == "alias" and up.action is people.drop_oldest_version:
                allowed += [None, up.after["default"]]
            if facet == "default" and up.action is people.pin_oldest_version:
                allowed.append(people.response_of(self.agent.versions[0].spec))
            assert value in allowed, f"red, and users have another {facet}"

    # The rules

    def deploy_come_what_may(self):
        chance, stack = self.chance, self.some_stack()
        if chance.random() < 0.3:
            self.refresh(stack)
        if chance.random() < 0.5:
            kind, times = chance.choice(FAULTS), chance.choice([1, None])
            self.emulator.script.faults = [Fault(kind=kind, statement=WRITE, skip=chance.randrange(9), times=times)]
        caller = {"spec": calling("helper", chance.choice(["a", "rude"])), "smoke": [POLITE]}
        self.deploy(stack, self.some_file(), caller if chance.random() < 0.2 else None, gate=chance.random() < 0.6)
        self.emulator.script.faults = []

    def deploy_while_somebody_works(self):
        stack = self.some_stack()
        if self.chance.random() < 0.6:
            self.refresh(stack)
        self.deploy(stack, self.some_file(), action=self.chance.choice([*people.ACTIONS, *[people.roll_back] * 3]))

    def somebody_works(self):
        action = self.chance.choice([*people.ACTIONS, people.roll_back])
        print("  ", action.__name__, self.act(action))

    def the_view_changes(self):
        if self.metric and self.chance.random() < 0.25:
            self.their_metric = people.fresh("THEIRS")
            edit_view(self.emulator, self.their_metric)
        elif self.metric:
            self.metric = self.chance.choice(["AVG", "AVG", "MEDIAN", "MIN", "MAX"])
            if self.owner and self.chance.random() < 0.5:
                self.deploy(self.owner, self.file)

    def a_hold_changes_nothing(self):
        before, stack = self.agent, self.owner
        if stack and stack.agents:
            try:
                stack.deploy({"helper": self.some_file()}, settings={"overrides": {"helper": {"hold": True}}})
            except AgentError as error:
                assert "cannot be held" in str(error) or str(error).startswith("views")
            assert self.agent == before

    def a_run_with_no_fault_converges(self):
        stack, file = self.stacks[0], self.some_file() | {"spec": self.spec(self.chance.choice("abc"))}
        file["revision"] = people.fresh("revision")
        adopt = [{"name": "helper", "overwrite": True, "from": self.stacks[1].stack_id or ""}]
        if self.metric:
            # As the messages say: first the agent, on the view as it is, and then the view.
            self.metric = metric_of(self.emulator) or "AVG"
            settling = {key: value for key, value in file.items() if key != "smoke"}
            if not metric_of(self.emulator):
                edit_view(self.emulator, self.metric)
            self.refresh(stack)
            assert self.deploy(stack, settling, adopt=adopt).released
            self.metric, self.their_metric = self.chance.choice(["AVG", "MEDIAN"]), None
            file["revision"] = people.fresh("revision")
        self.refresh(stack)
        assert self.deploy(stack, file, adopt=adopt).released
        assert metric_of(self.emulator) == (self.metric or None)
        assert responses(self.emulator) == [facets_of(file)["default"]] * 3
        assert self.agent.live is not None and self.agent.listed >= file.get("intelligence", False)
        assert stack.refresh() == {}

    def it_is_destroyed_dropped_or_replaced(self):
        stack, before = self.chance.choice([*self.stacks, None]), self.agent
        if stack is None:
            self.emulator.sql(f"DROP AGENT IF EXISTS {NAME}")
            if self.chance.random() < 0.5:
                create_by_hand(self.emulator, "theirs")
        else:
            foreign = self.is_foreign_to(stack)
            try:
                stack.destroy()
            except AgentError as error:
                assert "failed half way, and the agent stays" in str(error)
            assert not foreign or self.agent == before
        if stack in (None, self.owner) or self.agent is None:
            self.forget()


RULES = {
    World.deploy_come_what_may: 8,
    World.deploy_while_somebody_works: 8,
    World.somebody_works: 6,
    World.a_run_with_no_fault_converges: 3,
    World.the_view_changes: 5,
    World.a_hold_changes_nothing: 1,
    World.it_is_destroyed_dropped_or_replaced: 1,
}


def examples():
    """`STATEFUL_EXAMPLES=2000` searches longer. A failure prints the steps that led to it."""
    return sorted({*range(int(os.environ.get("STATEFUL_EXAMPLES", "60"))), *ONCE_FAILED})


@pytest.mark.parametrize("seed", examples())
def test_every_promise_holds_after_every_step(seed):
    chance, account = random.Random(seed), list(ACCOUNTS)[seed % len(ACCOUNTS)]
    with Emulator(script_of(account)) as emulator, seeded_order(seed):
        print(account)
        world = World(emulator, chance, has_view=seed % 2)
        stack = world.stacks[chance.random() < 0.15]
        for response in chance.choice(["", "a", "ab", "ab", "abc"]):
            assert world.deploy(stack, FULL | {"spec": world.spec(response)}).released
        for rule in chance.choices(list(RULES), list(RULES.values()), k=STEPS):
            print(rule.__name__)
            rule(world)
