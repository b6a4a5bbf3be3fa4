"""An edit made in Snowflake, written into the file that a person keeps."""

import copy
import json
import textwrap
from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_provider.definition.spec import digest
from agent_provider.loading.project import Project
from agent_provider.pulling.git import has_uncommitted_changes
from agent_provider.pulling.puller import pull
from support.memory import Memory
from support.samples import texts, tool, values

PATH = "stacks/agents/helper.yaml"
STACK = "Pulumi.dev.yaml"
CONFIG = "config:\n  database: DB\n  schema: S\n  vars: {seconds: 60, model: small, warehouse: WH, nothing: ''}\n"
FILE = """\
# The desk's agent.
comment: 'Helps'  # Shown in lists.
profile: {display_name: Helper, color: blue}
spec:
  models:
    orchestration: ${var.model}
  orchestration:
    budget:
      seconds: ${var.seconds}
      tokens: 16000  # Enough so far.

  instructions:
    system: >
      You work at the desk,
      and are polite.
    orchestration: |  # Ask Ann first.
      Use Revenue for money.
      Use Docs for rules.
    response: |
      Answer within ${var.seconds} seconds.
      ${prompt.style}
      Sign off.
    sample_questions:
      - question: "What is in ${var.stack}?"  # The favourite.
      - question: Who is on call?
  tools:
    # Finance owns this.
    - tool_spec:
        type: cortex_analyst_text_to_sql
        name: Revenue
    # Legal owns this.
    - tool_spec: {type: cortex_search, name: Docs}
  tool_resources:
    Revenue:
      semantic_view: ${var.database}.SALES.REVENUE  # Rebuilt nightly.
      execution_environment: {type: warehouse, warehouse: "${var.warehouse}"}
    Docs: {search_service: "${var.database}.LAW.DOCS"}
smoke:
  - ask: Hello?
"""


def project(text, override="", **more):
    files = {"Pulumi.yaml": "name: cortex-agents", STACK: CONFIG + override, PATH: text}
    return Project(Memory(files | {"stacks/prompts/style.md": "Be kind.\nBe brief in ${var.stack}.\n"} | more))


def loaded(text, override=""):
    (agent,) = project(text, override).load("dev").agents.values()
    return agent.definition


def pulled(edit=None, text=FILE, override="", released=None, files=None, **properties):
    """`edit` changes the spec in place. Where nothing is declined, the new file must give exactly the edit."""
    source = project(text, override, **files or {})
    stack = source.load("dev")
    assert stack.problems.errors == []
    (agent,) = stack.agents.values()
    before = loaded(released, override) if released else agent.definition
    edited = replace(before, spec=copy.deepcopy(before.spec), **properties)
    if edit:
        edit(edited.spec)
    result = pull(source, stack, agent, before, edited)
    if not (result.declined or released):
        after = loaded(result.text, override)
        assert (after, digest(after.spec)) == (edited, digest(edited.spec))
    return result


def put(*path, to):
    def edit(spec):
        for step in path[:-1]:
            spec = spec[step]
        if to is ...:
            del spec[path[-1]]
        else:
            spec[path[-1]] = to(spec[path[-1]]) if callable(to) else to

    return edit


def reword(key, old, new):
    return put("instructions", key, to=lambda text: text.replace(old, new))


def both(*edits):
    return lambda spec: [edit(spec) for edit in edits]


def rename_docs(spec):
    spec["tools"][1]["tool_spec"]["name"] = "Rules"
    spec["tool_resources"]["Rules"] = spec["tool_resources"].pop("Docs")


