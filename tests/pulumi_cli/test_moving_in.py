import re

import pytest

from agent_provider.definition.spec import digest
from support.docs import example
from support.samples import runs, writes

UPSTREAM = """
from pulumi import dynamic

class Echo(dynamic.ResourceProvider):
    def create(self, props):
        return dynamic.CreateResult("id", {"fully_qualified_name": "DB.DATA.REVENUE"})

class View(dynamic.Resource):
    pass

view = View(Echo(), "view", {"fully_qualified_name": None})
"""


def test_the_python_example_takes_outputs_that_are_unknown_in_preview(workspace, emulator):
    workspace.write("__main__.py", UPSTREAM + example("docs/python.md", "program"))
    preview = workspace.pulumi("preview", "--diff")
    assert "output<string>" in preview and re.search(r'name +: "DB.S.SALES"', preview)

    workspace.up()
    assert emulator.served("DB.S.SALES")["tool_resources"]["Revenue"]["semantic_view"] == "DB.DATA.REVENUE"
    (result,) = workspace.outputs()["smoke"].values()
    assert (result["verdict"], result["tools"], result["answer"]) == ("passed", ["Revenue"], "[secret]")
    workspace.destroy()
    assert emulator.agent("DB.S.SALES")  # The example asks Pulumi to retain it.


COMPONENT = """
import pulumi
from agent_provider import Agent, SmokeTest

team = pulumi.ComponentResource("test:index:Team", "team")
inside = pulumi.ResourceOptions(parent=team)
exact = {"none": None, "big": 2**60 + 1, "empty": {}, "late": pulumi.Output.from_input(1.0)}
first = Agent("first", name=pulumi.Output.from_input(None), spec={"experimental": exact}, opts=inside)
spec = {"tools": [{"tool_spec": {"type": "agent_toolset", "name": "A"}}]}
spec["tool_resources"] = {"A": {"agent_name": first.qualified_name}}
second = Agent("the second", name=first.version.apply(lambda _: "second"), spec=spec, opts=inside)
SmokeTest("second", agent=second, cases=[{"ask": first.version}], calls=[first], opts=inside)
"""


def test_agents_in_a_component_use_each_others_outputs_and_are_protected(workspace, emulator):
    workspace.write("__main__.py", COMPONENT)
    workspace.pulumi("up", "--yes")
    exact = {"none": None, "big": 2**60 + 1, "empty": {}, "late": 1.0}
    assert digest(emulator.served("DB.S.FIRST")) == digest({"experimental": exact})
    assert emulator.served("DB.S.SECOND")["tool_resources"] == {"A": {"agent_name": "DB.S.FIRST"}}
    assert "VERSION$1" in runs(emulator.statements)[0]
    assert "protect" in workspace.destroy(fails=True)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("spec={'instructions': {'response': pulumi.Output.secret('hush-hush')}}", "`spec`: a secret cannot be used"),
        ("spec='name: x'", "Agent 'a': error: 'name' does not belong here"),
    ],
)
def test_the_python_api_refuses_bad_input(workspace, emulator, arguments, expected):
    workspace.write("__main__.py", f"import pulumi\nfrom agent_provider import Agent\nAgent('a', {arguments})")
    output = workspace.up(fails=True)
    assert expected in output
    assert "hush-hush" not in output + workspace.state_text()
    assert writes(emulator.statements) == []
