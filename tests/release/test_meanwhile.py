"""What people do, and what Snowflake says, in the middle of a release."""

import json

import pytest

from agent_provider.emulator import Fault, Readings, Reply, statements
from agent_provider.errors import AgentError
from agent_provider.snowflake import looking
from support.engine import Engine
from support.samples import (
    CASE,
    NAME,
    create_by_hand,
    edit_live,
    every_account,
    notes,
    once_after,
    response_of,
    responses,
    runs,
    script_of,
    spec,
    writes,
)


def released(emulator, account, *history, **file):
    emulator.script, engine = script_of(account), Engine(emulator, direct=True)
    for response in history:
        engine.up(spec=spec(response), **file)
    return engine


@every_account
@pytest.mark.parametrize("history", [["one"], ["zero", "one"]])
@pytest.mark.parametrize("after", ["MODIFY LIVE", "just before COMMIT"])
def test_a_draft_saved_before_our_commit_is_kept_and_never_called_ours(emulator, account, history, after):
    engine = released(emulator, account, *history)

    def save_draft():
        edit_live(emulator, "draft")

    def save_draft_after_the_last_look(sql):
        seen.append(sql)
        if "MODIFY LIVE" in "".join(seen) and {"DESCRIBE", "SHOW"} == {each.split()[0] for each in seen[-2:]}:
            emulator.after_statement = lambda _: None
            save_draft()

    seen = []
    if after == "MODIFY LIVE":
        once_after(emulator, after, save_draft)
    else:
        emulator.after_statement = save_draft_after_the_last_look
    with pytest.raises(AgentError, match="Callers who get LIVE get that draft"):
        engine.up(spec=spec("two"))

    assert responses(emulator)[1] == "draft"
    assert json.loads(emulator.agent(NAME).default_spec())["instructions"]["response"] == "one"
    assert [note for note in notes(emulator) if note.startswith("draft")] in ([], ["draft: draft unfinished"])
    with pytest.raises(AgentError, match="changed since Pulumi last saw it"):
        engine.up(spec=spec("one"))
    engine.up(spec=spec("two"), refresh=True)
    assert responses(emulator) == ["two"] * 3


@pytest.mark.parametrize("account", ["plain", "describes the default", "shows specs", "no downloads"])
def test_a_draft_saved_after_one_of_our_earlier_writes_is_not_overwritten(emulator, account):
    engine = released(emulator, account, "zero", "one")
    once_after(emulator, "SET COMMENT", lambda: edit_live(emulator, "draft"))
    with pytest.raises(AgentError, match="a draft was saved"):
        engine.up(spec=spec("two"), comment="New")
    assert (responses(emulator)[:2], emulator.agent(NAME).comment) == (["one", "draft"], "")


@every_account
def test_an_undo_leaves_what_somebody_did_during_the_probe(emulator, account):
    engine = released(emulator, account, "one", smoke=[CASE])
    emulator.script.replies = [Reply(agent="HELPER$", error="The model is down")]

    def edit():
        edit_live(emulator, "theirs")
        emulator.publish(NAME)
        emulator.sql(f"ALTER AGENT {NAME} SET COMMENT = 'theirs'")

    once_after(emulator, "DATA_AGENT_RUN", edit)
    with pytest.raises(AgentError, match=r"VERSION\$3 was published; `comment` was changed, which was kept"):
        engine.up(spec=spec("two"), comment="New", smoke=[CASE])
    assert (responses(emulator), emulator.agent(NAME).comment) == (["theirs"] * 3, "theirs")


def test_a_new_agent_that_somebody_has_edited_is_not_dropped(engine, emulator):
    emulator.script.replies = [Reply(agent="HELPER$", error="The model is down")]
    once_after(emulator, "DATA_AGENT_RUN", lambda: edit_live(emulator, "theirs"))
    with pytest.raises(AgentError, match="somebody has edited it"):
        engine.up(spec=spec(), smoke=[CASE])
    assert response_of(emulator) == "theirs" and engine.agents


@pytest.mark.parametrize("statement", ["SHOW VERSIONS", "DESCRIBE AGENT", "SHOW AGENTS", "SHOW GRANTS"])
def test_one_statement_that_does_not_find_the_agent_does_not_make_it_absent(engine, emulator, statement):
    engine.up(spec=spec(), grants={"usage": "analyst"})
    emulator.script.faults = [Fault(kind="error", statement=statement, code=2003, times=None)]
    for operation in (engine.refresh, lambda: engine.up(spec=spec("two"))):
        with pytest.raises(AgentError, match="we do not understand"):
            operation()
        assert writes(emulator.statements) == []


