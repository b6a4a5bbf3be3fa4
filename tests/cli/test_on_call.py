"""`status`, `history`, `rollback` and `pull`, beside deploys that run in this process."""

import itertools
import json
from functools import partial

import pytest

from agent_provider.emulator import Fault, Readings, Reply
from agent_provider.errors import AgentError
from agent_provider.resources import program
from support.direct import DirectLogin
from support.engine import Engine
from support.samples import (
    CASE,
    EVERY_WAY_TO_SERVE,
    NAME,
    WRITE,
    calling,
    create_by_hand,
    edit_live,
    every_account,
    label,
    notes,
    responses,
    runs,
    script_of,
    spec,
    tool,
    what_users_have,
    writes,
)

READABLE = ["plain", "describes the default", "shows specs"]


class Team:
    def __init__(self, workspace):
        self.workspace, self.emulator = workspace, workspace.emulator
        self.engine = Engine(self.emulator, direct=True)

    def write(self, response, **file):
        self.workspace.agent(**{"spec": spec(response), "smoke": [CASE], "alias": "production"} | file)

    def up(self, **options):
        stack = self.workspace.load()
        self.engine.run_program(lambda: program.register(stack), **options)

    def release(self, *history, **file):
        for response in history:
            self.write(response, **file)
            self.up()

    def cli(self, command, *arguments, **options):
        return self.workspace.cli(command, "--stack", "dev", *arguments, **options)

    def rollback(self, *arguments, **options):
        return self.cli("rollback", "helper", "--yes", *arguments, **options)

    def status(self, code=1):
        report = json.loads(self.cli("status", "--check", "--json", "-", code=code).stdout)
        assert not writes(self.emulator.statements) and "_GATE_" not in "".join(self.emulator.statements)
        return report["agents"][NAME]


@pytest.fixture
def team(workspace, emulator, monkeypatch):
    monkeypatch.setattr("agent_provider.snowflake.account.Login", partial(DirectLogin, emulator))
    return Team(workspace)


@every_account
def test_status_sees_no_difference_in_a_servers_spelling_and_names_the_real_ones(team, emulator, account):
    emulator.script = script_of(account)
    search = {
        "tools": [tool("cortex_search", "Docs", description="")],
        "tool_resources": {"Docs": {"name": "A.B.C", "max_results": "5"}},
    }
    for response in ("one \n", "two \n"):
        team.write("", spec=spec(response, **search), grants={"usage": "analyst"})
        team.up()
        assert team.status(code=0)["state"] == "in sync"
    team.write("", spec=spec("three", **search), comment="New")
    status = team.status()
    assert (status["state"], status["fields"]) == ("different", ["spec.instructions.response", "comment", "grants"])
    team.write("", spec=spec("two \n", **search), grants={"usage": "analyst"}, revision="2")
    assert team.status()["fields"] == ["revision"]


def stop_half_way(team):
    team.emulator.script.faults = [Fault(kind="error", statement=WRITE, skip=2, times=None)]
    with pytest.raises(AgentError):
        team.release("three")
    team.emulator.script.faults = []


def give_to_another_stack(team):
    comment = team.emulator.agent(NAME).versions[0].comment.replace("cortex-agents/dev", "other/dev")
    team.emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET COMMENT = '{comment}'")


STATES = {
    "a draft": (lambda team: edit_live(team.emulator, "theirs"), "edited"),
    "a Publish": (lambda team: team.emulator.publish(NAME), "edited"),
    "a pin": (lambda team: team.emulator.sql(f"ALTER AGENT {NAME} SET DEFAULT_VERSION = 'VERSION$1'"), "edited"),
    "a comment": (lambda team: team.emulator.sql(f"ALTER AGENT {NAME} SET COMMENT = 'theirs'"), "edited"),
    "a rollback": (Team.rollback, "rolled back"),
    "a stop": (stop_half_way, "stopped half way"),
    "a drop": (lambda team: team.emulator.sql(f"DROP AGENT {NAME}"), "missing"),
    "a replace": (lambda team: create_by_hand(team.emulator), "not taken over"),
    "another stack": (give_to_another_stack, "another stack's"),
}


@pytest.mark.parametrize(("happen", "state"), STATES.values(), ids=STATES)
def test_status_names_each_state_and_fails_its_check(team, happen, state):
    team.release("one", "two")
    happen(team)
    assert team.status()["state"] == state
    assert state in team.cli("status").stdout


