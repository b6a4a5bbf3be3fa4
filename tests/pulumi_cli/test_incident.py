"""One incident from start to end, through the real CLI and git."""

import re
import shlex

from agent_provider.emulator import Reply
from support.samples import CASE, responses, runs, spec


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
    cli("rollback", "helper", "--yes")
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
