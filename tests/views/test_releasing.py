"""A release of the project's views, through the real program and providers."""

import json
import re

import pytest

from agent_provider.deployed.note import read_note
from agent_provider.emulator import Fault, Reply
from agent_provider.errors import AgentError
from support.engine import IDENTITY, VIEWS, Engine
from support.samples import NAME, analyst, calling, edit_live, response_of, runs, spec, writes
from support.views import (
    EVALS,
    FORMS,
    OTHER,
    SMOKE,
    VIEW,
    copies_left,
    edit_view,
    metric_of,
    reader,
    view_file,
    view_writes,
)

both_forms = pytest.mark.parametrize("form", FORMS)


def write(team, metric, **options):
    team.workspace.write(*view_file(metric, **options))


def ship(team, *metrics, **options):
    for metric in metrics:
        write(team, metric, **options)
        team.up()


def stopped(team, **options):
    """The message of an `up` that touches no real view and no agent."""
    with pytest.raises(AgentError) as raised:
        team.up(**options)
    sent = team.emulator.statements
    assert (view_writes(sent), copies_left(team.emulator)) == ([], [])
    assert [each for each in writes(sent) if "SEMANTIC" not in each] == []
    return str(raised.value)


def view_status(team, code):
    return json.loads(team.cli("status", "--check", "--json", "-", code=code).stdout)["views"][VIEW]


def history(team):
    versions = json.loads(team.cli("history", "helper", "--json", "-").stdout)["versions"]
    return [(each["what"], each["tests"]) for each in reversed(versions)]


def adopt_from(team, message, **settings):
    (fingerprint,) = re.findall(rf"- \{{view: {VIEW}, overwrite: (\w+)\}}", message)
    team.workspace.stack(adopt=[{"view": VIEW, "overwrite": fingerprint}], **settings)


def router(callee):
    caller = calling(callee)
    both = {"tools": [*caller["tools"], *analyst()["tools"]]}
    return reader() | {
        "spec": caller | both | {"tool_resources": caller["tool_resources"] | analyst()["tool_resources"]}
    }


def model_goes_down(team):
    team.emulator.script.replies.insert(0, Reply(error="the model is down"))


@pytest.fixture
def team(team):
    team.workspace.agent(**reader())
    return team


@both_forms
def test_a_good_change_is_asked_once_and_probed_once(team, form):
    team.workspace.agent(**reader(evals={"cases": EVALS}))
    for metric in ("AVG", "MEDIAN"):
        ship(team, metric, form=form)
        sent = team.emulator.statements
        assert (metric_of(team.emulator), len(runs(sent)), len(view_writes(sent))) == (metric, 7, 1)
        assert sum("_GATE_" in each and ("OR ALTER" in each or "FROM_YAML" in each) for each in sent) == 1
    assert history(team) == [("release", "smoke 1/1, evals 5/5"), ("release for a view", "smoke 1/1, evals 5/5")]
    assert (view_status(team, 0)["state"], copies_left(team.emulator)) == ("in sync", [])
    team.up()
    assert team.emulator.statements == []
    team.up(refresh=True)
    assert not writes(team.emulator.statements) and not runs(team.emulator.statements)


@both_forms
def test_a_bad_metric_is_stopped_and_the_message_names_view_agent_and_case(team, form):
    team.workspace.agent(**reader(smoke=[], evals={"cases": [SMOKE, *EVALS]}))
    ship(team, "AVG", form=form)
    write(team, "MAX", form=form)
    message = stopped(team)
    assert f"{NAME}, which reads {VIEW}, fails its tests" in message and "case 'margin' got a wrong answer" in message
    assert "97%" not in message and metric_of(team.emulator) == "AVG"
    assert view_status(team, 1)["state"] == "different" and team.status()["fields"] == ["views"]


def test_a_first_release_that_fails_makes_no_view(team):
    write(team, "MAX")
    stopped(team)
    assert (team.emulator.views(), view_status(team, 1)["state"]) == ([], "missing")


def test_a_view_that_snowflake_refuses_names_its_file_and_costs_no_run(team):
    ship(team, "AVG")
    team.workspace.edit("stacks/views/revenue.sql", "DATA.ORDERS", "DATA.ORDERS_DOES_NOT_EXIST")
    assert f"stacks/views/revenue.sql: Snowflake refused a copy of {VIEW}" in stopped(team)
    assert not runs(team.emulator.statements)


