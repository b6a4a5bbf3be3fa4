import re

from agent_provider.emulator import Reply
from support.samples import CASE, NAME, analyst, calling, response_of, runs, spec, writes

POLITE = CASE | {"expect": {"not_contains": "rude"}}


def test_a_failing_spec_is_in_no_version_and_the_corrected_one_ships(workspace, emulator):
    for corrected in ("one", "two"):
        workspace.agent(spec=spec("rude"), smoke=[POLITE])
        output = workspace.up(fails=True)
        assert "the gate stopped this release" in output and "My instructions" not in output
        assert writes(emulator.statements) == []
        assert not any(session.temporary for session in emulator.sessions.values())

        workspace.agent(spec=spec(corrected), smoke=[POLITE])
        workspace.up()
        assert response_of(emulator) == corrected
    assert ["rude" in version.spec for version in emulator.agent(NAME).versions] == [False, False]


def test_callers_are_ordered_and_retested_and_a_revert_ships_while_every_run_fails(workspace, emulator):
    def release(helper, caller):
        workspace.agent(spec=spec(helper), smoke=[CASE])
        workspace.agent("caller", spec=calling("helper", caller), smoke=[CASE])
        workspace.agent("outer", spec=calling("caller"), smoke=[CASE])
        workspace.commit()
        workspace.up()

    release("one", "one")
    created = [each.split()[4] for each in writes(emulator.statements) if each.startswith("CREATE")]
    assert created == [f'"DB"."S"."{name}"' for name in ("HELPER", "CALLER", "OUTER")]
    release("two", "two")
    assert sum('"OUTER"' in each for each in runs(emulator.statements)) == 1

    emulator.script.replies = [Reply(error="The model is down")]
    workspace.git("revert", "--no-edit", "HEAD")
    warned = re.findall(r"Agent \(DB\.S\.(\w+)\):\s+warning: after going back", workspace.up())
    assert set(warned) == {"HELPER", "CALLER", "OUTER"}
    assert (response_of(emulator), response_of(emulator, "DB.S.CALLER")) == ("one", "one")


def test_a_golden_set_stops_a_regression_and_a_wrong_figure_and_keeps_business_data_secret(workspace, emulator):
    def up(response, **options):
        figure = {"ask": "Net revenue?", "expect": {"result": "SELECT net FROM orders"}}
        workspace.agent(spec=analyst(response), smoke=[figure], evals={"file": "set.csv"})
        seen.append(workspace.up(**options))
        return seen[-1]

    def in_the_table(value, said):
        emulator.script.queries = [{"query": "net", "rows": [{"NET": value}]}]
        emulator.script.replies = [
            Reply(question="Net", spec="leaky", text="Sorry", tool_errors={"Revenue": "No row for Acme Ltd"}),
            Reply(question="Net", spec="failing", error="No account for Acme Ltd"),
            Reply(question="Net", text=f"USD {said}", tools=["Revenue"], sql="SELECT hidden_column"),
            Reply(question=" 17", spec="breaks", text="wrong"),
            Reply(question=" 2[34]", text="wrong"),
            Reply(text="right, and confidential"),
        ]

    seen = []
    workspace.write("stacks/evals/set.csv", "ask,contains\n" + "".join(f"Question {n}?,right\n" for n in range(40)))
    in_the_table(48210.55, "48,210.55")
    assert "Question 23?" in up("two cases always fail")
    assert workspace.outputs()["smoke"][NAME].keys() == {"Net revenue?", "golden set"}

    output = up("breaks one case", fails=True)
    assert "Question 17?" in output and "cortex-agents eval" in output
    in_the_table(51377, "52,918")
    assert "Net revenue?" in up("is 3% off", fails=True)
    assert "'Revenue'" in up("leaky", fails=True)
    workspace.stack(gate=False, maxRuns=4)
    assert "error 399504" in up("failing", fails=True)
    workspace.stack(maxRuns=4)
    assert response_of(emulator) == "two cases always fail"

    in_the_table(51377, "51,377")
    up("the data changed overnight")
    everything = "".join(seen) + workspace.state_text() + "".join(emulator.statements)
    assert not [word for word in ("confidential", "51,377", "51377", "Acme", "hidden_column") if word in everything]
