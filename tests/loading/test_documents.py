"""Files as people save them, and files that are too much."""

import json

import pytest
from hypothesis import given

from agent_provider.definition.spec import digest
from agent_provider.definition.text import to_yaml
from agent_provider.loading import documents
from agent_provider.loading.problems import Place, Problems
from support.samples import values

CLEAN = "comment: Mine\nspec:\n  instructions:\n    response: |\n      one 😀\n      two\n"
DATA = {"comment": "Mine", "spec": {"instructions": {"response": "one 😀\ntwo\n"}}}
SAVED = {
    "helper.yaml": CLEAN,
    "bom.yaml": "\ufeff" + CLEAN,
    "crlf.yaml": CLEAN.replace("\n", "\r\n"),
    "blank_lines.yml": "\n\n---\n" + CLEAN.replace("spec:", "\n\nspec:") + "\n\n",
    "INDENTED.YAML": "".join(f"    {line}" for line in CLEAN.splitlines(True)),
    "indented_text.yaml": json.dumps(
        {"comment": "Mine", "spec": "\n    instructions:\n      response: |\n        one 😀\n        two\n"}
    ),
    "tabs_and_escapes.json": json.dumps(DATA | {"$schema": "../agent.schema.json"}, indent="\t"),
    "json_text.yaml": "comment: Mine\nspec: |\n  " + json.dumps(DATA["spec"]),
    "merged.yaml": "<<: [{comment: Mine}, {comment: Other}]\nspec:\n  <<: {instructions: {response: x}}\n"
    '  instructions: &words {response: "one 😀\\ntwo\\n"}\n',
    "nested/deep.yaml": CLEAN + "smoke:\ngrants:\n",
}


def only(workspace):
    stack = workspace.load()
    assert stack.problems.errors == []
    (agent,) = stack.agents.values()
    return agent.definition


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_loads_like_a_clean_one(workspace, name):
    workspace.write(f"stacks/agents/{name}", SAVED[name])
    workspace.write("stacks/agents/.#editor.yaml", "[")
    assert (only(workspace).comment, only(workspace).spec) == (DATA["comment"], DATA["spec"])


@pytest.mark.parametrize("text", ["no", "on", "2027-01-01", "007", "1.10", "1e3", "12:30", "42", "true", "0x1F"])
def test_plain_text_stays_that_text(workspace, text):
    file = "comment: X\nspec: {instructions: {response: X }}\nsmoke: [{ask: X, expect: {contains: X }}]"
    workspace.write("stacks/agents/helper.yaml", file.replace("X", text))
    agent = only(workspace)
    (turn,) = agent.cases[0].turns
    assert {agent.comment, agent.spec["instructions"]["response"], turn.ask, *turn.expect.contains} == {text}


def test_aliases_share_a_value(workspace):
    workspace.write("stacks/agents/helper.yaml", "spec: {instructions: {system: &a hello, response: *a}}")
    assert only(workspace).spec == {"instructions": {"system": "hello", "response": "hello"}}


@given(values)
def test_what_we_write_and_any_json_read_back_the_same(value):
    for text in (to_yaml({"key": value}), json.dumps({"key": value}), json.dumps({"key": value}, ensure_ascii=False)):
        problems = Problems()
        assert digest(documents.parse(text, Place("x"), problems).plain()) == digest({"key": value})
        assert list(problems) == []


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50))
REFUSED = {
    "size": ("x" * 1_000_001, "over the limit of 1,000,000 bytes"),
    "nesting": ("spec: " + "[" * 200_000, "nest more than 64 deep"),
    "nested JSON": ('{"a":' * 100_000 + "1" + "}" * 100_000, "nest more than 64 deep"),
    "nesting by alias": (f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}", "nest more than 64 deep"),
    "alias bomb": (BOMB, "with its aliases expanded"),
    "long aliases": (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 100}]", "with its aliases expanded"),
    "alias cycle": ("a: &a [*a]", "no finished anchor"),
    "spec size": (f"spec: {{instructions: {{response: {'é' * 50_000}}}}}", "100,0"),
    "profile size": (f"spec: {{}}\nprofile: {{avatar: {'x' * 1000}}}", "takes 1,000"),
    "two documents": ("spec: {}\n---\nspec: {}", "second YAML document"),
    "tag": ("spec: {}\ncomment: !!python/name:os.system x", "tag"),
    "control character": ("spec: {}\ncomment: \x1b[31m", "U+001B"),
    "UTF-16": (CLEAN.encode("utf-16"), "Save it as UTF-8"),
    "empty": ("", "must be a mapping"),
    "list": ("- a", "must be a mapping"),
    "tab": ("spec:\n\tmodels: {}", "Indent with spaces"),
    "no-break space": ("comment:\xa0x\nspec: {}", "no-break space"),
    "no-break space in an only key": ("spec:\n  instructions:\n    response:\xa0Be kind", "no-break space"),
    "JSON with a comment": ('// Exported\n{"spec": {}}', "Remove the comment"),
    "fence": ("```yaml\nspec: {}\n```", "Markdown fence"),
    "bare var": ("spec: {models: {orchestration: ${var.model}}}", "put ${...} in quotes"),
    "template": ("spec: {}\ncomment: {{ name }}", "Quote a value"),
}


@pytest.mark.parametrize(("content", "fragment"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_loaded_is_refused_with_the_files_name(workspace, content, fragment):
    workspace.write("stacks/agents/helper.yaml", content)
    assert any(each.startswith("stacks/agents/helper.yaml:") and fragment in each for each in workspace.problems())
