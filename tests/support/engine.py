"""Pulumi's engine, in this process and for one stack.

The loader, the program, the resources and the providers are the real ones, and so is the connector unless a test asks
to go `direct`. Only the engine's own part is imitated: when it calls a provider, and what it keeps of the answer.
"""

import asyncio
import base64
import contextvars
import json
import pickle
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from unittest import mock

import pulumi
from pulumi.runtime import mocks, rpc, settings
from pulumi.runtime.proto import source_pb2

from agent_provider.errors import AgentError
from agent_provider.loading.project import Project
from agent_provider.loading.substitution import escape
from agent_provider.release.deployment import Deployment
from agent_provider.resources import host, program
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.connection import resolve
from agent_provider.snowflake.session import Login
from support.direct import DirectLogin
from support.memory import Memory

QUICK = {"password": "test-password", "retry_max_attempts": 2, "retry_backoff_base_ms": 1}
IDENTITY, VIEWS = "identity", "views"


class Failed(AgentError):
    def __init__(self, message, _id="", outputs=None):
        super().__init__(message)
        self.outputs = outputs


def _fail(*arguments):
    raise Failed(*arguments) from None


def pickled(provider):
    """The SDK's own function gets slower with every call in a process."""
    return base64.b64encode(pickle.dumps(provider)).decode()


@dataclass
class Resource:
    inputs: dict
    outputs: dict
    partial: bool = False

    @property
    def provider(self):
        return pickle.loads(base64.b64decode(self.inputs["__provider"]))


class _Monitor(mocks.MockMonitor, mocks.Mocks):
    """One resource at a time, and none after the first failure."""

    def __init__(self, engine, recreate):
        super().__init__(self)
        self.engine, self.recreate = engine, recreate
        self.lock, self.registered, self.error = threading.Lock(), set(), None

    def RegisterResource(self, request):
        with self.lock:
            self.ignored = list(request.ignoreChanges)
            return super().RegisterResource(request)

    def new_resource(self, args):
        self.registered.add(args.name)
        if self.error is None and (not self.engine.targets or args.name in self.engine.targets):
            try:
                self._step(args.name, args.inputs)
            except Exception as error:
                self.error = error
        resource = self.engine.state.get(args.name)
        return "id", dict(resource.outputs) if resource else {}

    def _step(self, name, news):
        state = self.engine.state
        old = None if self.recreate and name != IDENTITY else state.get(name)
        if name == VIEWS:
            news["agents"] = rpc.unwrap_rpc_secret(news["agents"])
            unchanged = old and old.provider.diff("id", old.outputs, news).changes is False
            if unchanged and not old.partial:
                old.inputs = news
                return
        elif "resource" in news:
            news["resource"] = self.engine.resource or news["resource"]
        if old:
            news = {key: value for key, value in news.items() if key not in self.ignored}
            news |= {key: old.inputs[key] for key in self.ignored if key in old.inputs}
            if news == old.inputs and not old.partial:
                return
        provider = Resource(news, {}).provider
        try:
            state[name] = Resource(
                news, (provider.update("id", old.outputs, news) if old else provider.create(news)).outs
            )
        except Failed as error:
            if error.outputs is not None:
                state[name] = Resource(old.inputs if old else news, error.outputs, partial=True)
            raise

    def call(self, args):
        raise NotImplementedError