def test_an_agents_own_change_does_not_touch_the_views(team):
    ship(team, "AVG")
    team.workspace.agent(**reader("two"))
    team.up()
    assert not any("SEMANTIC_VIEW" in each or "OR ALTER" in each for each in team.emulator.statements)
    assert (response_of(team.emulator), view_status(team, 0)["state"]) == ("two", "in sync")


def test_a_change_that_leaves_the_view_the_same_costs_no_run_and_no_version(team):
    ship(team, "AVG", "MEDIAN")
    team.workspace.edit("stacks/views/revenue.sql", "  METRICS", "  -- For finance.\n  metrics")
    team.up()
    assert not runs(team.emulator.statements) and not view_writes(team.emulator.statements)
    assert (len(history(team)), view_status(team, 0)["state"]) == (2, "in sync")
    model_goes_down(team)
    ship(team, "AVG")
    assert metric_of(team.emulator) == "AVG"


def test_a_view_and_a_spec_ship_together(team):
    ship(team, "AVG")
    team.workspace.agent(**reader("two"))
    ship(team, "MEDIAN")
    # The file, the served spec and the probe.
    assert (len(runs(team.emulator.statements)), response_of(team.emulator)) == (3, "two")


@pytest.mark.parametrize("reply", [{"error": "no such metric"}, {"text": "The salary is 81%."}])
def test_a_served_spec_that_is_unsafe_on_the_new_view_must_go_first(team, reply):
    smoke = [SMOKE | {"expect": {"contains": "81%", "not_contains": "salary"}}]
    team.workspace.agent(**reader(smoke=smoke))
    ship(team, "AVG")
    team.emulator.script.replies.insert(0, Reply(spec='"one"', view="MEDIAN", **reply))
    team.workspace.agent(**reader("two", smoke=smoke))
    write(team, "MEDIAN")
    assert "Ship the spec first" in stopped(team)
    ship(team, "AVG", "MEDIAN")
    assert (metric_of(team.emulator), response_of(team.emulator)) == ("MEDIAN", "two")


def test_a_served_spec_that_is_only_wrong_for_the_new_cases_stops_nothing(team):
    ship(team, "AVG")
    team.emulator.script.replies.insert(0, Reply(spec='"one"', view="MEDIAN", text="I do not know."))
    team.workspace.agent(**reader("two"))
    ship(team, "MEDIAN")
    assert len(runs(team.emulator.statements)) == 3


def test_an_agent_that_stops_reading_a_view_is_released_before_it(team):
    ship(team, "AVG")
    team.workspace.agent(spec=spec("two"))
    ship(team, "MAX")
    sent = team.emulator.statements
    assert sent.index(view_writes(sent)[0]) > max(at for at, each in enumerate(sent) if "COMMIT" in each)
    assert (
        f"warning: no test covers {VIEW} before users get it: no agent of this stack reads it" in team.engine.messages
    )


def test_a_served_spec_counts_although_its_file_no_longer_reads_the_view(team):
    write(team, "AVG", name=OTHER)
    ship(team, "AVG")
    team.emulator.script.replies.insert(0, Reply(view="MEDIAN", error="no such metric"))
    team.workspace.agent(**reader(view=OTHER))
    write(team, "MEDIAN")
    assert "its served spec is not safe" in stopped(team)


def test_readers_that_call_other_agents_can_all_be_created_at_once(team):
    team.workspace.agent("plain", spec=spec())
    team.workspace.agent("to_plain", **router("plain"))
    team.workspace.agent("to_reader", **router("helper"))
    ship(team, "AVG")
    sent = team.emulator.statements

    def first(words):
        return next(at for at, each in enumerate(sent) if re.search(words, each))

    assert first('REPLACE AGENT .*"PLAIN"') < first("RUN.*TO_PLAIN_GATE") < sent.index(view_writes(sent)[0])
    assert first('REPLACE AGENT .*"HELPER"') < first("RUN.*TO_READER_GATE")
    assert len(runs(sent)) == 6


@both_forms
def test_a_revert_ships_while_the_model_is_down_and_the_reverted_view_is_gated_again(team, form):
    ship(team, "AVG", "MEDIAN", form=form)
    model_goes_down(team)
    ship(team, "AVG", form=form)
    assert (metric_of(team.emulator), history(team)[-1]) == ("AVG", ("release for a view", "passed before"))
    write(team, "MEDIAN", form=form)
    assert "could not run" in stopped(team)


