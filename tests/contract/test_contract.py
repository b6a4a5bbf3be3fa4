"""What the provider assumes about Snowflake, in plain SQL. Where sources disagree, every reading must pass.

On the emulator by default. `--real-account CONNECTION:DATABASE` runs it in a scratch schema, which it then drops.
"""

import json
import secrets

import pytest

from agent_provider.emulator import Emulator, Script
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.connection import resolve
from agent_provider.snowflake.session import NOT_FOUND, Refused
from support.samples import CONTRASTING, label

QUESTION = json.dumps({"messages": [{"role": "user", "content": [{"type": "text", "text": "What is the code word?"}]}]})


def pytest_generate_tests(metafunc):
    real = metafunc.config.getoption("--real-account")
    targets = [real] if real else CONTRASTING
    metafunc.parametrize("target", targets, ids=["real"] if real else label, indirect=True, scope="module")


@pytest.fixture(scope="module")
def target(request):
    """A connection and a schema to work in."""
    if not isinstance(request.param, str):
        with Emulator(Script(readings=request.param, missing=["DB.SCRATCH_NOT"])) as emulator:
            yield resolve(emulator.connection | {"password": "contract"}, {}), "DB.SCRATCH"
        return
    name, _, database = request.param.partition(":")
    connection, schema = resolve({"connection_name": name}, {}), f"{database}.CONTRACT_{secrets.token_hex(4).upper()}"
    with Account(connection, print) as account:
        account.session().write(f"CREATE SCHEMA {schema}")
        try:
            yield connection, schema
        finally:
            account.session().write(f"DROP SCHEMA {schema}")


def spec(word):
    return f"$${json.dumps({'instructions': {'response': f'Whatever you are asked, answer only: {word}'}})}$$"


class Subject:
    def __init__(self, account, schema):
        self.account, self.schema, self.bare = account, schema, f"A_{secrets.token_hex(4).upper()}"
        self.name = f"{schema}.{self.bare}"

    def sql(self, statement):
        return self.account.session().write(statement.replace("<agent>", self.name))

    def alter(self, *clauses):
        for clause in clauses:
            self.sql(f"ALTER AGENT <agent> {clause}")

    def described(self):
        return self.sql("DESCRIBE AGENT <agent>")[0]

    def versions(self):
        return {row["name"] or "LIVE": row["comment"] for row in self.sql("SHOW VERSIONS IN AGENT <agent>")}

    def run(self, name=None):
        quoted = ".".join(f'"{part.upper()}"' for part in (name or self.name).split("."))
        (reply,) = self.sql(f"SELECT SNOWFLAKE.CORTEX.DATA_AGENT_RUN('{quoted}', '{QUESTION}')")[0].values()
        return json.loads(reply)

    def answer(self, name=None):
        return " ".join(item["text"] for item in self.run(name)["content"] if item["type"] == "text").lower()

    def refusal(self, statement):
        with pytest.raises(Refused) as caught:
            self.sql(statement)
        return caught.value


@pytest.fixture
def agent(target):
    connection, schema = target
    with Account(connection, print) as account:
        subject = Subject(account, schema)
        subject.sql(f"CREATE OR REPLACE AGENT <agent> COMMENT = 'first' FROM SPECIFICATION {spec('apple')}")
        yield subject


def test_create_makes_one_version_and_live(agent):
    assert agent.versions().keys() == {"VERSION$1", "LIVE"}
    assert agent.described()["default_version_name"] == "LAST"
    assert "apple" in json.loads(agent.described()["agent_spec"])["instructions"]["response"]


def test_a_version_comment_holds_a_long_mark_across_commits(agent):
    mark = f"note [{'x' * 1000}]"
    agent.alter(f"MODIFY VERSION VERSION$1 SET COMMENT = '{mark}'", "COMMIT COMMENT = 'second'")
    assert agent.versions() == {"VERSION$1": mark, "VERSION$2": "second"}
    assert agent.described()["comment"] == "first"


def test_a_commit_does_not_inherit_the_last_versions_comment(agent):
    agent.alter("COMMIT COMMENT = 'ours'", "ADD LIVE VERSION FROM LAST", "COMMIT")
    assert "ours" not in (agent.versions()["VERSION$3"] or "")


def test_the_release_sequence_reaches_callers_after_a_pin(agent):
    agent.alter("COMMIT", "SET DEFAULT_VERSION = 'VERSION$1'", "ADD LIVE VERSION FROM LAST")
    agent.alter(f"MODIFY LIVE VERSION SET SPECIFICATION = {spec('banana')}", "COMMIT", "SET DEFAULT_VERSION = 'LAST'")
    agent.alter("ADD LIVE VERSION FROM LAST")
    assert "banana" in agent.answer() and "banana" in agent.described()["agent_spec"]


