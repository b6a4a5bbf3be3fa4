"""The dynamic providers.

State names these classes by module path, so they can never move. Their instances are pickled, and must hold nothing.
"""

import json
import secrets
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from pulumi import dynamic

from agent_provider.definition.agent import Options
from agent_provider.definition.names import Name
from agent_provider.definition.spec import ANALYST, compact, digest
from agent_provider.errors import AgentError, printable
from agent_provider.planning.mark import new_claim
from agent_provider.release import upkeep
from agent_provider.release.releasing import Release, is_rollback, rollbacks_of
from agent_provider.resources import host, state
from agent_provider.resources.inputs import (
    DEFINITION_KEYS,
    Inputs,
    decode_cases,
    decode_definition,
    decode_options,
    encode_definition,
    unpack,
)
from agent_provider.snowflake.copies import Copies
from agent_provider.testing import asking as smoke
from agent_provider.testing.tester import Tester

CURRENT = "current"


@contextmanager
def _reporting(subject: str, resource: str = "") -> Iterator[None]:
    try:
        yield
    except AgentError as error:
        message = f"{subject}: {error}"
        if isinstance(error, upkeep.Unseen):
            forget = f"pulumi state delete --force --target-dependents {shlex.quote(resource)}"
            message += f"\nState was kept. If the agent is really gone, or no longer yours to manage: {forget}"
        host.hide_tracebacks()
        raise AgentError(message) from None


class _Provider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        host.widen_thread_pool()

    def diff(self, _id: str, _olds: Inputs, _news: Inputs) -> dynamic.DiffResult:
        """With no answer from us the engine compares the inputs itself, and shows only what changed."""
        return dynamic.DiffResult()


class StackIdentityProvider(_Provider):
    """Every clone has the same project and stack names, so a stack is known by a random id in its state."""

    def create(self, props: Inputs) -> dynamic.CreateResult:
        with _reporting("stack"):
            stack = secrets.token_hex(6)
            identity = f"{stack}@{host.account().identity.account}"
            return dynamic.CreateResult(stack, {"format": state.FORMAT, "identity": identity})

    def update(self, _id: str, olds: Inputs, _news: Inputs) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(olds)


class AgentProvider(_Provider):
    def check(self, _olds: Inputs, news: Inputs) -> dynamic.CheckResult:
        """The program has validated the agent. This catches inputs that a transform has changed since."""
        failures = []
        spec = news.get("spec")
        if isinstance(news.get("name"), str) and isinstance(spec, dict):
            try:
                decode_definition({"name": news["name"], "spec": spec})
            except (AttributeError, KeyError, TypeError, ValueError):
                failures.append(dynamic.CheckFailure("", "its inputs were changed after `Agent` had encoded them"))
        return dynamic.CheckResult(news, failures)

    def diff(self, _id: str, olds: Inputs, news: Inputs) -> dynamic.DiffResult:
        renamed = isinstance(news.get("name"), str) and news["name"] != olds.get("name")
        return dynamic.DiffResult(replaces=["name"] if renamed else None)

    def create(self, props: Inputs) -> dynamic.CreateResult:
        return dynamic.CreateResult(props["name"], self._release(None, props))

    def update(self, _id: str, olds: Inputs, news: Inputs) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(self._release(olds, news))

    def _release(self, olds: Inputs | None, news: Inputs) -> Inputs:
        desired = decode_definition(news)
        with _reporting(str(desired.name), news["resource"]):
            record = state.load(olds)[0] if olds else None
            stack, _, home = news["stack"].partition("@")
            claim = new_claim(stack, news["resource"], record.claim if record else None, secrets.token_hex(4))
            released = Release(host.account(), desired, decode_options(news), claim, home, record).run()
        return state.save(released, news)

    def read(self, id_: str, props: Inputs) -> dynamic.ReadResult:
        with _reporting(id_):
            record, inputs = state.load(props)
        with _reporting(str(record.definition.name), inputs["resource"]):
            found = upkeep.refresh(host.account(), record)
        if found is None:
            return dynamic.ReadResult("", {})
        live = {key: value for key, value in inputs.items() if key not in DEFINITION_KEYS} | encode_definition(
            found.live
        )
        return dynamic.ReadResult(
            id_, state.save(found.record, inputs), live | {"status": "; ".join(found.drift) or CURRENT}
        )

    def delete(self, id_: str, props: Inputs) -> None:
        with _reporting(id_):
            record, inputs = state.load(props)
        with _reporting(str(record.definition.name), inputs["resource"]):
            upkeep.retire(host.account(), record)


class SmokeTestProvider(_Provider):
    def create(self, props: Inputs) -> dynamic.CreateResult:
        return dynamic.CreateResult(props["agent"], self._test({}, props))

    def update(self, _id: str, olds: Inputs, news: Inputs) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(self._test(olds, news))

    def _test(self, olds: Inputs, news: Inputs) -> Inputs:
        agent = Name.parse(unpack(news["agent"]))
        version, *releases = news["release"].split()
        tested = {"format": state.FORMAT, "releases": " ".join(releases), "questions": digest(news.get("cases"))}
        with _reporting(str(agent)):
            state.require_known_format(olds.get("format", state.FORMAT))
            if tested.items() <= olds.items():
                return olds
            cases = decode_cases(news.get("cases", {}))
            if not cases:
                raise AgentError("the smoke test has no cases. Pass `cases=`, or give the Agent `smoke=`")
            account = host.account()
            account.require(news["stack"].partition("@")[2])
            try:
                tools = [{"tool_spec": {"type": ANALYST, "name": name}} for name in unpack(news["analysts"])]
                results = Tester(account, Copies(account), Options()).ask_deployed(agent, {"tools": tools}, cases)
            except AgentError as error:
                results = smoke.could_not_run(cases, error)
            # A rollback excuses the one test that follows it. A new resource has no earlier test to go by.
            fresh = set(releases) - set(olds["releases"].split()) if olds else set(releases) & rollbacks_of(account)
            failures = smoke.explain_failures(results, reveal_answers=news.get("revealAnswers", False))
            if failures and not any(map(is_rollback, fresh)):
                raise AgentError(
                    f"{version} is live, and failed its smoke test. {failures}\n"
                    "The next `pulumi up` tests it again. To go back, `git revert` the change and run `pulumi up`."
                )
            if failures:
                account.say(f"warning: {agent}: after the rollback, with {version} live, {failures}")
        answers = json.dumps({result.case: printable(result.answer) for result in results})
        return tested | {
            "summaries": compact({result.case: result.summary() for result in results}),
            "answers": answers,
        }