class Engine:
    def __init__(self, emulator, *, direct=False, **settings):
        self.login = partial(DirectLogin, emulator) if direct else Login
        self.emulator = emulator
        self.settings = settings
        self.connection = {}
        self.cancelled = threading.Event()
        # Set this to give the agent's resource another URN.
        self.resource = None
        # As `--target`: if there are any, only the resources of these names are stepped.
        self.targets = ()
        # Texts by their paths, for `deploy` and `up`.
        self.view_files = {}
        self.messages, self.statuses = [], []
        self.state = {}

    @contextmanager
    def run(self):
        connection = resolve(self.emulator.connection | QUICK | self.connection, {})
        self.emulator.statements.clear()

        with (
            mock.patch("agent_provider.snowflake.account.Login", self.login),
            mock.patch("pulumi.dynamic.dynamic.serialize_provider", pickled),
            # The SDK would look up each resource's place in the source, which takes a tenth of a deploy's time.
            mock.patch("pulumi.runtime.resource._get_stack_trace", source_pb2.StackTrace),
            Account(connection, self.messages.append) as account,
        ):
            deployment = Deployment(account, self.cancelled)
            with mock.patch.multiple(
                host, deployment=lambda: deployment, fail=_fail, EngineReporter=lambda _: _Reporter(self)
            ):
                yield deployment

    @property
    def agents(self):
        return {name: resource for name, resource in self.state.items() if name not in (IDENTITY, VIEWS)}

    @property
    def resources(self):
        return {name: resource for name, resource in self.state.items() if name != IDENTITY}

    @property
    def _only(self):
        return next(iter(self.agents.values()), None)

    @property
    def inputs(self):
        return self._only and self._only.inputs

    @property
    def outputs(self):
        return self._only and self._only.outputs

    @property
    def results(self):
        return json.loads(self.outputs["summaries"])

    @property
    def stack_id(self):
        return self.state[IDENTITY].outputs["identity"].partition("@")[0] if IDENTITY in self.state else None

    def load(self, files, **chosen):
        values = {"database": "DB", "schema": "S"} | self.settings | chosen
        texts = {f"stacks/agents/{stem}.json": json.dumps(escape(file)) for stem, file in files.items()}
        texts |= self.view_files
        texts["Pulumi.yaml"] = "{name: cortex-agents, stackConfigDir: stacks}"
        texts["stacks/Pulumi.dev.yaml"] = json.dumps({"config": {f"cortex-agents:{k}": v for k, v in values.items()}})
        stack = Project(Memory(texts)).load("dev")
        stack.problems.raise_errors()
        return stack

    def up(self, *, refresh=False, recreate=False, settings=None, **file):
        self.deploy({"helper": file}, refresh=refresh, recreate=recreate, settings=settings)

    def deploy(self, files, *, refresh=False, recreate=False, settings=None):
        """`files` are by stem. With none, every agent is removed from the program."""
        stack = self.load(files, **settings or {}) if files else None
        self.run_program(lambda: stack and program.register(stack), refresh=refresh, recreate=recreate)

    def run_program(self, main, *, refresh=False, recreate=False):
        monitor = _Monitor(self, recreate)
        with self.run():
            if refresh:
                self._refresh()
            contextvars.Context().run(_run_program, monitor, main)
            if monitor.error:
                raise monitor.error
            self._delete(name for name in self.resources if name not in monitor.registered)

    def _refresh(self):
        for name, resource in self.resources.items():
            read = resource.provider.read("id", resource.outputs)
            if read.id:
                inputs = read.inputs and read.inputs | {"__provider": resource.inputs["__provider"]}
                self.state[name] = Resource(inputs or resource.inputs, read.outs)
            else:
                del self.state[name]

    def refresh(self):
        """The inputs that changed, with their live values."""
        before = self.inputs or {}
        with self.run():
            self._refresh()
        after = self.inputs or {}
        return {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}

    def _delete(self, names):
        for name in reversed(list(names)):
            self.state[name].provider.delete("id", self.state[name].outputs)
            del self.state[name]

    def destroy(self, outputs=None):
        """With `outputs`, only calls the provider, as for a resource that another has superseded."""
        with self.run():
            if outputs:
                self._only.provider.delete("id", outputs)
            else:
                self._delete(self.resources)


class _Reporter:
    def __init__(self, engine):
        self.status = engine.statuses.append
        self.say = engine.messages.append
        self.warn = lambda text: engine.messages.append(f"warning: {text}")


def _run_program(monitor, main):
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        settings.set_root_resource(None)
        pulumi.runtime.set_mocks(monitor, project="cortex-agents", stack="dev", preview=False, monitor=monitor)
        pulumi.runtime.test(main)()
    finally:
        loop.run_until_complete(loop.shutdown_default_executor())
        loop.close()
        asyncio.set_event_loop(None)
