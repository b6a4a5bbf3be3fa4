"""Somebody on call, beside deploys that run in this process."""

import json
from functools import partial
from unittest import mock

from agent_provider.definition.names import Name
from agent_provider.release.rolling_back import propose, roll_back
from agent_provider.resources import program
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.connection import resolve
from agent_provider.snowflake.copies import Copies
from support.direct import DirectLogin
from support.engine import QUICK, Engine
from support.samples import CASE, NAME, spec, writes


def rollback(emulator, to=None):
    """What the command does, with no project."""
    with (
        mock.patch("agent_provider.snowflake.account.Login", partial(DirectLogin, emulator)),
        Account(resolve(emulator.connection | QUICK, {}), print) as account,
        Copies(account) as copies,
    ):
        proposal = propose(account, copies, Name.parse(NAME), "cortex-agents/dev", to)
        return proposal.is_needed and roll_back(proposal, waited=False)


def give_to_another_stack(team):
    comment = team.emulator.agent(NAME).versions[0].comment.replace("cortex-agents/dev", "other/dev")
    team.emulator.sql(f"ALTER AGENT {NAME} MODIFY VERSION VERSION$1 SET COMMENT = '{comment}'")


class Team:
    def __init__(self, workspace):
        self.workspace, self.emulator = workspace, workspace.emulator
        self.engine = Engine(self.emulator, direct=True)

    def write(self, response, **file):
        self.workspace.agent(**{"spec": spec(response), "smoke": [CASE], "alias": "production"} | file)

    def up(self, **options):
        stack = self.workspace.load()
        self.engine.run_program(lambda: program.register(stack), **options)

    def release(self, *history, **file):
        for response in history:
            self.write(response, **file)
            self.up()

    def cli(self, command, *arguments, **options):
        return self.workspace.cli(command, "--stack", "dev", *arguments, **options)

    def rollback(self, *arguments, **options):
        return self.cli("rollback", "helper", "--yes", *arguments, **options)

    def status(self, code=1):
        report = json.loads(self.cli("status", "--check", "--json", "-", code=code).stdout)
        assert not writes(self.emulator.statements) and "_GATE_" not in "".join(self.emulator.statements)
        return report["agents"][NAME]
