"""Whatever stands anywhere in a project's files, the result is problems and a review, never a traceback."""

import copy
import json

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_provider.loading.project import Project
from agent_provider.resources.resources import agent_inputs
from agent_provider.review.comparison import compare
from agent_provider.review.render import render
from support.docs import example
from support.memory import Memory
from support.samples import values

FILES = {
    "Pulumi.yaml": {"name": "cortex-agents", "config": {"gate": {"value": True}}},
    "Pulumi.dev.yaml": yaml.safe_load(example("docs/reference.md", "stack")),
    "stacks/agents/a.yaml": yaml.safe_load(example("docs/reference.md", "agent")),
}
FILES["Pulumi.dev.yaml"]["config"]["cortex-agents:policy"] |= {"forbiddenRoles": ["sre"], "models": ["auto"]}


def paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def project(files):
    return Project(
        Memory({path: json.dumps(data) for path, data in files.items()} | {"stacks/prompts/house-style.md": "Hi"})
    )


@given(st.sampled_from(list(paths(FILES))), values | st.sampled_from([[[]], [{}], [None], {"a": []}, "${var.model}"]))
@settings(max_examples=400)
def test_any_value_in_any_place(path, value):
    files = parent = copy.deepcopy(FILES)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = value

    changed = project(files)
    assert render(compare(changed, project(FILES), ()), "base").startswith("## Cortex Agents")
    if changed.stack_files and not (stack := changed.load("dev")).problems.errors:
        assert all(agent_inputs(agent)["name"] for agent in stack.agents.values())