def test_a_held_agent_strays_and_lost_callees_do_not_fail_the_check(team, emulator, workspace):
    workspace.agent("gone", spec=spec())
    team.release("", spec=calling("nobody"))
    workspace.remove("gone")
    workspace.stack(overrides={"helper": {"hold": True, "comment": "Later"}})
    create_by_hand(emulator, name="DB.S.STRAY")
    emulator.script.objects = ["DB.S.HELPER"]

    result = team.cli("status", "--check")
    assert "held" in result.stdout and "no file describes DB.S.STRAY\n" in result.stderr
    assert "calls DB.S.NOBODY, which does not exist" in result.stderr
    assert "pulumi state unprotect --stack dev urn:pulumi:dev::cortex-agents::" in result.stderr


def test_a_grant_by_hand_to_a_forbidden_role_fails_the_check_and_the_printed_revoke_mends_it(team, emulator, workspace):
    workspace.stack(policy={"forbiddenRoles": ["public"]})
    team.release("one")
    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE PUBLIC")
    emulator.sql(f"GRANT USAGE ON AGENT {NAME} TO ROLE FINANCE")
    (revoke,) = team.status()["revoke"]
    assert revoke in team.cli("status").stdout
    emulator.sql(revoke)
    assert team.status(code=0)["state"] == "in sync"


def test_history_says_what_is_known_of_every_version(team, emulator):
    team.release("one", "two")
    edit_live(emulator, "theirs")
    emulator.sql(f"ALTER AGENT {NAME} COMMIT COMMENT = 'a quick \x1b[2J fix'")
    team.rollback()

    versions = json.loads(team.cli("history", "helper", "--json", "-").stdout)["versions"]
    assert [(each["what"], each["by"], each["aliases"], each["served"]) for each in versions] == [
        ("rollback to VERSION$2", "EMULATOR", ["PRODUCTION"], True),
        ("made by hand", None, [], False),
        ("release", "EMULATOR", [], False),
        ("release", "EMULATOR", [], False),
    ]
    assert versions[3]["tests"] == "smoke 1/1" and versions[0]["time"].endswith(" UTC")
    shown = team.cli("history", "helper").stdout
    assert "VERSION$4 (served)" in shown and "a quick" in shown and "\x1b" not in shown
    assert "- two\n    + theirs" in team.cli("history", "helper", "--diff", "3").stdout
    assert "has no VERSION$9" in team.cli("history", "helper", "--diff", "9", code=1).stderr


@pytest.mark.parametrize("shown", [False, True])
@pytest.mark.parametrize("readings", EVERY_WAY_TO_SERVE[::2], ids=label)
def test_a_rollback_needs_no_run_and_no_valid_file(team, emulator, workspace, readings, shown):
    emulator.script.readings = readings.model_copy(update={"shows_version_specs": shown})
    emulator.script.downloads = "refused" if shown else "allowed"
    team.release("one", "two", "three")
    emulator.script.replies = [Reply(error="The model is down")]
    workspace.write("stacks/agents/helper.yaml", "spec: [")

    assert "- three\n    + one" in team.rollback("--to", "1").stderr
    assert runs(emulator.statements) == []
    assert (responses(emulator), what_users_have(emulator)["aliases"]) == (["one"] * 3, {"PRODUCTION": "one"})


def test_a_rollback_passes_over_what_was_undone_rolled_back_or_a_draft(team, emulator):
    team.release("one", "two")
    emulator.script.replies = [Reply(agent="HELPER$", spec="broken", error="down")]
    with pytest.raises(AgentError, match="failed its probe"):
        team.release("broken")
    team.release("three")
    edit_live(emulator, "draft")
    served = []
    emulator.after_statement = lambda _: served.append(responses(emulator)[0])

    for response in ("two", "one"):
        team.rollback()
        assert responses(emulator) == [response] * 3
    assert "draft: draft finished" in notes(emulator) and "draft" not in served
    assert "no earlier release" in team.rollback(code=1).stderr
    assert "already serves" in team.rollback("--to", "VERSION$1").stderr
    team.rollback("--to", "5")
    assert responses(emulator) == ["three"] * 3


@pytest.mark.parametrize("account", READABLE)
@pytest.mark.parametrize("drafted", [False, True])
def test_a_rollback_that_is_stopped_after_any_statement_is_finished_by_running_it_again(
    team, emulator, account, drafted
):
    emulator.script = script_of(account)
    team.release("one", "two", "three")
    if drafted:
        edit_live(emulator, "draft")
    agent = emulator.agent(NAME)
    for skip in itertools.count(1):
        emulator.store.put(agent)
        emulator.script.faults = [Fault(kind="error", statement=WRITE, skip=skip, times=None)]
        stopped = team.rollback("--to", "1", code=None).exit_code
        emulator.script.faults = []
        if stopped:
            assert team.status()["state"] == "stopped half way"
            assert "did not finish" in team.rollback().stderr
        assert (responses(emulator), what_users_have(emulator)["aliases"]) == (["one"] * 3, {"PRODUCTION": "one"})
        assert notes(emulator)[3:] == [*(["draft: draft finished"] * drafted), "one: rollback finished"]
        if not stopped:
            assert skip > 4
            return


