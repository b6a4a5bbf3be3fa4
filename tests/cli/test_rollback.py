"""`rollback`, beside deploys that run in this process."""

import itertools
import json
import os
import re
from contextlib import chdir, nullcontext

import pytest

from agent_provider.emulator import Fault, Readings, Reply
from agent_provider.errors import AgentError
from agent_provider.resources import program
from support import on_call
from support.on_call import give_to_another_stack
from support.ordering import interleaved
from support.samples import (
    CASE,
    EVERY_WAY_TO_SERVE,
    NAME,
    READABLE,
    WRITE,
    create_by_hand,
    edit_live,
    label,
    notes,
    once_after,
    responses,
    runs,
    script_of,
    spec,
    what_users_have,
    writes,
)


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


@pytest.mark.parametrize("refresh", [False, True])
def test_another_change_to_a_spec_that_was_rolled_back_stops_until_the_revert(team, emulator, workspace, refresh):
    workspace.write("stacks/prompts/style.md", "Be kind.")
    team.release("good ${prompt.style}", "bad ${prompt.style}")
    team.rollback()
    workspace.write("stacks/prompts/style.md", "Be kind. Be brief.")
    with pytest.raises(AgentError, match=r"(?s)EMULATOR rolled.*\+ bad Be kind.*Revert.*`hold: true`.*`revision`"):
        team.up(refresh=refresh)
    assert (writes(emulator.statements), runs(emulator.statements)) == ([], [])

    workspace.write("stacks/prompts/style.md", "Be kind.")
    team.release("good ${prompt.style}")
    assert len(notes(emulator)) == 3
    workspace.write("stacks/prompts/style.md", "Be kind. Be brief.")
    team.up(refresh=refresh)
    assert responses(emulator) == ["good Be kind. Be brief."] * 3


@pytest.mark.parametrize("account", READABLE)
@pytest.mark.parametrize("seed", range(int(os.environ.get("RACE_EXAMPLES", "15"))))
def test_a_rollback_wins_against_a_release_however_their_statements_interleave(team, emulator, account, seed):
    emulator.script = script_of(account)
    team.release("good", "bad")
    team.write("next")
    stack = team.workspace.load()
    _, went_back = interleaved(
        emulator,
        seed,
        lambda: team.engine.run_program(lambda: program.register(stack)),
        lambda: on_call.rollback(emulator, to=1),
    )
    assert not isinstance(went_back, AgentError), went_back
    assert (responses(emulator), what_users_have(emulator)["aliases"]) == (["good"] * 3, {"PRODUCTION": "good"})
    assert team.status()["state"] == "rolled back"
    with pytest.raises(AgentError, match="rolled the agent back"):
        team.up(refresh=True)
    team.write("good")
    team.up(refresh=True)
    assert team.status(code=0)["state"] == "in sync"


@pytest.mark.parametrize("after", ["CREATE TEMP", "MODIFY LIVE", "COMMIT", "DATA_AGENT_RUN('"])
def test_a_release_that_a_rollback_overtakes_fails(team, emulator, after):
    team.release("good", "bad")

    def act(sql):
        if after in sql and ("_GATE_" in sql) == (after == "CREATE TEMP"):
            emulator.after_statement = lambda _: None
            team.rollback("--to", "1")

    emulator.after_statement = act
    with pytest.raises(AgentError, match="EMULATOR rolled it back"):
        team.release("next")
    assert responses(emulator) == ["good"] * 3
    with pytest.raises(AgentError, match="rolled the agent back"):
        team.up(refresh=True)


def test_a_spec_that_was_reverted_away_is_no_good_release(team, emulator):
    team.release("zero", "one", "bad", "one")
    team.rollback()
    assert responses(emulator) == ["zero"] * 3


def test_an_edit_that_was_discarded_is_no_good_release(team, emulator):
    team.release("zero", "one")
    edit_live(emulator, "theirs")
    emulator.publish(NAME)
    team.up(refresh=True)
    team.rollback()
    assert responses(emulator) == ["zero"] * 3


def test_a_rollback_to_a_retired_or_forbidden_model_says_so(team, emulator, workspace):
    for model in ("claude-haiku-4-5", "auto"):
        team.release("", spec=spec(model, models={"orchestration": model}))
    emulator.script.models = ["auto"]
    workspace.stack(policy={"models": ["auto"]})
    said = team.rollback(code=1).stderr
    assert re.search(r"(?s)breaks the stack's policy.*now serves.*cannot run: error \d+.*Nothing was undone", said)
    assert (responses(emulator), len(runs(emulator.statements))) == (["claude-haiku-4-5"] * 3, 2)


def test_a_wrong_answer_does_not_fail_a_rollback(team, emulator):
    team.release("good", "bad")
    team.write("bad", smoke=[CASE | {"expect": {"contains": "bad"}}])
    team.rollback()
    assert len(runs(emulator.statements)) == 1


@pytest.mark.parametrize("passes", [True, False])
def test_a_case_that_comes_with_the_revert_is_asked(team, emulator, passes):
    team.release("good", "bad")
    team.rollback()
    team.write("good", smoke=[CASE, {"ask": "New?", "expect": {"contains": "good" if passes else "other"}}])
    with nullcontext() if passes else pytest.raises(AgentError, match="gate stopped"):
        team.up()
    assert any("New?" in each for each in runs(emulator.statements)) and len(notes(emulator)) == 3


def release_fleet(team, **responses_by_stem):
    for stem, response in responses_by_stem.items():
        team.workspace.agent(stem, spec=spec(response))
    team.workspace.commit()
    with chdir(team.workspace.path):
        team.up()
    return team.workspace.git("rev-parse", "HEAD").strip()