def test_an_earlier_view_is_gated_if_it_never_passed_the_cases_that_the_file_has_now(team):
    team.workspace.agent(**reader(smoke=[EVALS[0]]))
    ship(team, "MAX")
    team.workspace.agent(**reader())
    ship(team, "AVG")
    write(team, "MAX")
    assert "fails its tests" in stopped(team)


def test_an_edit_that_was_copied_into_the_file_is_gated_and_earns_no_way_back_by_failing(team):
    team.workspace.agent(**reader(smoke=[EVALS[0]], evals={"cases": [SMOKE]}))
    ship(team, "AVG")
    edit_view(team.emulator, "MAX")
    write(team, "MAX")
    assert re.search("(?s)case 'margin'.*has changed already", stopped(team))
    ship(team, "MEDIAN")
    write(team, "MAX")
    assert "fails its tests" in stopped(team)


def test_a_revert_is_one_also_with_a_new_comment_or_after_the_cases_have_changed(team):
    ship(team, "AVG")
    team.workspace.agent(**reader(smoke=[SMOKE, EVALS[0]]))
    ship(team, "AVG", "MEDIAN")
    model_goes_down(team)
    write(team, "AVG")
    team.workspace.edit("stacks/views/revenue.sql", "  METRICS", "  -- As it was.\n  METRICS")
    team.up()
    assert (metric_of(team.emulator), team.status(code=0)["state"]) == ("AVG", "in sync")


def test_a_revoke_is_gated_only_if_a_case_asks_as_that_role(team):
    team.workspace.agent(**reader(smoke=[SMOKE | {"role": "analyst"}], grants={"usage": ["analyst"]}))
    ship(team, "AVG", readers=["analyst", "intern"])
    write(team, "AVG", readers=["intern"])
    assert "no longer grants SELECT to ANALYST" in stopped(team)
    model_goes_down(team)
    ship(team, "AVG", readers=["analyst"])
    assert (grantees(team), runs(team.emulator.statements)) == (["ANALYST"], [])


def test_a_new_reader_is_gated_before_the_view_if_the_agents_that_it_calls_exist(team):
    team.workspace.agent(**reader(smoke=[EVALS[0]]))
    ship(team, "AVG")
    team.workspace.agent("boss", **router("helper"))
    write(team, "MAX")
    assert "DB.S.BOSS, which reads" in stopped(team)


def test_a_revert_of_spec_and_view_ships_also_after_a_rollback(team):
    ship(team, "AVG")
    team.workspace.agent(**reader("two"))
    ship(team, "MEDIAN")
    assert f"Since VERSION$1 was tested, the semantic view {VIEW} has changed" in team.rollback().stderr
    assert metric_of(team.emulator) == "MEDIAN"
    model_goes_down(team)
    team.workspace.agent(**reader())
    ship(team, "AVG")
    assert (metric_of(team.emulator), len(history(team)), team.status(code=0)["state"]) == ("AVG", 3, "in sync")


def test_a_rollback_leaves_an_agent_alone_whose_release_changed_only_views(team):
    ship(team, "AVG")
    team.workspace.agent(**reader("two"))
    team.up()
    ship(team, "MEDIAN")
    assert "git revert" in team.rollback(code=1).stderr and not writes(team.emulator.statements)
    team.rollback("--to", "1")
    assert (response_of(team.emulator), metric_of(team.emulator)) == ("one", "MEDIAN")
    assert "has no versions" in team.cli("rollback", "revenue", code=1).stderr


def hold(team):
    team.workspace.stack(overrides={"helper": {"hold": True}})


def roll_back(team):
    team.workspace.agent(**reader("two"))
    team.up()
    team.rollback()


def replace_by_hand(team):
    team.emulator.sql(f"CREATE OR REPLACE AGENT {NAME} FROM SPECIFICATION $${json.dumps(analyst())}$$")


@pytest.mark.parametrize(
    ("happening", "words"),
    [
        (hold, "is held. Remove `hold`"),
        (roll_back, "under a rollback"),
        (replace_by_hand, "this stack has not marked it"),
        (lambda team: edit_live(team.emulator, "theirs"), "a draft was saved"),
    ],
)
def test_a_reader_that_is_not_settled_stops_the_release_before_any_run(team, happening, words):
    ship(team, "AVG")
    happening(team)
    write(team, "MEDIAN")
    message = stopped(team)
    assert words in message and "with the view's change reverted" in message and not runs(team.emulator.statements)


