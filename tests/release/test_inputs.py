import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st
from pulumi.runtime.rpc import UNKNOWN

from agent_provider.definition.agent import Definition
from agent_provider.definition.names import Name
from agent_provider.definition.spec import digest, strings
from agent_provider.errors import printable
from agent_provider.resources.inputs import decode_definition, encode_definition
from agent_provider.resources.providers import AgentProvider
from support.samples import CASE, calling, texts, tool, values

keys = texts | st.sampled_from(["instructions", "tools", "tool_resources", "tool order", "tools.A"])
tools = st.lists(st.builds(tool, texts, texts), max_size=3)


@given(st.dictionaries(keys, values | tools, max_size=4), texts)
@settings(max_examples=300)
def test_a_spec_of_any_shape_becomes_harmless_text_and_comes_back(spec, comment):
    """Refresh encodes whatever Snowflake returns, so this cannot rely on validation."""
    inputs = encode_definition(Definition(Name("A", "B", "C"), spec, comment))
    assert all(isinstance(value, str) for value in inputs["spec"].values())
    assert all(text == printable(text) and text != UNKNOWN for text in strings(inputs) if text not in inputs["spec"])
    decoded = decode_definition(inputs)
    assert (digest(decoded.spec), decoded.comment) == (digest(spec), comment)


def test_check_refuses_inputs_that_a_transform_has_broken():
    assert not AgentProvider().check({}, {"name": "A.B.C", "spec": {"models.orchestration": "auto"}}).failures
    assert AgentProvider().check({}, {"name": "A.B.C", "spec": {"models": {"orchestration": "auto"}}}).failures


MOCKED = """
import pulumi
from agent_provider import Agent, SmokeTest, deploy

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return args.name, args.inputs

    def call(self, args):
        return {}

pulumi.runtime.set_mocks(Mocks(), project="cortex-agents", stack="dev")
pulumi.runtime.set_all_config({"cortex-agents:database": "DB", "cortex-agents:schema": "S"})

@pulumi.runtime.test
def test():
    deploy()
    agent = Agent("mine", spec={}, smoke=[{"ask": "Hello?"}])
    return pulumi.Output.all(agent.qualified_name, agent.smoke, SmokeTest("mine", agent=agent).results).apply(print)

test()
"""


def test_a_program_runs_under_pulumis_mocks(workspace):
    workspace.agent(spec={}, smoke=[CASE])
    workspace.agent("caller", spec=calling("helper"))
    done = subprocess.run([sys.executable, "-c", MOCKED], cwd=workspace.path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[0]) == (0, "['DB.S.MINE',"), done.stderr
