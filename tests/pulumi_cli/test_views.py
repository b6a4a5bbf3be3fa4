"""Semantic views through the real Pulumi CLI. One view is SQL and the other YAML, so each step tries both forms."""

import json
import os
import signal
import subprocess
import threading

import pytest

from agent_provider.emulator import Reply
from support.samples import response_of, runs, writes
from support.views import (
    OTHER,
    VIEW,
    answer_from_views,
    copies_left,
    edit_view,
    metric_of,
    reader,
    view_file,
    view_writes,
)

FORM_OF = {VIEW: "sql", OTHER: "yaml"}


def write(workspace, metric, views=FORM_OF, readers=("analyst",)):
    for view in views:
        workspace.write(*view_file(metric, view, FORM_OF[view], readers))


def metrics(emulator):
    return [metric_of(emulator, view) for view in FORM_OF]


@pytest.fixture
def workspace(workspace, emulator):
    answer_from_views(emulator)
    workspace.stack(protect=False)
    workspace.agent(**reader())
    workspace.agent("finance", **reader(view=OTHER))
    write(workspace, "AVG")
    return workspace


def test_a_view_is_taken_in_previewed_stopped_shipped_reverted_and_left(workspace, emulator):
    edit_view(emulator, "AVG")
    emulator.sql(f"GRANT SELECT ON SEMANTIC VIEW {VIEW} TO ROLE analyst")
    workspace.up()
    assert not any("REVENUE" in each for each in view_writes(emulator.statements))
    for view in FORM_OF:
        emulator.sql(f"GRANT REFERENCES ON SEMANTIC VIEW {view} TO ROLE theirs")
        emulator.sql(f"ALTER SEMANTIC VIEW {view} SET TAG DB.S.OWNER = 'finance'")

    def what_must_stay():
        return [(each.owner, each.grants, each.tags, each.created_on) for each in map(emulator.view, FORM_OF)]

    kept = what_must_stay()

    write(workspace, "MAX", [VIEW], ["analyst", "sales"])
    preview = workspace.pulumi("preview", "--diff")
    assert (emulator.logins, preview.count("MAX(margin)"), "FINANCE" in preview) == ([], 1, False)
    assert f"{VIEW} is read by DB.S.HELPER" in preview and "at least 2 agent runs" in preview
    assert "SELECT to SALES" in preview and "2 to update" in preview

    write(workspace, "MAX")
    stopped = workspace.up(fails=True)
    assert all(f"which reads {view}, fails its tests" in stopped for view in FORM_OF) and "case 'margin'" in stopped
    assert (view_writes(emulator.statements), copies_left(emulator), metrics(emulator)) == ([], [], ["AVG"] * 2)

    write(workspace, "MEDIAN")
    workspace.agent(**reader("two"))
    unsafe = Reply(agent="HELPER", spec='"one"', view="MEDIAN", error="no such metric")
    emulator.script.replies.insert(0, unsafe)
    assert "Ship the spec first" in workspace.up(fails=True) and not view_writes(emulator.statements)
    emulator.script.replies.remove(unsafe)
    assert "Views views updating" in workspace.up()
    assert (metrics(emulator), response_of(emulator), what_must_stay()) == (["MEDIAN"] * 2, "two", kept)
    assert len(runs(emulator.statements)) == 5  # Two files, one served spec and two probes.

    emulator.script.replies.insert(0, Reply(error="the model is down"))
    write(workspace, "AVG")
    workspace.agent(**reader())
    workspace.up()
    assert (metrics(emulator), response_of(emulator), what_must_stay()) == (["AVG"] * 2, "one", kept)

    assert 'DROP SEMANTIC VIEW IF EXISTS "DB"."DATA"."COSTS";' in workspace.destroy()
    assert metrics(emulator) == ["AVG"] * 2


def test_a_kill_a_target_and_an_edit(workspace, emulator):
    workspace.up()
    write(workspace, "MEDIAN")
    written, killed = threading.Event(), threading.Event()

    def pause(sql):
        if view_writes([sql]) and not written.is_set():
            written.set()
            killed.wait(30)

    emulator.after_statement = pause
    process = workspace.start("up", "--yes", "--skip-preview", stdout=subprocess.DEVNULL, start_new_session=True)
    assert written.wait(60)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    killed.set()
    assert copies_left(emulator)
    workspace.pulumi("cancel", "--yes")

    workspace.agent(**reader("two"))
    workspace.up("--target", "**:Agent::DB.S.HELPER")
    status = json.loads(workspace.cli("status", "--stack", "dev", "--json", "-").stdout)
    assert status["agents"]["DB.S.HELPER"]["fields"] == ["views"]
    workspace.up()
    assert (metrics(emulator), copies_left(emulator)) == (["MEDIAN"] * 2, [])
    workspace.cli("status", "--stack", "dev", "--check")

    edit_view(emulator, "SECRET_SAUCE")
    workspace.agent(**reader("three"))
    assert "1 updated" in workspace.up()
    refused = workspace.up("--refresh", fails=True)
    assert f"{VIEW} is not as this stack last wrote it" in refused and not writes(view_writes(emulator.statements))
    assert metric_of(emulator) == "SECRET_SAUCE" and "SECRET_SAUCE" not in refused + workspace.state_text()