DOCS_TOOL = "    - tool_spec: {type: cortex_search, name: Docs}\n"
DOCS_RESOURCE = '    Docs: {search_service: "${var.database}.LAW.DOCS"}\n'
REVENUE_TOOL = FILE[FILE.index("    # Finance") : FILE.index("    # Legal")]
FAVOURITE = '      - question: "What is in ${var.stack}?"  # The favourite.\n'
WRITTEN = {
    "number": (put("orchestration", "budget", "tokens", to=9000), ["16000", "9000"]),
    "block text": (reword("orchestration", "rules.", "law.\n\n  Ask: why?"), ["rules.", "law.\n\n        Ask: why?"]),
    "its last line break": (reword("orchestration", "rules.\n", "rules."), ["|  # Ask", "|-  # Ask"]),
    "folded text": (reword("system", "polite", "very kind"), ["polite", "very kind"]),
    "own line beside a prompt": (reword("response", "Sign off.", "Wave.\nGo."), ["Sign off.", "Wave.\n      Go."]),
    "own words beside a var": (reword("response", "Answer within", "Reply in"), ["Answer within", "Reply in"]),
    "own line with a var, removed": (
        reword("response", "Answer within 60 seconds.\n", ""),
        ["      Answer within ${var.seconds} seconds.\n", ""],
    ),
    "a var's line goes, and its number comes in another": (
        both(
            reword("response", "Answer within 60 seconds.\n", ""), reword("response", "off.", "off. It takes 60 days.")
        ),
        ["      Answer within ${var.seconds} seconds.\n", "", "Sign off.", "Sign off. It takes 60 days."],
    ),
    "another sentence with a var's number in its place": (
        reword("response", "Answer within 60 seconds.", "Refunds take 60 days."),
        ["Answer within ${var.seconds} seconds.", "Refunds take 60 days."],
    ),
    "a prompt, moved": (
        put("instructions", "response", to="Answer within 60 seconds.\nSign off.\nBe kind.\nBe brief in dev.\n"),
        ["${prompt.style}\n      Sign off.", "Sign off.\n      ${prompt.style}"],
    ),
    "a placeholder's look": (reword("response", "Sign off.", "Say ${var.x}"), ["Sign off.", "Say $${var.x}"]),
    "name after a var": (
        put("tool_resources", "Revenue", "semantic_view", to="DB.SALES.NET"),
        ["SALES.REVENUE", "SALES.NET"],
    ),
    "quotes": (
        put("instructions", "sample_questions", 0, "question", to='What\'s "new" in dev?'),
        ["What is in", 'What\'s \\"new\\" in'],
    ),
    "plain text that needs quotes": (
        put("instructions", "sample_questions", 1, "question", to="Who: me?"),
        ["Who is on call?", "'Who: me?'"],
    ),
    "items exchanged": (
        put("instructions", "sample_questions", to=lambda items: items[::-1]),
        [FAVOURITE, "", "on call?\n", "on call?\n" + FAVOURITE],
    ),
    "key in a flow mapping": (
        put("tool_resources", "Docs", "max_results", to="5"),
        ['LAW.DOCS"}', "LAW.DOCS\", max_results: '5'}"],
    ),
    "field removed": (
        put("instructions", "system", to=...),
        ["    system: >\n      You work at the desk,\n      and are polite.\n", ""],
    ),
    "section removed": (put("models", to=...), ["  models:\n    orchestration: ${var.model}\n", ""]),
    "tool added, with vars for its names": (
        both(
            put("tools", to=lambda tools: [*tools, tool("cortex_search", "Faq")]),
            put("tool_resources", "Faq", to={"search_service": "DB.HELP.FAQ"}),
        ),
        [
            *(DOCS_TOOL, DOCS_TOOL + "    - tool_spec:\n        type: cortex_search\n        name: Faq\n"),
            *(DOCS_RESOURCE, DOCS_RESOURCE + "    Faq:\n      search_service: ${var.database}.HELP.FAQ\n"),
        ],
    ),
    "tool removed": (
        both(put("tools", 1, to=...), put("tool_resources", "Docs", to=...)),
        [DOCS_TOOL, "", DOCS_RESOURCE, ""],
    ),
    "tools exchanged": (
        put("tools", to=lambda tools: tools[::-1]),
        [REVENUE_TOOL, "", DOCS_TOOL, DOCS_TOOL + REVENUE_TOOL],
    ),
    "tool renamed": (rename_docs, ["name: Docs", "name: Rules", "    Docs:", "    Rules:"]),
}


def as_text_block(text):
    head, rest = text.split("spec:\n", 1)
    return f"{head}spec: |\n{rest}"