@both_forms
def test_an_edit_survives_until_it_is_copied_or_adopt_names_it(team, form):
    ship(team, "AVG", form=form)
    edit_view(team.emulator, "SECRET_SAUCE")
    team.up()
    assert view_status(team, 1)["state"] == "edited"
    team.workspace.agent(**reader("two"))
    team.up()
    assert view_status(team, 1)["state"] == "edited"
    message = stopped(team, refresh=True)
    assert "is not as this stack last wrote it" in message and "SECRET_SAUCE" not in message
    assert "SECRET_SAUCE" not in repr(team.engine.state) and stopped(team) == message
    adopt_from(team, message)
    edit_view(team.emulator, "ANOTHER")
    adopt_from(team, stopped(team))
    team.up()
    assert (metric_of(team.emulator), view_status(team, 0)["state"]) == ("AVG", "in sync")


def test_pull_shows_an_edit_and_the_file_that_holds_it_ships_with_no_write(team):
    ship(team, "AVG")
    edit_view(team.emulator, "MEDIAN")
    write(team, "MIN")
    assert "It differs in tables.ORDERS.metrics.MARGIN.expr." in stopped(team)
    pulled = team.cli("pull", "revenue", code=1)
    assert "- MIN(MARGIN)" in pulled.stdout and "+ MEDIAN(MARGIN)" in pulled.stdout and "overwrite: v" in pulled.stderr
    assert not view_writes(team.emulator.statements) and not copies_left(team.emulator)
    ship(team, "MEDIAN")
    assert not view_writes(team.emulator.statements)
    assert "is as stacks/views/revenue.sql says" in team.cli("pull", "stacks/views/revenue.sql").stderr
    assert (history(team)[-1], view_status(team, 0)["state"]) == (
        ("release for a view", "smoke 1/1"),
        "in sync",
    )


def test_a_view_that_equals_its_file_moves_in_and_out_with_no_write_no_run_and_no_version(team):
    edit_view(team.emulator, "AVG")
    team.up()
    for change in (lambda: write(team, "AVG"), (team.workspace.path / "stacks/views/revenue.sql").unlink):
        change()
        team.up()
        assert not view_writes(team.emulator.statements) and not runs(team.emulator.statements)
        assert (len(history(team)), team.status(code=0)["state"]) == (1, "in sync")
    assert 'DROP SEMANTIC VIEW IF EXISTS "DB"."DATA"."REVENUE";' in team.engine.messages[-1]
    assert VIEWS not in team.engine.state and metric_of(team.emulator) == "AVG"


def test_a_reader_whose_note_has_no_fingerprint_is_gated_once_when_its_view_moves_in(team):
    edit_view(team.emulator, "AVG")
    team.emulator.script.faults = [Fault(kind="error", statement="READ_YAML", times=2)]
    team.up()
    ship(team, "AVG")
    assert (view_writes(team.emulator.statements), len(runs(team.emulator.statements))) == ([], 2)
    ship(team, "MEDIAN")
    model_goes_down(team)
    ship(team, "AVG")
    assert metric_of(team.emulator) == "AVG"


def test_a_view_that_snowflake_begins_to_report_in_another_way_is_still_ours(team):
    ship(team, "AVG")
    team.emulator.script.readings.yaml_edition = 2
    team.up(refresh=True)
    assert not view_writes(team.emulator.statements) and view_status(team, 0)["state"] == "in sync"
    team.emulator.script.readings.yaml_edition = 3
    ship(team, "MEDIAN")
    assert metric_of(team.emulator) == "MEDIAN"


def test_a_dropped_view_comes_back_only_after_a_refresh(team):
    ship(team, "AVG")
    team.emulator.sql(f"DROP SEMANTIC VIEW {VIEW}")
    write(team, "MEDIAN")
    assert "was dropped since Pulumi last saw it" in stopped(team)
    team.up(refresh=True)
    assert metric_of(team.emulator) == "MEDIAN"


def test_another_role_that_cannot_see_a_view_does_not_forget_it(team):
    ship(team, "AVG")
    team.engine.connection = {"role": "STRANGER"}
    with pytest.raises(AgentError, match=f"role STRANGER cannot see {VIEW}"):
        team.engine.refresh()


