"""Incidents from start to end, through the real CLI and git."""

import re
import shlex

from agent_provider.emulator import Reply
from support.samples import CASE, NAME, analyst, edit_live, notes, once_after, responses, runs, script_of, spec


def test_a_bad_merge_is_seen_rolled_back_and_reverted(workspace, emulator):
    def cli(command, *arguments, **options):
        return workspace.cli(command, "--stack", "dev", *arguments, **options)

    workspace.agent(spec=spec("good"), smoke=[CASE], alias="production")
    workspace.commit()
    workspace.up()
    workspace.agent(spec=spec("bad"), smoke=[CASE], alias="production")
    workspace.agent("extra", spec=spec())
    workspace.commit()
    workspace.up()
    emulator.script.replies = [Reply(error="The model is down")]

    commit = workspace.git("rev-parse", "--short=8", "HEAD").strip()
    assert re.search(rf"HELPER +in sync +VERSION\$2 +{commit} +EMULATOR", cli("status", "--check").stdout)
    assert re.search(r"VERSION\$2 \(served\) .* PRODUCTION\nVERSION\$1 ", cli("history", "helper").stdout)
    assert "went back, and cannot run" in cli("rollback", "helper", "--yes", code=1).stderr
    assert "rolled back" in cli("status", "--check", code=1).stdout
    assert "rolled the agent back" in workspace.up("--refresh", fails=True)
    assert responses(emulator) == ["good"] * 3

    workspace.git("revert", "--no-edit", "HEAD")
    unprotect = re.search(r"pulumi (state unprotect .*)", cli("status").stderr)[1]
    assert unprotect in workspace.cli("review", "--base", "HEAD^").stdout
    workspace.pulumi(*shlex.split(unprotect), "--yes")
    workspace.up()
    assert (runs(emulator.statements), emulator.agent("DB.S.EXTRA")) == ([], None)
    assert "1 in sync" in cli("status", "--check").stderr


def test_a_rollback_beats_a_release_under_way_and_stands_until_the_revert(workspace, emulator):
    def up(response, style, **options):
        workspace.write("stacks/prompts/style.md", style)
        workspace.agent(spec=spec(f"{response} ${{prompt.style}}"), smoke=[CASE])
        return workspace.up(**options)

    up("good", "kind")
    up("bad", "kind")
    once_after(emulator, "DATA_AGENT_RUN", lambda: workspace.cli("rollback", "-s", "dev", "helper", "--to", "1", "-y"))
    assert "rolled it back" in up("bad", "brief", fails=True)
    assert "rolled the agent back" in up("bad", "short", fails=True)
    assert responses(emulator) == ["good kind"] * 3
    up("good", "kind")
    up("good", "brief")
    assert responses(emulator) == ["good brief"] * 3


def test_no_access_comes_back_or_is_given_unseen_and_no_draft_is_lost(workspace, emulator):
    def up(*arguments, fails=False, **file):
        workspace.agent(**{"spec": spec("one"), "smoke": [CASE], "grants": {"usage": ["analyst"]}} | file)
        return workspace.up(*arguments, fails=fails)

    emulator.script = script_of("describes the default, no downloads")
    up(spec=spec("zero"))
    up()
    emulator.sql(f"REVOKE USAGE ON AGENT {NAME} FROM ROLE ANALYST")
    assert "USAGE to ANALYST was revoked" in up(comment="New", fails=True)

    fails = {"ask": "Salaries?", "role": "intern", "expect": {"contains": "I cannot say"}}
    assert "gate stopped" in up("--refresh", smoke=[CASE, fails], grants={"usage": ["analyst", "intern"]}, fails=True)
    assert emulator.agent(NAME).grants == []

    emulator.script.missing = ["DB.DATA.REVENUE"]
    assert "no test would show" in up(spec=analyst(), smoke=[], fails=True)
    edit_live(emulator, "draft")
    assert "kept, unpublished, as VERSION$3" in up(spec=spec("two"))
    assert notes(emulator)[2:] == ["draft: draft finished", "two: release finished"]
    assert emulator.agent(NAME).grants == [["USAGE", "ROLE", "ANALYST"]]


def test_a_held_agent_stays_while_the_others_move_on(workspace, emulator):
    def write(response):
        workspace.agent(spec=spec(response), smoke=[CASE])
        workspace.agent("other", spec=spec(response))

    write("one")
    workspace.up()
    write("two")
    workspace.stack(overrides={"helper": {"hold": True}})
    assert "the agent is held" in workspace.up("--refresh")
    assert (responses(emulator)[0], responses(emulator, "DB.S.OTHER")[0]) == ("one", "two")
    workspace.stack()
    workspace.up()
    assert responses(emulator) == ["two"] * 3
