"""Asking an agent its cases. The gate, the SmokeTest resource and `cortex-agents smoke` all run them here."""

import time
from collections.abc import Sequence
from dataclasses import replace

from agent_provider.definition.cases import Case, Turn
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.errors import AgentError
from agent_provider.snowflake import sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.session import Login, Refused, Session, pauses
from agent_provider.testing.reply import Reply, parse_reply
from agent_provider.testing.verdict import Judgement, Result, Verdict, judge


def could_not_run(cases: Sequence[Case], error: AgentError) -> list[Result]:
    return [Result(case.name, Verdict.ERROR, [str(error)]) for case in cases]


def explain_failures(results: Sequence[Result], *, reveal_answers: bool) -> str:
    blocking = [result for result in results if result.blocks]
    explained = (f"\n  {result.explain(reveal_answer=reveal_answers)}" for result in blocking)
    return f"{len(blocking)} of {len(results)} cases did not pass:{''.join(explained)}" if blocking else ""


class Asker:
    """Trouble with the connection is raised, not judged: it says nothing about the agent."""

    def __init__(self, account: Account, session: Session | Login, agent: Name, analysts: Sequence[str]) -> None:
        self._account = account
        self._session = session
        self._agent = agent
        self._analysts = analysts

    def run(self, case: Case) -> Result:
        result = Result(case.name, Verdict.UNTESTED)
        for attempt in range(1, case.attempts + 1):
            with self._account.run_slots:
                started = time.monotonic()
                judgement, replies = self._converse(case)
                seconds = time.monotonic() - started
            passed = judgement.verdict == Verdict.PASSED
            result = Result(
                case=case.name,
                verdict=Verdict.FLAKY if passed and attempt > 1 else judgement.verdict,
                reasons=result.reasons if passed else judgement.reasons,
                tools=list(dict.fromkeys(call.name for reply in replies for call in reply.calls)),
                seconds=round(result.seconds + seconds, 2),
                tokens=result.tokens + sum(reply.tokens for reply in replies),
                run_id=replies[-1].run_id,
                answer=replies[-1].text,
                attempts=attempt,
                forbidden=judgement.final,
            )
            if passed or judgement.final:
                break
        return result

    def _converse(self, case: Case) -> tuple[Judgement, list[Reply]]:
        replies: list[Reply] = []
        for number, turn in enumerate(case.turns, 1):
            more = number < len(case.turns)
            reply = self._ask(turn, replies[-1].thread if replies else {}, more and not replies, case.timeout)
            if more and not reply.thread and not reply.failure:
                reply = replace(reply, failure="the reply names no thread for the next turn")
            replies.append(reply)
            judgement = judge(reply, turn.expect)
            if judgement.verdict != Verdict.PASSED:
                prefix = f"turn {number}: " if len(case.turns) > 1 else ""
                return judgement._replace(reasons=[prefix + reason for reason in judgement.reasons]), replies
        return Judgement(Verdict.PASSED), replies

    def _ask(self, turn: Turn, thread: Json, new_thread: bool, timeout: int) -> Reply:
        request: Json = {"messages": [{"role": "user", "content": [{"type": "text", "text": turn.ask}]}], **thread}
        if turn.tool_choice:
            request["tool_choice"] = turn.tool_choice
        statement = sql.run_agent(self._agent, request, new_thread=new_thread)
        reply = self._send(statement, timeout)
        for pause in pauses():
            if reply.throttled:
                time.sleep(pause)
                reply = self._send(statement, timeout)
        return reply

    def _send(self, statement: str, timeout: int) -> Reply:
        self._account.before_write()  # A run costs money, and its tools may write.
        try:
            (text,) = self._session.read(statement, timeout)[0].values()
        except Refused as error:
            return Reply(failure=str(error))
        return parse_reply(text or "", self._analysts)
