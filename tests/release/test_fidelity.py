"""What you wrote is what arrives."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sqlglot.dialects.snowflake import Snowflake

from agent_provider.definition.spec import digest
from agent_provider.emulator import Emulator
from agent_provider.emulator.lexer import Statement
from agent_provider.snowflake import sql
from support.engine import Engine
from support.samples import NAME, quoted, runs, spec, texts, tool, values, writes

names = st.sampled_from(["select", "TABLE", "Sales Agent"]) | texts.filter(bool)
tool_names = st.lists(texts.filter(lambda text: 0 < len(text) <= 64), unique=True, max_size=4)


@given(name=names, text=texts, comment=texts, tools=tool_names, anything=values)
@example("a", "costs $$ or $", "team's C:\\new\\", ["b", "a"], {"big": 2**53 + 1, "none": None, "empty": {}, "w": 1.5})
@example("a", "P&L up 5%s; {{x}}", 'The "A" team\'s', [], [30, 30.0, True, "30"])
@settings(max_examples=15)
def test_any_text_and_value_arrives_unchanged(name, text, comment, tools, anything):
    with Emulator() as emulator:
        engine = Engine(emulator)
        qualified, question = f"DB.S.{quoted(name)}", f"{text}?"
        for release in (1, 2):  # CREATE and ALTER carry them in different statements.
            written = spec(text, tools=[tool("web_search", each) for each in tools], experimental=[anything, release])
            profile = {"display_name": f"{comment}{release}"}
            engine.up(
                name=quoted(name), spec=written, comment=comment * release, profile=profile, smoke=[{"ask": question}]
            )

            stored = emulator.agent(qualified)
            assert digest(emulator.served(qualified)) == digest(written)
            assert (stored.comment, json.loads(stored.profile)) == (comment * release, profile)
            asked = Statement(runs(emulator.statements)[-1].removeprefix("SELECT SNOWFLAKE.CORTEX.DATA_AGENT_RUN("))
            _, _, body = asked.text(), asked.expect(","), asked.text()
            assert json.loads(body)["messages"][0]["content"][0]["text"] == question
        assert engine.refresh() == {}
        engine.destroy()
        assert emulator.agent(qualified) is None


@pytest.mark.parametrize("name", ["select", "order", "view"])
def test_a_reserved_word_is_a_name(engine, emulator, name):
    engine.up(name=name, spec=spec())
    assert emulator.agent(f'DB.S."{name.upper()}"')


def test_numbers_keep_their_spelling(engine, emulator):
    engine.up(spec=spec(orchestration={"budget": {"seconds": 30}}, experimental={"weight": 1.5}))
    assert '"seconds":30}' in writes(emulator.statements)[0]
    assert '"weight":1.5}' in emulator.agent(NAME).live


@given(texts)
def test_an_independent_lexer_reads_our_quoting(text):
    tokens = Snowflake().tokenize(f"{sql.literal(text)}, {sql.identifier(text or 'x')}")
    assert [token.text for token in tokens] == [text, ",", text or "x"]