def grantees(team):
    return sorted(grantee for _, _, grantee in team.emulator.view(VIEW).grants)


@both_forms
def test_only_declared_grants_are_revoked_and_a_revoke_by_hand_is_not_reversed_unseen(team, form):
    ship(team, "AVG", form=form, readers=["a", "b"])
    team.emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {VIEW} TO ROLE theirs")
    ship(team, "AVG", form=form, readers=["b", "c"])
    assert (grantees(team), runs(team.emulator.statements), len(history(team))) == (["B", "C", "THEIRS"], [], 1)
    team.emulator.sql(f"REVOKE SELECT ON SEMANTIC VIEW {VIEW} FROM ROLE b")
    assert view_status(team, 1)["details"] == ["it lacks SELECT to B, which its file declares"]
    write(team, "MEDIAN", form=form, readers=["b", "c"])
    assert "somebody revoked SELECT to B" in stopped(team)
    team.up(refresh=True)
    assert grantees(team) == ["B", "C", "THEIRS"]
    team.workspace.stack(policy={"forbiddenRoles": ["theirs"]})
    assert "REVOKE SELECT ON SEMANTIC VIEW" in view_status(team, 1)["revoke"][0]


def test_a_copy_has_grants_only_if_a_case_asks_as_another_role(team):
    def given_on_copies():
        return [each.split()[-1] for each in team.emulator.statements if each.startswith("GRANT") and "_GATE_" in each]

    ship(team, "AVG", readers=["analyst"])
    assert given_on_copies() == []
    team.emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {VIEW} TO ROLE theirs")
    team.workspace.agent(**reader(smoke=[SMOKE | {"role": "analyst"}], grants={"usage": ["analyst"]}))
    ship(team, "MEDIAN", readers=["analyst"])
    assert sorted(given_on_copies()) == ['"ANALYST"', '"THEIRS"']
    write(team, "MIN")  # It also takes the role's grant away.
    assert "could not run" in stopped(team)


def test_the_gate_sees_a_new_grant_on_a_view_that_is_otherwise_the_same(team):
    both = analyst()
    both["tools"].append({"tool_spec": both["tools"][0]["tool_spec"] | {"name": "Costs"}})
    both["tool_resources"]["Costs"] = both["tool_resources"]["Revenue"] | {"semantic_view": OTHER}
    team.workspace.agent(**reader(spec=both))
    write(team, "AVG", name=OTHER)
    ship(team, "AVG")
    team.workspace.agent(**reader(spec=both, smoke=[SMOKE | {"role": "analyst"}], grants={"usage": ["analyst"]}))
    write(team, "AVG", name=OTHER, readers=["analyst"])
    ship(team, "MEDIAN", readers=["analyst"])
    assert (metric_of(team.emulator), team.status(code=0)["state"]) == ("MEDIAN", "in sync")


def test_a_short_table_name_is_in_the_views_own_schema(team):
    for name in (VIEW, "DB.MORE.COSTS"):
        path, text = view_file(name=name)
        team.workspace.write(path, text.replace("DB.DATA.ORDERS", "orders"))
    team.up()
    tables = [team.emulator.view(name).model["tables"][0]["base_table"] for name in (VIEW, "DB.MORE.COSTS")]
    assert [each["schema"] for each in tables] == ["DATA", "MORE"]


def test_a_managed_schema_works_through_its_future_grants(team):
    team.emulator.script.managed_schemas = ["DB.DATA"]
    team.workspace.agent(**reader(smoke=[SMOKE | {"role": "analyst"}], grants={"usage": ["analyst"]}))
    write(team, "AVG", readers=["analyst"])
    assert "managed access schema" in stopped(team)
    team.emulator.script.future_grants = {"DB.DATA": ["ANALYST"]}
    team.up()
    assert grantees(team) == ["ANALYST"]


def test_a_reader_that_fails_says_that_the_view_has_changed_and_a_revert_goes_back(team):
    ship(team, "AVG")
    team.emulator.script.replies.insert(0, Reply(agent="HELPER$", view="MEDIAN", error="only in production"))
    write(team, "MEDIAN")
    for _ in range(2):
        with pytest.raises(
            AgentError, match=f"(?s)failed its probe.*{VIEW}, which it reads, has changed already.*git revert"
        ):
            team.up()
        assert (metric_of(team.emulator), view_status(team, 1)["state"]) == ("MEDIAN", "different")
    model_goes_down(team)
    ship(team, "AVG")
    assert (metric_of(team.emulator), view_status(team, 0)["state"]) == ("AVG", "in sync")