def served(emulator):
    return [responses(emulator, f"DB.S.{name}")[0] for name in "ABC"]


def test_one_agent_that_cannot_go_back_does_not_hold_up_the_others(team, emulator):
    release_fleet(team, a="1", b="1", c="1")
    release_fleet(team, a="2", b="2")
    result = team.cli("rollback", "a", "c", "b", "A", "--yes", "--json", "-", code=1)
    assert served(emulator) == ["1", "1", "1"] and "2 of 3 agents went back" in result.stderr
    report = json.loads(result.stdout)["agents"]
    assert [each["version"] for each in report.values()] == ["VERSION$3", None, "VERSION$3"]


def test_a_commit_takes_back_the_agents_that_still_serve_it(team, emulator):
    release_fleet(team, a="1", b="1", c="1")
    bad = release_fleet(team, a="2", b="2")
    release_fleet(team, b="3", c="3")
    team.cli("rollback", "--commit", bad.upper(), "--yes")
    assert served(emulator) == ["1", "3", "3"]
    assert "of stack dev serves" in team.cli("rollback", "--commit", bad[:7], "--yes", code=1).stderr


@pytest.mark.parametrize(
    "arguments", [[], ["a", "--commit", "abcd"], ["a", "b", "--to", "1"], ["--commit", "HEAD"], ["--commit", ""]]
)
def test_a_rollback_that_is_not_clear_is_refused(team, emulator, arguments):
    team.cli("rollback", *arguments, "--yes", code=2)
    assert emulator.statements == []


def test_a_revert_to_a_revision_that_was_rolled_back_earlier_is_no_answer(team, emulator):
    team.release("good", "bad", revision="1")
    team.rollback()
    team.release("still bad", revision="2")
    team.rollback()
    with pytest.raises(AgentError, match="rolled the agent back"):
        team.release("bad", revision="1")
    team.release("bad", revision="3")
    assert responses(emulator) == ["bad"] * 3


def test_a_rollback_stands_although_somebody_wrote_over_the_bad_releases_note(team, emulator):
    team.release("good", "bad")
    emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$2 SET COMMENT = 'Incident 42'")
    team.rollback()
    with pytest.raises(AgentError, match="rolled the agent back"):
        team.release("bad, and more")
    team.release("good", "better")
    assert responses(emulator) == ["better"] * 3


def test_going_forward_after_a_false_alarm_leaves_the_older_release_good(team, emulator):
    team.release("ancient", "one", "two")
    for arguments, response in (((), "one"), (("--to", "3"), "two"), ((), "one"), ((), "ancient")):
        team.rollback(*arguments)
        assert responses(emulator) == [response] * 3


def move_alias(emulator, number):
    for clause in ("production UNSET ALIAS", f"VERSION${number} SET ALIAS = production"):
        emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION {clause}")


def test_an_alias_that_is_moved_back_to_the_rolled_back_version_is_an_edit(team, emulator):
    team.release("one", "two")
    team.rollback()
    move_alias(emulator, 2)
    assert "the alias PRODUCTION was moved to VERSION$2" in team.status()["details"]
    with pytest.raises(AgentError, match="alias PRODUCTION was moved"):
        team.release("one")
    team.up(refresh=True)
    assert what_users_have(emulator)["aliases"] == {"PRODUCTION": "one"}


def test_a_rollback_does_not_bring_forward_an_alias_that_somebody_sent_further_back(team, emulator):
    team.release("one", "two", "three")
    move_alias(emulator, 1)
    assert "stays on VERSION$1" in team.rollback().stderr
    assert (responses(emulator)[0], what_users_have(emulator)["aliases"]) == ("two", {"PRODUCTION": "one"})


def test_a_rollback_says_when_the_trouble_may_be_a_draft_or_older_than_an_unfinished_release(team, emulator):
    team.release("one", "two")
    edit_live(emulator, "draft")
    assert "only the draft, use `--to 2`" in team.cli("rollback", "helper", code=1).stderr
    team.rollback("--to", "2")
    said = []
    once_after(emulator, "DATA_AGENT_RUN", lambda: said.append(team.cli("rollback", "helper", code=1).stderr))
    team.release("three")
    assert "roll back once more afterwards" in said[0]


def test_a_role_that_cannot_run_the_agent_after_a_rollback_is_named(team, emulator):
    team.release("one", "two", smoke=[CASE | {"role": "analyst"}], grants={"usage": "analyst"})
    emulator.sql(f"REVOKE USAGE ON AGENT {NAME} FROM ROLE ANALYST")
    assert re.search(r"cannot run as role ANALYST.*ask --role ANALYST", team.rollback(code=1).stderr)


def test_a_commit_is_found_behind_a_pin_an_undo_and_a_dirty_release_and_a_later_release_is_named(team, emulator):
    release_fleet(team, a="1", b="1", c="1", d="1")
    bad = release_fleet(team, a="2", b="2", c="2", d="2")
    team.workspace.agent("a", spec=spec("2, not committed"))
    with chdir(team.workspace.path):
        team.up()
    emulator.script.replies = [Reply(agent="^C$", error="down")]
    team.workspace.agent("c", spec=spec("broken"), smoke=[CASE])
    with pytest.raises(AgentError, match="was undone"):
        team.up()
    release_fleet(team, c="2", d="3")
    emulator.sql("ALTER AGENT DB.S.B SET DEFAULT_VERSION = 'VERSION$1'")
    assert re.search(rf"C +in sync +VERSION\$4 +{bad[:8]}", team.cli("status").stdout)

    assert "DB.S.D is left as it is" in team.cli("rollback", "--commit", bad, "--yes").stderr
    assert [responses(emulator, f"DB.S.{name}") for name in "ABCD"] == [[each] * 3 for each in "1113"]
