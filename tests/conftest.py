import os
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

from agent_provider.emulator import Emulator
from agent_provider.snowflake import session
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.connection import resolve
from support.direct import DirectLogin
from support.engine import Engine
from support.on_call import Team
from support.workspace import Workspace

os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
os.environ["PULUMI_SKIP_UPDATE_CHECK"] = "true"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--real-account",
        metavar="CONNECTION:DATABASE",
        help="run tests/contract in a scratch schema of DATABASE, over a connection of connections.toml",
    )


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, request):
    """No waiting between retries, and nothing from the shell that could lead to a real account."""
    if request.config.getoption("--real-account") and "contract" in request.path.parts:
        return
    monkeypatch.setattr(session, "RETRY_DELAYS_SECONDS", (0, 0, 0, 0))
    for name in list(os.environ):
        if name.startswith(("SNOWFLAKE_", "PULUMI_", "GITHUB_")) and not name.endswith(("_DETECTION", "_CHECK")):
            monkeypatch.delenv(name)


@pytest.fixture
def emulator():
    with Emulator() as running:
        yield running


@pytest.fixture
def account(emulator):
    """A connection to the emulator through the real connector, which gives up on a request at once."""
    quick = {"password": "test-password", "retry_max_attempts": 1}
    with Account(resolve(emulator.connection | quick, {}), print) as opened:
        yield opened


@pytest.fixture
def engine(emulator):
    return Engine(emulator)


@pytest.fixture
def workspace(tmp_path, emulator):
    """A project with one stack, `dev`, that points at the emulator, and no agents yet."""
    return Workspace(tmp_path / "project", emulator)


@pytest.fixture
def team(workspace, emulator, monkeypatch):
    """Deploys and commands in this process, with no connector."""
    monkeypatch.setattr("agent_provider.snowflake.account.Login", partial(DirectLogin, emulator))
    return Team(workspace)
