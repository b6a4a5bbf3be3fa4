import json
import sqlite3
from contextlib import closing

import pytest
import yaml

from agent_provider.emulator import Emulator
from agent_provider.emulator.lexer import Refusal
from agent_provider.emulator.protocol import Blocked
from agent_provider.errors import AgentError
from agent_provider.snowflake.session import TimedOut
from support.samples import ROOT

AGENT = 'DB.S."a/b c"'
FOLDER = f"snow://agent/{AGENT}/versions"


def spec(text):
    return {"instructions": {"response": text}}


@pytest.fixture(autouse=True)
def _two_versions_and_a_draft(emulator):
    emulator.sql(f"CREATE AGENT {AGENT} FROM SPECIFICATION $${json.dumps(spec('one'))}$$")
    for action in (
        f"MODIFY LIVE VERSION SET SPECIFICATION = $${json.dumps(spec('twö'))}$$",
        "COMMIT",
        "MODIFY VERSION VERSION$2 SET ALIAS = production",
        "ADD LIVE VERSION FROM LAST",
        f"MODIFY LIVE VERSION SET SPECIFICATION = $${json.dumps(spec('draft'))}$$",
    ):
        emulator.sql(f"ALTER AGENT {AGENT} {action}")


@pytest.mark.parametrize(("version", "text"), [("VERSION$1", "one"), ("PRODUCTION", "twö"), ("live", "draft")])
def test_the_connector_downloads_any_version(account, tmp_path, version, text):
    account.session().read(f"GET '{FOLDER}/{version}/' 'file://{tmp_path}/'")
    assert yaml.safe_load((tmp_path / "agent_spec.yaml").read_bytes()) == spec(text)


def test_the_readings_choose_the_files_name_and_format(emulator, account, tmp_path):
    emulator.script.readings.version_file = "agent.yaml"
    emulator.script.readings.version_format = "json"
    assert [row["name"] for row in emulator.sql(f"LIST '{FOLDER}/VERSION$1/'")] == ["/versions/version$1/agent.yaml"]
    assert emulator.sql(f"LIST '{FOLDER}/VERSION$1/agent_spec.yaml'") == []
    account.session().read(f"GET '{FOLDER}/VERSION$1/' 'file://{tmp_path}/'")
    assert json.loads((tmp_path / "agent.yaml").read_bytes()) == spec("one")


def test_a_network_may_block_the_download(emulator, account, tmp_path):
    get = f"GET '{FOLDER}/live/' 'file://{tmp_path}/'"
    emulator.script.downloads = "refused"
    with pytest.raises(AgentError) as caught:
        account.session().write(get, 20)
    assert not isinstance(caught.value, TimedOut)
    emulator.script.downloads = "hangs"
    with pytest.raises(TimedOut):
        account.session().write(get, 0.3)
    assert not (tmp_path / "agent_spec.yaml").exists()


def test_a_download_without_http(emulator):
    token = emulator.login({}, {})["data"]["token"]
    (url,) = emulator.query(token, "1", {"sqlText": f"GET '{FOLDER}/live/' 'file:///x/'"})["data"]["presignedUrls"]
    assert yaml.safe_load(emulator.download(url)) == spec("draft")
    emulator.script.downloads = "refused"
    with pytest.raises(Blocked):
        emulator.download(url)


def test_only_the_owner_reads_a_secure_agents_files(emulator):
    emulator.sql(f"GRANT MODIFY ON AGENT {AGENT} TO ROLE OTHER")
    assert emulator.sql(f"LIST '{FOLDER}/live/'", "OTHER")
    emulator.sql(f"ALTER AGENT {AGENT} SET SECURE = TRUE")
    with pytest.raises(Refusal, match="Insufficient privileges"):
        emulator.sql(f"LIST '{FOLDER}/live/'", "OTHER")


def test_dropping_a_version_leaves_a_gap_in_the_numbers(emulator):
    for refused, reason in (("VERSION$2", "default"), ("LIVE", "live"), ("VERSION$9", "not found")):
        with pytest.raises(Refusal, match=reason):
            emulator.sql(f"ALTER AGENT {AGENT} DROP VERSION {refused}")
    emulator.sql(f"ALTER AGENT {AGENT} DROP VERSION VERSION$1")
    emulator.sql(f"ALTER AGENT {AGENT} COMMIT")
    third, second = emulator.sql(f"SHOW VERSIONS IN AGENT {AGENT}")
    assert (third["name"], second["name"]) == ("VERSION$3", "VERSION$2")
    assert third["created_on"] > second["created_on"]

    emulator.script.readings.drops_base_versions = False
    with pytest.raises(Refusal, match="base of another"):
        emulator.sql(f"ALTER AGENT {AGENT} DROP VERSION VERSION$2")


def test_versions_in_a_file_of_format_1_are_as_old_as_their_agent(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript((ROOT / "tests/stored/emulator-1.sql").read_text())
    with Emulator(file=tmp_path / "old.db") as old:
        agent = old.agent("DB.S.HELPER")
    assert [version.created_on for version in agent.versions] == [agent.created_on] * 2
    assert agent.tags == []
