"""What `access` says of the project's semantic views."""

import json

import pytest

from support.views import VIEW, reader, view_file

FILE = "stacks/views/revenue.sql"
GRANT = f"GRANT SELECT ON SEMANTIC VIEW {VIEW} TO ROLE ANALYST;"


@pytest.fixture
def team(team):
    team.workspace.agent(**reader(smoke=[], grants={"usage": ["ANALYST"]}))
    team.workspace.write(*view_file())
    team.up()
    return team


def access(team, *arguments):
    return team.cli("access", *arguments, code=None).stdout


def test_the_report_names_the_file(team):
    assert f"The project's semantic views\n  Name             File\n  {VIEW}  {FILE}\n" in access(team)
    assert json.loads(access(team, "--json", "-"))["views"] == {VIEW: {"file": FILE}}


def test_a_missing_grant_is_sent_to_the_file_until_the_role_has_it(team):
    assert f"-- This grant belongs in {FILE}, which defines the view:\n{GRANT}\n" in access(team, "--role", "analyst")
    team.workspace.write(*view_file(readers=["ANALYST"]))
    text = access(team, "--role", "analyst")
    assert f"-- {FILE} declares this already. `pulumi up` gives it" in text and f":\n{GRANT}\n" in text
    report = json.loads(access(team, "--role", "analyst", "--json", "-"))
    assert report["views"][VIEW] == {"file": FILE, "in_file": True, "grant": GRANT} and GRANT in report["missing"]
    team.up()
    text = access(team, "--role", "analyst")
    assert GRANT not in text and f"-- {FILE}" not in text


def test_a_view_that_is_not_there_is_said_to_wait_for_its_release(team):
    team.emulator.sql(f"DROP SEMANTIC VIEW {VIEW}")
    unchecked = access(team, "--role", "analyst").partition("COULD NOT CHECK")[2]
    assert f"{FILE} defines it. If it is not released yet, `pulumi up` creates it" in unchecked
    assert f"belongs in {FILE}" in unchecked and f"the role may need: {GRANT}" in unchecked
