"""Stacks that earlier versions deployed, as `pulumi stack export` gave them then. Never regenerate the samples."""

import json
import re
import sqlite3
from contextlib import closing, contextmanager

from agent_provider.emulator import Emulator, Reply
from support.samples import CASE, NAME, ROOT, calling, response_of, runs, spec, what_users_have
from support.workspace import Workspace

STORED = ROOT / "tests/stored"
AGENTS = [NAME, "DB.S.CALLER", "DB.S.ADOPTED"]


@contextmanager
def stored_stack(tmp_path, sample):
    with closing(sqlite3.connect(tmp_path / "account.db")) as database:
        database.executescript((STORED / f"{sample}-account.sql").read_text())
    with Emulator(file=tmp_path / "account.db") as emulator:
        workspace = Workspace(tmp_path / "project", emulator)
        salt = json.loads((STORED / f"{sample}.json").read_text())["deployment"]["secrets_providers"]["state"]["salt"]
        workspace.write("stacks/Pulumi.dev.yaml", f"encryptionsalt: {salt}\n")
        workspace.stack(protect=False, adopt=["adopted"])
        workspace.pulumi("stack", "import", "--file", str(STORED / f"{sample}.json"))
        yield workspace, emulator


def test_a_stack_of_version_0_2_0_keeps_its_agents_their_versions_and_its_rollbacks(tmp_path):
    """Three agents went from good to bad and were rolled back. One's file was then reverted, and one's corrected."""
    with stored_stack(tmp_path, "stack-2") as (workspace, emulator):
        names = [f"DB.S.{name}" for name in ("STANDING", "REVERTED", "CORRECTED", "ADOPTED")]

        def write(**responses):
            access = {"grants": {"usage": ["analyst"]}, "alias": "production", "intelligence": True}
            for stem, response in responses.items():
                tags = {"gov.tags.team": "finance"}
                workspace.agent(stem, spec=spec(response), smoke=[CASE], comment="Mine", tags=tags, **access)

        def agents():
            had = [what_users_have(emulator, name) | {"mark": None} for name in names]
            return had, [(agent.created_on, len(agent.versions)) for agent in map(emulator.agent, names)]

        def states():
            report = json.loads(workspace.cli("status", "--stack", "dev", "--json", "-").stdout)
            return [report["agents"][name]["state"] for name in names]

        write(standing="bad", reverted="good", corrected="better")
        workspace.agent("adopted", spec=spec("bad"))
        before = agents()
        assert states() == ["rolled back", "in sync", "in sync", "in sync"]
        workspace.up()
        assert (agents(), runs(emulator.statements)) == (before, [])

        write(standing="bad, and more", reverted="better")
        output = workspace.up("--refresh", "--continue-on-error", fails=True)
        assert "STANDING: EMULATOR rolled the agent back" in output
        assert [response_of(emulator, name) for name in names] == ["good", "better", "better", "bad"]

        workspace.cli("rollback", "--stack", "dev", "corrected", "adopted", "--yes")
        assert [response_of(emulator, name) for name in names] == ["good", "better", "good", "good"]
        before = agents()
        write(standing="good", corrected="good")
        workspace.agent("adopted", spec=spec("good"))
        workspace.up()
        assert (agents(), states()) == (before, ["in sync"] * 4)
        workspace.destroy()
        assert emulator.store.names() == []


def test_a_stack_of_version_0_1_0_upgrades_releases_reverts_and_is_destroyed(tmp_path):
    with stored_stack(tmp_path, "stack-1") as (workspace, emulator):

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
