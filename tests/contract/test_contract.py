"""What the provider assumes about Snowflake: the doctor's checks. Where sources disagree, every reading must pass.

On the emulator by default. `--real-account CONNECTION:DATABASE` runs them in a scratch schema, which is then dropped.
"""

import os
import secrets
from contextlib import contextmanager

import pytest

from agent_provider.definition.names import Name, parse_identifier
from agent_provider.doctor import features, judging, statements, unproven
from agent_provider.doctor.findings import Health
from agent_provider.doctor.needs import Needs
from agent_provider.doctor.scratch import Scratch
from agent_provider.emulator import Emulator, Script
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.connection import resolve
from agent_provider.snowflake.sql import identifier
from support.judging import faultless_judge
from support.samples import CONTRASTING, label


def pytest_generate_tests(metafunc):
    real = metafunc.config.getoption("--real-account")
    targets = [real] if real else CONTRASTING
    metafunc.parametrize("scratch", targets, ids=["real"] if real else label, indirect=True, scope="module")


@contextmanager
def emulated(readings):
    with Emulator(Script(readings=readings, result_format="arrow", **faultless_judge())) as emulator:
        yield resolve(emulator.connection | {"password": "contract"}, {}), ("DB", "SCRATCH")


@contextmanager
def real(target):
    name, _, database = target.partition(":")
    connection = resolve({"connection_name": name}, os.environ)
    schema = (parse_identifier(database), f"CONTRACT_{secrets.token_hex(4).upper()}")
    with Account(connection, print) as account:
        account.session().write(f"CREATE SCHEMA {identifier(*schema)}")
        try:
            account.session().write(f"CREATE TAG {identifier(*schema, 'TEAM')}")
            yield connection, schema
        finally:
            account.session().write(f"DROP SCHEMA {identifier(*schema)}")


@pytest.fixture(scope="module")
def scratch(request):
    target = real if isinstance(request.param, str) else emulated
    with target(request.param) as (connection, schema), Account(connection, print) as account:
        scratch = Scratch(account, connection, Needs([schema], tags={Name(*schema, "TEAM"): "it's ours"}))
        yield scratch
        assert scratch.clean_up() == []


@pytest.mark.parametrize(
    "check", [*unproven.CHECKS, *statements.CHECKS, features.tags, judging.judge], ids=lambda check: check.key
)
def test_an_assumption_holds(scratch, check):
    finding = check.perform(scratch)
    assert finding.health == Health.OK, (finding.summary, *finding.advice)
