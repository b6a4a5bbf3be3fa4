"""What the tests of a release of views do, and look at."""

import json
import re

import pytest

from agent_provider.emulator import Reply
from agent_provider.errors import AgentError
from support.samples import analyst, calling, writes
from support.views import (
    FORMS,
    VIEW,
    copies_left,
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


def grantees(team):
    return sorted(grantee for _, _, grantee in team.emulator.view(VIEW).grants)