def test_a_default_of_last_follows_a_commit(agent):
    agent.alter(f"MODIFY LIVE VERSION SET SPECIFICATION = {spec('banana')}", "COMMIT")
    assert json.loads(agent.described()["aliases"])["DEFAULT"] == "VERSION$2"


def test_live_can_be_neither_added_twice_nor_changed_when_absent(agent):
    assert "already a live version" in str(agent.refusal("ALTER AGENT <agent> ADD LIVE VERSION FROM LAST"))
    agent.alter("COMMIT")
    assert "Live version is not found" in str(agent.refusal("ALTER AGENT <agent> COMMIT"))


def test_an_alias_moves_when_it_is_first_unset(agent):
    set_alias = 'MODIFY VERSION "LAST" SET ALIAS = "PRODUCTION"'
    agent.alter(set_alias, "COMMIT", 'MODIFY VERSION "PRODUCTION" UNSET ALIAS', set_alias)
    assert json.loads(agent.described()["aliases"])["PRODUCTION"] == "VERSION$2"


def test_replace_copies_grants_only_when_told_last_and_forgets_versions(agent):
    agent.sql('GRANT USAGE ON AGENT <agent> TO ROLE "PUBLIC"')
    agent.alter("COMMIT")
    misplaced = f"CREATE OR REPLACE AGENT <agent> COPY GRANTS COMMENT = 'x' FROM SPECIFICATION {spec('b')}"
    assert agent.refusal(misplaced).code == 1003
    agent.sql(f"CREATE OR REPLACE SECURE AGENT <agent> COMMENT = 'x' COPY GRANTS FROM SPECIFICATION {spec('b')}")
    grants = [
        (row["privilege"], row["granted_to"], row["grantee_name"]) for row in agent.sql("SHOW GRANTS ON AGENT <agent>")
    ]
    assert ("USAGE", "ROLE", "PUBLIC") in grants
    assert agent.versions().keys() == {"VERSION$1", "LIVE"}
    (row,) = agent.sql(f"SHOW AGENTS LIKE '{agent.bare}' IN SCHEMA {agent.schema}")
    assert str(row["is_secure"]).lower() == "true"


def test_comment_and_profile_take_escapes_and_are_cleared_by_empty_values(agent):
    agent.alter(r"""SET COMMENT = 'it''s \\ \u0001\n', PROFILE = '{"display_name":"\\"A\\""}'""")
    assert (agent.described()["comment"], json.loads(agent.described()["profile"])) == (
        "it's \\ \x01\n",
        {"display_name": '"A"'},
    )
    agent.alter("SET COMMENT = '', PROFILE = '{}'")
    assert not agent.described()["comment"] and not json.loads(agent.described()["profile"] or "{}")


def test_json_escapes_in_a_spec_are_decoded(agent):
    agent.alter(r'MODIFY LIVE VERSION SET SPECIFICATION = $${"instructions":{"response":"a\u0024\u0024b"}}$$')
    assert json.loads(agent.described()["agent_spec"])["instructions"]["response"] == "a$$b"


def test_an_unknown_key_is_refused_and_a_wrong_model_fails_only_in_the_reply(agent):
    modify = "ALTER AGENT <agent> MODIFY LIVE VERSION SET SPECIFICATION = "
    assert "spec is invalid" in str(agent.refusal(modify + "$$sample_questions: []$$"))
    agent.sql(modify + "$$models: {orchestration: no-such-model}$$")
    assert agent.run().keys() >= {"code", "message"}


def test_a_temporary_agent_runs_is_spelled_like_a_permanent_one_and_is_private(agent, target):
    scratch = f"{agent.name}_GATE"
    agent.sql(f"CREATE TEMPORARY AGENT {scratch} FROM SPECIFICATION {spec('apple')}")
    assert "apple" in agent.answer(scratch)
    assert json.loads(agent.sql(f"DESCRIBE AGENT {scratch}")[0]["agent_spec"]) == json.loads(
        agent.described()["agent_spec"]
    )
    with Account(target[0], print) as other:
        assert Subject(other, agent.schema).refusal(f"DESCRIBE AGENT {scratch}").code in NOT_FOUND
    agent.sql(f"DROP AGENT IF EXISTS {scratch}")


def test_what_is_missing_gives_the_codes_that_we_look_for(agent):
    agent.sql("DROP AGENT IF EXISTS <agent>")
    for statement in ("DESCRIBE AGENT <agent>", "SHOW VERSIONS IN AGENT <agent>", "SHOW GRANTS ON AGENT <agent>"):
        assert agent.refusal(statement).code in NOT_FOUND
    assert agent.refusal(f"SHOW AGENTS LIKE 'a' IN SCHEMA {agent.schema}_NOT").code in NOT_FOUND
    agent.sql("UNDROP AGENT <agent>")
    assert agent.described()["comment"] == "first"


def test_the_session_knows_its_account_and_owns_what_it_creates(agent):
    assert agent.account.identity.role == agent.described()["owner"]
    assert all(agent.account.identity.account.rpartition(".")[::2])
