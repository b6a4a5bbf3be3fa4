"""The workflows' scripts, run by bash as GitHub runs them, with programs that only record their arguments."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from support.samples import ROOT


def run_step(tmp_path, workflow, job, name, *, answers="", fails="", **environment):
    """The exit code, and each command line. A command that holds the word `fails` exits with 1."""
    (step,) = (
        step
        for step in yaml.safe_load((ROOT / "docs/workflows" / workflow).read_text())["jobs"][job]["steps"]
        if step.get("name") == name
    )
    for program in ("pulumi", "cortex-agents", "gh"):
        (tmp_path / program).write_text(
            f"#!{sys.executable} -S\nimport json, sys\n"
            f"print(json.dumps([{program!r}, *sys.argv[1:]]), file=open('calls', 'a'))\n"
            f"print({answers!r}, end='')\nsys.exit({fails!r} in sys.argv)"
        )
        (tmp_path / program).chmod(0o700)
    unset = {name: "" if "${{" in value else value for name, value in step["env"].items()}
    environment = unset | environment | {"STACK": "prod", "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    code = subprocess.run(["bash", "-e", "-c", step["run"]], cwd=tmp_path, env=environment, check=False).returncode
    return code, [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]


def test_a_deploy_ends_with_the_status(tmp_path):
    code, (up, status) = run_step(tmp_path, "pulumi.yml", "task", "Run", TASK="deploy", fails="status")
    assert (code, up[:2], status) == (1, ["pulumi", "up"], ["cortex-agents", "status", "--stack", "prod", "--check"])


@pytest.mark.parametrize(("fails", "kept"), [("status", "new"), ("eval", "old")])
def test_the_nightly_task_asks_the_golden_sets_also_after_drift_and_keeps_only_a_green_report(tmp_path, fails, kept):
    (tmp_path / "last-green.json").write_text("old")
    (tmp_path / "report.json").write_text("new")
    code, (status, asked) = run_step(tmp_path, "pulumi.yml", "task", "Run", TASK="watch", fails=fails)
    assert (code, status[1], (tmp_path / "last-green.json").read_text()) == (1, "status", kept)
    assert " ".join(asked[1:]) == "eval --stack prod --deployed --baseline last-green.json --json report.json"


def test_the_first_night_has_no_baseline(tmp_path):
    (tmp_path / "report.json").write_text("new")
    code, (_, asked) = run_step(tmp_path, "pulumi.yml", "task", "Run", TASK="watch")
    assert (code, "--baseline" in asked, (tmp_path / "last-green.json").read_text()) == (0, False, "new")


TYPED = '"My agent"; $(echo x) *'


@pytest.mark.parametrize(
    ("inputs", "arguments"),
    [
        ({"AGENT": TYPED}, ["--", TYPED]),
        ({"AGENT": TYPED, "VERSION": "3 4"}, ["--to", "3 4", "--", TYPED]),
        ({"COMMIT": TYPED}, ["--commit", TYPED]),
    ],
)
def test_what_a_person_types_for_a_rollback_stays_text(tmp_path, inputs, arguments):
    _, calls = run_step(tmp_path, "pulumi.yml", "task", "Run", TASK="rollback", **inputs)
    assert calls == [["cortex-agents", "rollback", "--stack", "prod", "--yes", *arguments]]


@pytest.mark.parametrize(
    ("earlier", "path"), [("", "repos/o/r/issues/7/comments"), ("55\n", "repos/o/r/issues/comments/55")]
)
def test_the_review_is_posted_once_and_then_updated(tmp_path, earlier, path):
    (tmp_path / "review.md").write_text("The review")
    _, calls = run_step(tmp_path, "pull-request.yml", "comment", "Comment", answers=earlier, GH_REPO="o/r", NUMBER="7")
    assert (path in calls[1], "PATCH" in calls[1]) == (True, bool(earlier))
    assert (tmp_path / "comment.md").read_text() == "<!-- cortex-agents review -->\nThe review"
