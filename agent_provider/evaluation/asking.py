"""Asking an agent one case. The gate, the probe, `SmokeTest` and the commands all run their cases here."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from agent_provider.definition.agent import Options
from agent_provider.definition.cases import Case, Turn
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.errors import AgentError
from agent_provider.evaluation.checks import PATTERN_SECONDS, BrokenTest, Evidence
from agent_provider.evaluation.judge import Judge
from agent_provider.evaluation.reference_queries import ReferenceQueries
from agent_provider.evaluation.reply import AgentReply, parse_reply, refused_run
from agent_provider.evaluation.targets import Respondent
from agent_provider.evaluation.verdict import Judgement, Result, Verdict, shortened, verdict_on
from agent_provider.snowflake import sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.session import (
    Login,
    Refused,
    SessionLost,
    Throttled,
    TimedOut,
    retrying,
    wait_out_throttling,
)

FEWER_RUNS = "If runs wait for a busy warehouse, lower `cortex-agents:maxRuns`"

_MAX_LISTED = 20
_MAX_REASON = 500


def could_not_run(cases: Sequence[Case], error: AgentError) -> list[Result]:
    return [Result(case.name, Verdict.ERROR, [str(error)]) for case in cases]


def explain_failures(results: Sequence[Result], *, reveal_answers: bool) -> str:
    blocking = [result for result in results if result.blocks]
    explained = (f"\n  {result.explain(reveal_answer=reveal_answers)}" for result in blocking)
    return f"{len(blocking)} of {len(results)} cases did not pass:{''.join(explained)}" if blocking else ""


class Asker:
    """Trouble with the connection is raised, not judged: it says nothing about the agent.

    Once one case has raised, so does every other before its next run, because nobody would read what that run cost.
    """

    def __init__(self, account: Account, options: Options, before_run: Callable[[], None]) -> None:
        self._slots = account.run_slots(options.max_runs)
        self._before_run = before_run
        self._references = ReferenceQueries(account, self._go_on)
        self._judge = Judge(account, options.judge_model, self._go_on)
        self._stopped_by: BaseException | None = None

    def _go_on(self) -> None:
        if self._stopped_by:
            raise self._stopped_by
        self._before_run()

    @contextmanager
    def _stopping_all(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._stopped_by = self._stopped_by or error
            raise

    def until_passed(self, agent: Respondent, case: Case) -> list[Result]:
        """A smoke case's attempts."""
        attempts = [self.attempt(agent, case)]
        while len(attempts) < case.attempts:
            if attempts[-1].passed or attempts[-1].forbidden or attempts[-1].verdict == Verdict.BROKEN:
                break
            attempts.append(self.attempt(agent, case))
        return attempts

    def attempt(self, agent: Respondent, case: Case) -> Result:
        with self._stopping_all():
            self._go_on()
            try:
                for query in (query for turn in case.turns for query in turn.expect.result):
                    self._references.rows(case, query)  # A broken query is found before a run is paid for.
                return _result(case, *retrying(SessionLost, lambda: self._converse(agent, case)))
            except BrokenTest as broken:
                return _result(case, Judgement(Verdict.BROKEN, [broken.miss]), [])

    def reply_to(self, agent: Respondent, case: Case) -> AgentReply:
        """The whole reply to a case of one question, for a person to read."""
        return retrying(SessionLost, lambda: self._converse(agent, case))[1][-1]

    def _converse(self, agent: Respondent, case: Case) -> tuple[Judgement, list[AgentReply]]:
        login, name = agent.reach(case.role)
        replies: list[AgentReply] = []
        judge = ""
        for number, turn in enumerate(case.turns, 1):
            more = number < len(case.turns)
            statement = _statement(name, turn, replies[-1].thread if replies else {}, more and not replies)
            reply = self._run(agent, login, statement, case)
            if more and not reply.thread and not reply.failure:
                reply = replace(reply, failure="the reply names no thread for the next turn")
            replies.append(reply)
            questions = [asked.ask for asked in case.turns[:number]]
            reference = partial(self._references.rows, case)
            ask_judge = partial(self._judge.rule, questions, answer=reply.shown.whole, timeout=case.timeout)
            patience = min(PATTERN_SECONDS, case.timeout)
            verdict, misses, model = verdict_on(
                Evidence(reply, turn.expect, agent.tools, reference, ask_judge, patience)
            )
            judge = model or judge
            if verdict != Verdict.PASSED:
                prefix = f"turn {number}: " if len(case.turns) > 1 else ""
                return Judgement(
                    verdict, [each._replace(reason=prefix + each.reason) for each in misses], judge
                ), replies
        return Judgement(Verdict.PASSED, judge=judge), replies

    def _run(self, agent: Respondent, login: Login, statement: str, case: Case) -> AgentReply:
        """A run costs money and its tools may write, so it is sent again only when throttling kept it from starting."""

        def send() -> AgentReply:
            self._go_on()
            if case.judge_calls:
                self._judge.require_reachable()
            started, timeout = time.monotonic(), case.timeout
            try:
                (text,) = login.execute(statement, timeout)[0].values()
            except TimedOut:
                failure = f"no answer came within the case's timeout of {timeout} second{'s' * (timeout != 1)}"
                return AgentReply(failure=f"{failure}. {FEWER_RUNS}", seconds=timeout, timed_out=True)
            except Refused as error:
                return replace(refused_run(f"{error.code:06}", str(error)), seconds=time.monotonic() - started)
            seconds = time.monotonic() - started
            reply = parse_reply(text or "", agent.tools)
            if reply.throttled:
                raise Throttled("Snowflake keeps throttling this account's agent runs. Run the command again later")
            return replace(reply, seconds=seconds)

        # A throttled run keeps its slot, so that no other takes its place while the account is busy.
        with self._slots:
            return wait_out_throttling(send)


def _statement(agent: Name, turn: Turn, thread: Json, new_thread: bool) -> str:
    request: Json = {"messages": [{"role": "user", "content": [{"type": "text", "text": turn.ask}]}], **thread}
    if turn.tool_choice:
        request["tool_choice"] = turn.tool_choice
    return sql.run_agent(agent, request, new_thread=new_thread)


def _result(case: Case, judgement: Judgement, replies: Sequence[AgentReply]) -> Result:
    last = replies[-1] if replies else AgentReply()
    reasons = dict.fromkeys(shortened(miss.reason, _MAX_REASON) for miss in judgement.misses)
    tools = dict.fromkeys(call.name[:255] for reply in replies for call in reply.calls)
    return Result(
        case=case.name,
        verdict=judgement.verdict,
        reasons=list(reasons)[:_MAX_LISTED],
        tools=list(tools)[:_MAX_LISTED],
        seconds=round(sum(reply.seconds for reply in replies), 2),
        tokens=sum(reply.tokens for reply in replies),
        run_id=last.run_id[:100],
        answer=shortened(last.shown.whole),
        attempts=1 if replies else 0,
        forbidden=any(miss.forbidden for miss in judgement.misses),
        details=shortened("\n".join(miss.detail for miss in judgement.misses if miss.detail)),
        sql=shortened("\n".join(call.sql for call in last.calls if call.sql)),
        judge=judgement.judge,
        timed_out=last.timed_out,
        expects_nothing=case.expects_nothing,
    )
