"""Pulumi's part of a deploy, for one agent and in this process.

The providers are the real ones, and so is the connector unless a test asks to go `direct`.
"""

import json
from contextlib import contextmanager
from functools import partial
from unittest import mock

from agent_provider.loading.agents import define
from agent_provider.loading.nodes import from_python
from agent_provider.loading.problems import Place, Problems
from agent_provider.loading.settings import Settings
from agent_provider.resources import host, providers
from agent_provider.resources.resources import agent_inputs
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.connection import resolve
from agent_provider.snowflake.session import Login
from support.direct import DirectLogin

QUICK = {"password": "test-password", "retry_max_attempts": 2, "retry_backoff_base_ms": 1}


def load(file, **settings):
    problems = Problems()
    stack = Settings.model_validate({"database": "DB", "schema": "S", **settings})
    agent = define(from_python(file, Place("test")), "helper", stack, problems)
    problems.raise_errors()
    return agent


class Engine:
    def __init__(self, emulator, *, direct=False, **settings):
        self.login = partial(DirectLogin, emulator) if direct else Login
        self.emulator = emulator
        self.settings = settings
        self.connection = {}
        self.resource = "urn:helper"
        self.messages = []
        self.identity = self.inputs = self.outputs = self.tested = None

    @contextmanager
    def run(self):
        connection = resolve(self.emulator.connection | QUICK | self.connection, {})
        self.emulator.statements.clear()
        with (
            mock.patch("agent_provider.snowflake.account.Login", self.login),
            Account(connection, self.messages.append) as account,
            mock.patch.multiple(host, account=lambda: account, hide_tracebacks=lambda: None),
        ):
            yield account

    @property
    def stack_id(self):
        return self.identity.partition("@")[0]

    @property
    def results(self):
        return json.loads(self.tested["summaries"])

    def wanted(self, file, **settings):
        ours = {"stack": self.identity, "resource": self.resource, "status": providers.CURRENT}
        return agent_inputs(load(file, **self.settings | settings)) | ours

    def up(self, *, refresh=False, recreate=False, settings=None, **file):
        with self.run():
            self.identity = self.identity or providers.StackIdentityProvider().create({}).outs["identity"]
            if refresh:
                self._refresh()
            wanted = self.wanted(file, **settings or {})
            analysts = wanted.pop("analysts")
            agents = providers.AgentProvider()
            if self.outputs is None or recreate:
                self.outputs = agents.create(wanted).outs
            elif wanted != self.inputs:
                self.outputs = agents.update("id", self.outputs, wanted).outs
            self.inputs = wanted
            if "smoke" in wanted:
                release = f"{self.outputs['version']} {self.outputs['release_id']}"
                news = wanted | {
                    "agent": wanted["name"],
                    "cases": wanted["smoke"],
                    "release": release,
                    "analysts": analysts,
                }
                self.tested = providers.SmokeTestProvider().update("id", self.tested or {}, news).outs

    def _refresh(self):
        if self.outputs is not None:
            read = providers.AgentProvider().read("id", self.outputs)
            self.inputs, self.outputs = (read.inputs, read.outs) if read.id else (None, None)

    def refresh(self):
        """The inputs that changed, with their live values."""
        before = self.inputs
        with self.run():
            self._refresh()
        after = self.inputs or {}
        return {key: after.get(key) for key in (before or {}) | after if (before or {}).get(key) != after.get(key)}

    def destroy(self, outputs=None):
        with self.run():
            providers.AgentProvider().delete("id", outputs or self.outputs)
        if outputs is None:
            self.inputs = self.outputs = self.tested = None
