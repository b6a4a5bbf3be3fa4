"""A stack that version 0.1.0 deployed, as `pulumi stack export` gave it then. Never regenerate the samples."""

import json
import re
import sqlite3
from contextlib import closing

from agent_provider.emulator import Emulator, Reply
from support.samples import CASE, NAME, ROOT, calling, response_of, runs, spec, what_users_have
from support.workspace import Workspace

STORED = ROOT / "tests/stored"
AGENTS = [NAME, "DB.S.CALLER", "DB.S.ADOPTED"]


def test_a_stack_of_version_0_1_0_upgrades_releases_reverts_and_is_destroyed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "account.db")) as database:
        database.executescript((STORED / "stack-1-account.sql").read_text())
    with Emulator(file=tmp_path / "account.db") as emulator:
        workspace = Workspace(tmp_path / "project", emulator)
        salt = json.loads((STORED / "stack-1.json").read_text())["deployment"]["secrets_providers"]["state"]["salt"]
        workspace.write("stacks/Pulumi.dev.yaml", f"encryptionsalt: {salt}\n")
        workspace.stack(protect=False, adopt=["adopted"])
        workspace.pulumi("stack", "import", "--file", str(STORED / "stack-1.json"))

        def write_helper(response):
            access = {"grants": {"usage": ["analyst"]}, "alias": "production", "intelligence": True}
            workspace.agent(spec=spec(response), smoke=[CASE], comment="Mine", **access)

        def history():
            return [(agent.created_on, len(agent.versions)) for agent in map(emulator.agent, AGENTS)]

        write_helper("two")
        workspace.agent("caller", spec=calling("helper"), smoke=[CASE])
        workspace.agent("adopted", spec=spec("one"))
        before, had = history(), what_users_have(emulator)

        output = workspace.pulumi("up", "--yes")
        assert re.search(r"3 to update\s+- 2 to delete", output) and "replace" not in output
        assert (history(), len(runs(emulator.statements))) == (before, 2)
        assert what_users_have(emulator) | {"mark": None} == had | {"mark": None}
        assert workspace.outputs()["smoke"][NAME]["greets"]["verdict"] == "passed"
        workspace.refresh("--expect-no-changes")

        write_helper("three")
        workspace.up()
        assert response_of(emulator) == "three"
        emulator.script.replies = [Reply(error="The model is down")]
        write_helper("two")
        workspace.up()
        assert response_of(emulator) == "two"
        workspace.destroy()
        assert emulator.store.names() == []