def test_a_rollback_changes_nothing_unless_it_may_and_can(team, emulator):
    team.release("one", "two")
    agent = emulator.agent(NAME)
    assert "pass --yes" in team.cli("rollback", "helper", code=1).stderr
    assert "has no VERSION$7" in team.rollback("--to", "7", code=1).stderr
    assert "does not exist" in team.cli("rollback", "nobody", code=1).stderr
    emulator.script.downloads = "refused"
    pin = team.rollback(code=1).stderr.splitlines()[-1]
    assert emulator.agent(NAME) == agent
    emulator.sql(pin)
    assert responses(emulator)[0] == "one"
    give_to_another_stack(team)
    assert "belongs to the stack other/dev" in team.rollback(code=1).stderr


@pytest.mark.parametrize("account", READABLE)
def test_up_respects_a_rollback_until_it_is_answered(team, emulator, account):
    emulator.script = script_of(account)
    team.release("one", "two", "three")
    team.rollback("--to", "1")
    team.up()
    with pytest.raises(AgentError, match=r"(?s)EMULATOR rolled the agent back.*Revert the file"):
        team.up(refresh=True)

    emulator.script.replies = [Reply(error="The model is down")]
    with pytest.raises(AgentError, match="rolled the agent back"):
        team.release("two")
    with pytest.raises(AgentError, match="gate stopped"):
        team.release("three", revision="data mended")
    team.release("one")
    assert (runs(emulator.statements), len(notes(emulator)), team.status(code=0)["state"]) == ([], 4, "in sync")
    with pytest.raises(AgentError, match="gate stopped"):
        team.release("three")

    emulator.script.replies = []
    team.release("three")
    assert responses(emulator) == ["three"] * 3


def test_a_plain_up_catches_up_with_a_rollback_that_kept_a_draft(team, emulator):
    team.release("one", "two")
    edit_live(emulator, "draft")
    team.rollback()
    team.release("one")
    assert (runs(emulator.statements), team.engine.refresh()) == ([], {})


@pytest.mark.parametrize("account", READABLE)
@pytest.mark.parametrize("history", [["one"], ["zero", "one"]])
@pytest.mark.parametrize("published", [False, True])
def test_after_a_pull_a_plain_up_succeeds(team, emulator, workspace, account, history, published):
    emulator.script = script_of(account)
    workspace.write("stacks/prompts/style.md", "Be kind.")
    text = "# Ours\nspec:\n  instructions:\n    response: {}  # Short\n    system: ${{prompt.style}}\n"
    for response in history:
        workspace.write("stacks/agents/helper.yaml", text.format(response))
        team.up()
    workspace.commit()
    assert "already holds" in team.cli("pull", "helper").stderr
    edited = json.dumps({"instructions": {"response": "theirs", "system": "Be kind."}})
    emulator.sql(f"ALTER AGENT {NAME} MODIFY LIVE VERSION SET SPECIFICATION = $${edited}$$")
    emulator.sql(f"ALTER AGENT {NAME} SET COMMENT = 'Theirs'")
    if published:
        emulator.publish(NAME)

    team.cli("pull", "helper")
    assert workspace.read("stacks/agents/helper.yaml").replace("comment: Theirs\n", "") == text.format("theirs")
    team.up()
    assert (responses(emulator), team.status(code=0)["state"]) == (["theirs"] * 3, "in sync")


def test_pull_keeps_uncommitted_work_and_shared_prompts(team, emulator, workspace):
    workspace.write("stacks/prompts/style.md", "Be kind.")
    team.release("${prompt.style}")
    workspace.commit()
    edit_live(emulator, "Be brief.")
    assert "stacks/prompts/style.md:1:1" in (result := team.cli("pull", "helper", code=1)).stderr
    assert "- Be kind.\n    + Be brief." in result.stderr

    emulator.sql(f"ALTER AGENT {NAME} SET COMMENT = 'Theirs'")
    team.write("${prompt.style}", revision="mine")
    mine = workspace.read("stacks/agents/helper.yaml")
    assert "not committed" in team.cli("pull", "helper", code=1).stderr
    assert workspace.read("stacks/agents/helper.yaml") == mine