def test_with_no_gate_a_bad_view_goes_out_and_the_probe_says_how_to_go_back(team):
    team.workspace.stack(gate=False)
    ship(team, "AVG")
    write(team, "MAX")
    with pytest.raises(AgentError, match=r"(?s)failed its probe.*git revert"):
        team.up()
    assert not any("_GATE_" in each for each in runs(team.emulator.statements))
    assert any("the stack has `gate: false`" in each for each in team.engine.messages)
    ship(team, "AVG")
    assert (metric_of(team.emulator), team.status(code=0)["state"]) == ("AVG", "in sync")


def test_under_replace_a_view_adds_a_version_so_that_a_revert_needs_no_gate(team):
    team.workspace.stack(updateStrategy="replace")
    ship(team, "AVG", "MEDIAN")
    model_goes_down(team)
    ship(team, "AVG")
    assert (metric_of(team.emulator), len(history(team))) == ("AVG", 3)


def test_a_target_cannot_make_a_reader_claim_a_view_that_was_not_released(team):
    ship(team, "AVG")
    claimed = read_note(team.emulator.agent(NAME).versions[-1].comment).provenance
    team.workspace.agent(**reader("two"))
    team.engine.targets = [NAME]
    ship(team, "MEDIAN")
    now = read_note(team.emulator.agent(NAME).versions[-1].comment).provenance
    assert (metric_of(team.emulator), now.views, now.reads) == ("AVG", claimed.views, claimed.reads)
    team.engine.targets = [VIEWS]
    team.up()
    assert (metric_of(team.emulator), view_status(team, 1)["state"]) == ("MEDIAN", "different")
    team.engine.targets = []
    team.up()
    assert (len(runs(team.emulator.statements)), view_status(team, 0)["state"]) == (2, "in sync")


def test_after_lost_state_an_equal_view_is_taken_in_and_another_needs_adopt(team):
    ship(team, "AVG")
    agent = {"name": "helper", "from": team.engine.stack_id}
    team.engine = Engine(team.emulator, direct=True)
    write(team, "MEDIAN")
    assert "exists, and is not as its file says" in stopped(team)
    team.workspace.stack(adopt=[agent])
    ship(team, "AVG")
    assert not view_writes(team.emulator.statements)
    ship(team, "MEDIAN")
    assert metric_of(team.emulator) == "MEDIAN"


def test_destroy_drops_no_view(team):
    ship(team, "AVG")
    team.engine.destroy()
    assert (metric_of(team.emulator), list(team.engine.state)) == ("AVG", [IDENTITY])


def test_a_stack_with_no_view_files_has_no_views_resource_and_sends_no_write_about_one(team):
    team.up()
    assert list(team.engine.state) == [IDENTITY, NAME] and "views" not in team.engine.inputs
    assert [each.split("(")[0] for each in team.emulator.statements if "SEMANTIC_VIEW" in each] == [
        "SELECT SYSTEM$READ_YAML_FROM_SEMANTIC_VIEW"
    ]


def test_eval_and_ask_try_the_file_on_a_copy(team):
    ship(team, "AVG")
    write(team, "MAX")
    team.cli("eval", "--deployed")
    assert "97%" in team.cli("smoke", "--candidate", "--reveal", code=1).stdout
    assert "97%" in team.cli("eval", "--reveal", code=1).stdout
    assert not view_writes(team.emulator.statements) and not copies_left(team.emulator)
    asked = json.loads(team.cli("ask", "helper", "The margin?", "--compare", "--json", "-").stdout)
    assert [side["answer"][-4:] for side in asked.values()] == ["81%.", "97%."] and not copies_left(team.emulator)


@both_forms
def test_the_statements_that_sql_prints_make_the_view_that_a_release_would(team, form):
    write(team, "AVG", form=form, readers=["analyst"])
    _use, create, grant, _ = team.cli("sql", "revenue").stdout.split(";")
    team.emulator.sql(create)
    team.emulator.sql(grant)
    team.up()
    assert not view_writes(team.emulator.statements)
    everything = team.cli("sql").stdout
    assert everything.index(create) < everything.index("CREATE OR REPLACE AGENT")