SAVED = {
    "plain": lambda text: text,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").removesuffix("\r\n"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2),
    "spec as text": as_text_block,
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(("edit", "replacements"), WRITTEN.values(), ids=WRITTEN)
def test_an_edit_changes_its_own_characters_and_no_others(edit, replacements, saved):
    expected = FILE
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert expected.count(old) == 1
        expected = expected.replace(old, new)
    result = pulled(edit, saved(FILE))
    assert (result.text, result.declined, result.errors) == (saved(expected), [], [])


def test_properties_are_set_added_and_cleared():
    result = pulled(comment="It's new", profile={"display_name": "Desk"}, secure=True)
    assert result.changed == ["comment", "profile", "secure"]
    head = "# The desk's agent.\ncomment: 'It''s new'  # Shown in lists.\nprofile: {display_name: Desk}\nsecure: true\n"
    assert result.text == head + FILE[FILE.index("spec:") :]
    assert pulled(text=result.text, comment="", profile={}, secure=False).text.startswith(
        "# The desk's agent.\nsecure: false\nspec:"
    )
    assert pulled(text="# Top\nspec: {}\n", comment="a\nb").text == "# Top\ncomment: |-\n  a\n  b\nspec: {}\n"
    assert pulled(text="comment: a  # Why\nspec: {}\n", comment="a\nb").text.startswith("comment: |-  # Why\n  a\n")


def test_no_edit_is_no_change():
    result = pulled()
    assert (result.path, result.text, result.changed, result.declined) == (PATH, FILE, [], [])


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
def test_a_json_file_stays_json_in_its_own_layout(indent):
    old = {
        "comment": "a",
        "spec": {"instructions": {"system": "😀", "response": "x"}, "tools": [tool("web_search", "A")]},
    }
    new = copy.deepcopy(old)
    edit = both(
        put("instructions", "response", to=...),
        put("tools", to=lambda tools: [tool("web_search", "B"), *tools, tool("web_search", "C")]),
        put("experimental", to={"a": [1]}),
    )
    edit(new["spec"])
    result = pulled(edit, json.dumps(old, indent=indent), comment='"b"\n')
    assert result.text == json.dumps(new | {"comment": '"b"\n'}, indent=indent)


def test_block_text_at_the_end_of_a_file_without_a_line_break_keeps_its_value():
    text = "spec:\n  instructions:\n    response: |\n      Hi"
    assert pulled(text=text, comment="x").text == f"comment: x\n{text}"
    result = pulled(put("tools", to=[tool("web_search", "A")]), text)
    assert (
        result.changed
        == [
            "spec.tools.A",
        ]
        and "      Hi\n" in result.text
    )


OVERRIDE = """\
  overrides:
    helper:
      comment: Only here
      spec:
        instructions: {system: null}
        tools:
          - {tool_spec: {name: Docs}, remove: true}
          - tool_spec: {name: Revenue, description: Test data}
          - tool_spec: {type: web_search, name: Web}
"""
DECLINED = {
    "in a prompt": (reword("response", "brief", "thorough"), "stacks/prompts/style.md:2", "prompt 'style'"),
    "half a prompt removed": (reword("response", "Be kind.\n", ""), "stacks/prompts/style.md:1", "prompt 'style'"),
    "a var in prose": (reword("response", "60", "600"), f"{STACK}:4", "var 'seconds'"),
    "a whole var": (put("models", "orchestration", to="small one"), f"{STACK}:4", "var 'model'"),
    "a typed var": (put("orchestration", "budget", "seconds", to=5), f"{STACK}:4", "var 'seconds'"),
    "the database": (put("tool_resources", "Revenue", "semantic_view", to="DB2.SALES.REVENUE"), f"{STACK}:2", "var"),
    "an override's value": (put("tools", 0, "tool_spec", "description", to="Real"), f"{STACK}:12", "override"),
    "an override's tool": (put("tools", 1, "tool_spec", "description", to="News"), f"{STACK}:13", "override"),
    "its removal": (put("tools", 1, to=...), f"{STACK}:13", "override"),
    "what an override removes": (put("instructions", "system", to="Back"), f"{STACK}:9", "override"),
    "a tool that it removes": (
        put("tools", to=lambda tools: [*tools, tool("web_search", "Docs")]),
        f"{STACK}:11",
        "override",
    ),
    "its tools' order": (put("tools", to=lambda tools: tools[::-1]), f"{STACK}:10", "override"),
}


@pytest.mark.parametrize(("edit", "place", "reason"), DECLINED.values(), ids=DECLINED)
def test_what_comes_from_elsewhere_is_declined_and_the_rest_written(edit, place, reason):
    result = pulled(both(edit, reword("orchestration", "money", "sums")), override=OVERRIDE)
    (declined,) = result.declined
    assert str(declined.place).startswith(f"{place}:") and reason in declined.reason
    assert any(line[0] in "+-" for line in declined.diff)
    assert (result.text, result.changed) == (FILE.replace("money", "sums"), ["spec.instructions.orchestration"])


def test_the_diff_of_a_declined_field():
    (declined,) = pulled(override=OVERRIDE, comment="Mine").declined
    assert (declined.field, declined.place.line, declined.diff) == ("comment", 7, ["- Only here", "+ Mine"])


def test_what_an_override_hides_stays_for_the_other_stacks():
    result = pulled(put("instructions", to=...), override=OVERRIDE)
    assert "are polite" in result.text and len(result.declined) == 1


def test_a_tool_added_after_an_overrides_is_written_and_only_its_place_declined():
    result = pulled(put("tools", to=lambda tools: [*tools, tool("data_to_chart", "Chart")]), override=OVERRIDE)
    assert (result.changed, [each.field for each in result.declined]) == (["spec.tools.Chart"], ["spec.tool order"])


SHARED = """\
comment: &hello Hello
spec:
  instructions: {system: &words Be kind, response: *words, orchestration: &unused Plan}
  experimental:
    a: &base {x: 1}
    b: {<<: *base, y: 2}
smoke: [ask: *hello]
"""


@pytest.mark.parametrize(
    "change",
    [
        {"comment": "Hi"},
        {"comment": ""},
        {"edit": reword("system", "kind", "rude")},
        {"edit": reword("response", "kind", "rude")},
        {"edit": put("experimental", "a", "x", to=3)},
        {"edit": put("experimental", "b", "x", to=3)},
        {"edit": put("experimental", "b", "x", to=...)},
    ],
)
def test_a_value_that_an_anchor_shares_is_declined(change):
    result = pulled(text=SHARED, **change)
    assert result.text == SHARED and "anchor" in result.declined[0].reason


def test_values_beside_an_anchor_are_written():
    result = pulled(both(reword("orchestration", "Plan", "Act"), put("experimental", "b", "y", to=5)), SHARED)
    assert result.text == SHARED.replace("Plan", "Act").replace("y: 2", "y: 5")


def test_a_change_that_the_file_has_not_released_is_never_lost():
    mine = FILE.replace("money", "sums").replace("'Helps'", "Both").replace("{search", "{max_results: 3, search")
    edit = both(reword("orchestration", "rules", "law"), put("tool_resources", "Docs", "id_column", to="ID"))
    result = pulled(edit, mine, released=FILE, comment="Both")
    assert (result.text, result.changed) == (
        mine.replace('DOCS"}', 'DOCS", id_column: ID}'),
        ["spec.tool_resources.Docs"],
    )
    assert [(each.field, each.place.line) for each in result.declined] == [("spec.instructions.orchestration", 16)]


def test_other_stacks_get_no_var_that_they_lack_and_their_new_errors_are_told():
    prod = "config:\n  database: P\n  schema: S\n  policy: {toolTypes: []}\n"
    edit = both(
        put("tools", to=[tool("generic", "F")]),
        put("tool_resources", to={"F": {"identifier": "DB.X.F", "execution_environment": {"warehouse": "WH"}}}),
    )
    result = pulled(edit, "spec: {}\n", files={"Pulumi.prod.yaml": prod})
    assert "${var.database}.X.F" in result.text and "warehouse: WH" in result.text
    assert ["policy does not allow 'generic'" in error.message for error in result.errors] == [True]


def test_a_placeholder_that_is_empty_in_this_stack_is_kept():
    text = "spec:\n  instructions:\n    response: One ${var.nothing} two ${var.nothing}\n"
    assert pulled(reword("response", "One", "Uno"), text).text == text.replace("One", "Uno")


def test_text_that_no_file_can_give_is_declined():
    result = pulled(reword("response", "within 60", "within $60"))
    assert result.text == FILE and "reads back the same" in result.declined[0].reason


def commented(text):
    return "# first\n" + text + "# last\n"


LAYOUTS = {
    "block": lambda data: commented(yaml.safe_dump(data, sort_keys=False, width=30)),
    "flow": lambda data: commented(yaml.safe_dump(data, default_flow_style=True, width=30)),
    "mixed": lambda data: commented(yaml.safe_dump(data, default_flow_style=None, indent=4)),
    "quoted": lambda data: commented(yaml.safe_dump(data, default_style='"', width=30).replace('!!int "1"', "1")),
    "folded": lambda data: commented(yaml.safe_dump(data, default_style=">", width=20).replace("!!int ", "")),
    "json": lambda data: json.dumps(data, indent=2).replace("\n", "\r\n"),
    "text": lambda data: commented("spec: |\n" + textwrap.indent(yaml.safe_dump(data["spec"]), "  ")),
    "json text": lambda data: commented(yaml.safe_dump({"spec": json.dumps(data["spec"])})),
}
tools = st.lists(
    st.builds(tool, st.just("web_search"), st.sampled_from("ABCD"), description=st.sampled_from(["a", "b\nc"]) | texts),
    unique_by=lambda each: each["tool_spec"]["name"],
)
specs = st.fixed_dictionaries(
    {},
    optional={
        "instructions": st.fixed_dictionaries(
            {},
            optional={
                "system": texts,
                "response": texts,
                "sample_questions": st.lists(st.fixed_dictionaries({"question": texts}), max_size=3),
            },
        ),
        "tools": tools,
        "experimental": values | st.fixed_dictionaries({}, optional={"list": st.lists(values, max_size=3)}),
    },
)
START = {
    "instructions": {"system": "One two three four five six seven.\nEight.\n", "response": "It's short"},
    "tools": [tool("web_search", name, description="a") for name in "ABC"],
    "experimental": {"list": [1, "two", ["x"], {"a": "b", "c": "d"}]},
}


@given(st.sampled_from(list(LAYOUTS)), st.lists(st.tuples(specs, texts), min_size=1, max_size=2))
@settings(max_examples=80)
def test_any_edits_to_a_file_in_any_layout_arrive_and_keep_its_comments(layout, edits):
    text = LAYOUTS[layout]({"spec": START})
    for spec, comment in edits:
        result = pulled(lambda old, new=spec: (old.clear(), old.update(new)), text, comment=comment)
        assert result.declined == []
        text = result.text
        if layout == "json":
            assert json.loads(text) and text.count("\n") == text.count("\r\n")
        else:
            assert text.startswith("# first\n") and text.endswith("# last\n")


OWN = st.lists(st.sampled_from(["Go.", "Be kind.", "60", "dev", "", "a ${var.x}", "- b: c", "  d"]), max_size=3)


@given(OWN, OWN, OWN, OWN)
def test_any_edit_to_own_lines_keeps_the_prompt(above, below, new_above, new_below):
    lines = [line.replace("$", "$$") for line in (*above, "PROMPT", *below)]
    text = json.dumps({"spec": {"instructions": {"response": "\n".join(lines).replace("PROMPT", "${prompt.style}")}}})
    edited = "\n".join([*new_above, "Be kind.\nBe brief in dev.", *new_below])
    result = pulled(put("instructions", "response", to=edited), text)
    assert result.declined == [] and result.text.count("${prompt.style}") == 1


def test_uncommitted_changes(workspace):
    file, other = (workspace.path / f"stacks/agents/{name}.yaml" for name in ("[a]", "a"))
    for each in (file, other):
        each.write_text("spec: {}")
    assert has_uncommitted_changes(file) is None
    workspace.commit()
    other.write_text("spec: {}  # edited")
    assert (has_uncommitted_changes(file), has_uncommitted_changes(other)) == (False, True)
    workspace.git("add", "stacks")
    assert has_uncommitted_changes(other) is True
    workspace.write(".gitignore", "ignored.yaml")
    for name in ("new.yaml", "ignored.yaml"):
        workspace.write(name, "")
        assert has_uncommitted_changes(workspace.path / name) is True