def test_pull_does_not_take_an_unreleased_change_for_an_edit(team, emulator, workspace):
    team.release("one", comment="Released")
    team.write("one", comment="Waiting", spec=spec("one", models={"orchestration": "auto"}))
    workspace.commit()
    edit_live(emulator, "theirs")
    team.cli("pull", "helper")
    pulled = next(iter(workspace.load().agents.values())).definition
    assert (pulled.comment, pulled.spec) == ("Waiting", spec("theirs", models={"orchestration": "auto"}))
    team.up()
    assert responses(emulator) == ["theirs"] * 3


@pytest.mark.parametrize("account", READABLE)
def test_the_first_release_after_a_take_over_can_be_rolled_back_to_what_users_had(team, emulator, workspace, account):
    emulator.script = script_of(account)
    create_by_hand(emulator, "as first created")
    edit_live(emulator, "what users had")
    workspace.stack(adopt=["helper"])
    team.release("what users had", "bad", alias=None)
    team.rollback()
    assert responses(emulator) == ["what users had"] * 3
    team.release("what users had", alias=None)
    assert (runs(emulator.statements), team.status(code=0)["state"]) == ([], "in sync")


def test_a_rollback_stops_if_the_agent_changed_while_a_person_was_asked(team, emulator, monkeypatch):
    team.release("one", "two")
    monkeypatch.setattr("agent_provider.cli.commands.rollback._agrees", lambda _: edit_live(emulator, "theirs") or True)
    assert "changed while you were asked" in team.cli("rollback", "helper", code=1).stderr
    assert writes(emulator.statements) == []


def test_a_spec_stays_rolled_back_when_its_version_is_dropped_or_has_an_older_twin(team, emulator):
    team.release("good", "bad", "good", "bad")
    team.rollback()
    emulator.sql(f"ALTER AGENT {NAME} DROP VERSION VERSION$4")
    with pytest.raises(AgentError, match="rolled the agent back"):
        team.up(refresh=True)
    assert "no earlier release" in team.rollback(code=1).stderr


@pytest.mark.parametrize("fixed", [False, True])
def test_a_rollback_follows_a_pin_that_somebody_made_by_hand(team, emulator, fixed):
    team.release("good", "bad")
    emulator.sql(f"ALTER AGENT {NAME} SET DEFAULT_VERSION = 'VERSION$1'")
    if fixed:
        team.write("worse")
        team.up(refresh=True)
    assert "+ good" in team.rollback().stderr
    assert responses(emulator) == ["good"] * 3


def test_a_rollback_whose_target_was_dropped_is_abandoned(team, emulator):
    team.release("one", "two", "three")
    emulator.script.faults = [Fault(kind="error", statement="MODIFY LIVE")]
    team.rollback(code=1)
    emulator.sql(f"ALTER AGENT {NAME} DROP VERSION VERSION$2")
    team.rollback()
    assert responses(emulator) == ["one"] * 3


def test_a_rollback_does_not_write_dollars_that_the_account_would_garble(team, emulator):
    emulator.script.readings = Readings(decodes_dollar_escapes=False)
    team.release("one")
    emulator.sql(f"ALTER AGENT {NAME} MODIFY LIVE VERSION SET SPECIFICATION = 'instructions: {{response: $$5}}'")
    emulator.publish(NAME)
    team.write("two")
    team.up(refresh=True)
    assert "SET DEFAULT_VERSION = 'VERSION$2'" in team.rollback("--to", "2", code=1).stderr
    assert writes(emulator.statements) == []


def test_an_edit_that_was_rolled_back_or_changed_nothing_does_not_stop_the_next_release(team, emulator):
    team.release("one")
    emulator.publish(NAME)
    team.release("one", comment="New")
    edit_live(emulator, "theirs")
    emulator.publish(NAME)
    team.rollback()
    team.release("two")
    assert responses(emulator) == ["two"] * 3


def test_an_edit_that_an_undo_served_again_can_still_be_pulled(team, emulator, workspace):
    team.release("one")
    edit_live(emulator, "theirs")
    emulator.script.replies = [Reply(agent="HELPER$", error="down")]
    team.write("two")
    with pytest.raises(AgentError, match="was undone"):
        team.up(refresh=True)
    team.write("one")
    assert team.status()["state"] == "edited"
    team.cli("pull", "helper")
    assert "response: theirs" in workspace.read("stacks/agents/helper.yaml")
