import re

import pytest
import yaml
from click import Context

from agent_provider.cli.main import main
from agent_provider.deployed.mark import read_mark
from agent_provider.emulator import Readings, Script
from agent_provider.loading.agent_model import AgentFile, Expect, SmokeCase
from agent_provider.loading.settings import Policy, Settings
from agent_provider.loading.validation import keys_of
from support.docs import example
from support.samples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/reference.md"])
def test_an_example_agent_passes_its_gate(workspace, page):
    workspace.use_example().write("stacks/agents/example.yaml", example(page, "agent"))
    assert workspace.problems("local") == []
    assert "untested" not in workspace.cli("smoke", "--stack", "local", "--candidate").output


@pytest.mark.parametrize("form", ["sql", "yaml"])
def test_an_example_view_is_released(team, form):
    team.write("one")
    team.workspace.write(f"stacks/views/revenue.{form}", example("docs/views.md", form))
    team.up()
    assert ["SELECT", "ROLE", "ANALYST"] in team.emulator.view("DB.SALES.REVENUE").grants


def test_the_example_stack_applies_to_the_example_agent(workspace):
    workspace.write("stacks/prompts/house-style.md", "Be kind.")
    workspace.write("stacks/agents/example.yaml", example("docs/reference.md", "agent"))
    workspace.write("stacks/Pulumi.dev.yaml", example("docs/reference.md", "stack"))
    printed = workspace.cli("sql", "--stack", "dev").stdout
    assert "seconds: 45" in printed and "web_search" not in printed


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_emulators_examples():
    exec(example("docs/emulator.md", "python"), {})
    assert Script.model_validate(yaml.safe_load(example("docs/emulator.md", "script"))).readings.serves == "live"


def test_the_example_mark_is_one():
    assert read_mark((ROOT / "docs/releases.md").read_text()).declared


def test_every_key_and_command_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    keys = [key for model in (AgentFile, SmokeCase, Expect, Settings, Policy) for key in keys_of(model)]
    assert [key for key in (*keys, *main.list_commands(Context(main))) if f"`{key}" not in manual] == []
    assert [key for key in (*keys_of(Script), *keys_of(Readings)) if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (path or page.name)).read_text(errors="replace"))
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
