"""What the log says of a statement."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from agent_provider.errors import one_line

_log = logging.getLogger(__name__)

_MAX_LENGTH = 300
_ABOUT_OBJECTS = re.compile(r"(CREATE|ALTER|DROP|UNDROP|GRANT|REVOKE|SHOW|DESCRIBE|LIST|GET|USE) ")
# A query's literals can hold a question, an answer or business data. Only a run's first one, the agent, is safe.
_BEFORE_LITERALS = re.compile(r"(SELECT SNOWFLAKE\.CORTEX\.DATA_AGENT_RUN\('(?:[^']|'')*')?[^']*")


@dataclass
class Entry:
    query_id: str = "none"
    outcome: str = "done"


def summary(sql: str) -> str:
    shown = sql.partition("$$")[0][:_MAX_LENGTH]
    if not _ABOUT_OBJECTS.match(sql):
        shown = _BEFORE_LITERALS.match(shown)[0]  # type: ignore[index]
    return one_line(" ".join(shown.split())) + ("" if shown == sql else " ...")


@contextmanager
def logged(sql: str, role: str) -> Iterator[Entry]:
    """An error's text can quote data, so only its kind is logged."""
    entry, started = Entry(), time.monotonic()
    try:
        yield entry
    except BaseException as error:
        if entry.outcome == "done":
            entry.outcome = type(error).__name__
        raise
    finally:
        if _log.isEnabledFor(logging.DEBUG):
            seconds = time.monotonic() - started
            _log.debug(
                "%s [%s, %.2f s, role %s, query id %s]", summary(sql), entry.outcome, seconds, role, entry.query_id
            )