def test_a_persons_agent_is_not_replaced_because_its_versions_are_not_found(engine, emulator):
    create_by_hand(emulator, "theirs")
    emulator.script.faults = [Fault(kind="error", statement="SHOW VERSIONS", code=2003, times=None)]
    with pytest.raises(AgentError, match="we do not understand"):
        engine.up(spec=spec())
    assert response_of(emulator) == "theirs"


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("default_version_name", "LIVE"),
        ("default_version_name", "VERSION$9"),
        ("aliases", '{"PRODUCTION": null}'),
        ("agent_spec", "not JSON"),
        ("profile", "[]"),
        ("is_secure", "maybe"),
        ("versions", None),
    ],
)
def test_a_value_that_we_do_not_know_is_an_error(engine, emulator, monkeypatch, column, value):
    engine.up(spec=spec())

    def execute(context, sql, _bound):
        return [row | {column: value} if column in row else row for row in statements.execute(context, sql)]

    monkeypatch.setattr("agent_provider.emulator.protocol.execute", execute)
    with pytest.raises(AgentError, match="we do not understand"):
        engine.up(spec=spec("two"))
    assert writes(emulator.statements) == []


@pytest.mark.parametrize(("taken_alias", "gaps"), [("moves", 0), ("fails", 1)])
def test_an_alias_is_missing_for_one_statement_at_most(engine, emulator, taken_alias, gaps):
    emulator.script.readings = Readings(taken_alias=taken_alias)
    engine.up(spec=spec("one"), alias="production")
    missing = []
    emulator.after_statement = lambda sql: (
        writes([sql]) and missing.append(not emulator.agent(NAME).version("PRODUCTION"))
    )
    engine.up(spec=spec("two"), alias="production")
    assert sum(missing) == gaps


@pytest.mark.parametrize(("moment", "response"), [("DATA_AGENT_RUN", "one"), ("MODIFY LIVE", "two")])
def test_ctrl_c_ends_a_release_only_before_its_first_write(engine, emulator, moment, response):
    engine.up(spec=spec("one"), smoke=[CASE])
    emulator.after_statement = lambda sql: moment in sql and engine.cancelled.set()
    if response == "one":
        with pytest.raises(AgentError, match="cancelled"):
            engine.up(spec=spec("two"), smoke=[CASE])
        assert writes(emulator.statements) == []
    else:
        engine.up(spec=spec("two"), smoke=[CASE])
        assert len(runs(emulator.statements)) == 2
    assert response_of(emulator) == response


def test_an_agent_whose_ownership_moved_away_is_not_called_dropped(engine, emulator):
    engine.up(spec=spec())
    emulator.sql(f"GRANT OWNERSHIP ON AGENT {NAME} TO ROLE SECURITY")
    with pytest.raises(AgentError, match="or this role can no longer see it"):
        engine.up(spec=spec("two"))
    engine.destroy()
    assert "dropped, or this role can no longer see it" in engine.messages[-1]


@pytest.mark.parametrize(
    "account", ["plain", "describes the default", "shows specs", "describes the default, no downloads"]
)
def test_a_published_edit_shows_by_field(emulator, account):
    engine = released(emulator, account, "zero", "one")
    edit_live(emulator, "theirs")
    emulator.publish(NAME)
    assert engine.refresh()["spec"]["instructions.response"] == "theirs"


def test_a_draft_that_describe_hides_is_found_in_its_file(engine, emulator):
    emulator.script.readings = Readings(describes="default", version_file="agent.yaml")
    for response in ("zero", "one"):
        engine.up(spec=spec(response))
    edit_live(emulator, "theirs")
    with pytest.raises(AgentError, match="a draft was saved"):
        engine.up(spec=spec("two"))
    assert engine.refresh()["spec"] == {"instructions.response": "theirs"}


@pytest.mark.parametrize("downloads", ["refused", "hangs"])
def test_a_release_does_not_depend_on_a_download_and_tries_one_once(engine, emulator, monkeypatch, downloads):
    monkeypatch.setattr("agent_provider.snowflake.downloads.DOWNLOAD_TIMEOUT_SECONDS", 0.5)
    for response in ("zero", "one"):
        engine.up(spec=spec(response), smoke=[CASE])
    emulator.script.downloads = downloads
    engine.up(spec=spec("two"), smoke=[CASE])
    assert (response_of(emulator), sum(each.startswith("GET") for each in emulator.statements)) == ("two", 1)
    assert "kept, unpublished, as VERSION$3" in engine.messages[-1]


def test_a_draft_saved_between_the_statements_of_the_read_back_is_not_taken_for_a_respelling(emulator, monkeypatch):
    engine = released(emulator, "shows specs", "one")
    monkeypatch.setattr(
        looking, "map_at_once", lambda read, items: [read(item) for item in items]
    )  # SHOW VERSIONS first.

    def save_draft_after_the_listing():
        once_after(emulator, "SHOW VERSIONS", lambda: edit_live(emulator, "draft"))

    once_after(emulator, "ADD LIVE VERSION", save_draft_after_the_listing)
    with pytest.raises(AgentError, match="changed the agent meanwhile: a draft was saved"):
        engine.up(spec=spec("two"))
    assert responses(emulator)[1] == "draft"
    assert engine.refresh()["spec"]
