import re

from agent_provider.emulator import Reply
from support.samples import CASE, NAME, calling, response_of, runs, spec, writes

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
