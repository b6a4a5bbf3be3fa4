"""Running the reference queries of one gate."""

from collections.abc import Callable

from agent_provider.definition.cases import Case
from agent_provider.evaluation.checks import BrokenTest
from agent_provider.evaluation.reference import MAX_VALUES, Reference
from agent_provider.snowflake import judge_sql
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import Memo
from agent_provider.snowflake.session import Refused, TimedOut

_SUBJECT = "result: the reference query"
_ADVICE = "Run it in a worksheet as the case's role"


class ReferenceQueries:
    """Each runs once for each role, so that every attempt is held to the same rows."""

    def __init__(self, account: Account, before_query: Callable[[], None]) -> None:
        self._account = account
        self._before_query = before_query
        self._references = Memo[tuple[str | None, str], Reference | BrokenTest]()

    def rows(self, case: Case, query: str) -> Reference:
        found = self._references.get((case.role, query), lambda: self._run(case, query))
        if isinstance(found, BrokenTest):
            raise BrokenTest(found.miss.reason, found.miss.detail)
        return found

    def _run(self, case: Case, query: str) -> Reference | BrokenTest:
        self._before_query()
        session = self._account.session(case.role)
        session.login()  # A login that takes too long is trouble with the connection, and not the test's fault.
        try:
            rows = session.read(judge_sql.first_rows(query, MAX_VALUES + 1), case.timeout)
        except TimedOut:
            return BrokenTest(f"{_SUBJECT} took more than the case's `timeout` of {case.timeout} s. {_ADVICE}")
        except Refused as error:  # Its text can quote a row.
            return BrokenTest(f"{_SUBJECT} failed (error {error.code:06}, role {error.role}). {_ADVICE}", str(error))
        if sum(map(len, rows)) > MAX_VALUES:
            return BrokenTest(f"{_SUBJECT} returns more than {MAX_VALUES} values. Select fewer")
        reference = Reference.of(rows)
        return BrokenTest(f"{_SUBJECT} returns no value. {_ADVICE}") if reference.is_empty else reference
