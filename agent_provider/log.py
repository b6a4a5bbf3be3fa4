"""The package's log of plans and statements. It holds no credential, question, answer or row."""

import logging
import os
import sys
from collections.abc import Callable

from agent_provider.errors import AgentError, printable

VARIABLE = "CORTEX_AGENTS_LOG"
_LEVELS = ("debug", "info", "warning", "error")


class _LineHandler(logging.Handler):
    def __init__(self, write: Callable[[str], None]) -> None:
        super().__init__()
        self._write = write
        self.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d %(message)s", "%H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        self._write(printable(self.format(record)))


def _to_stderr(line: str) -> None:
    sys.stderr.write(f"{line}\n")


def start(write: Callable[[str], None] = _to_stderr, *, verbose: bool = False) -> None:
    """Hand each line of the log to `write`, if `verbose` or the variable asks for it. A later call replaces this one.

    The connector's own log stays off, because it can hold the text of statements.
    """
    level = "debug" if verbose else os.environ.get(VARIABLE, "").strip().lower()
    if level and level not in _LEVELS:
        raise AgentError(f"{VARIABLE} is {level!r}, which is not a level of the log. Set it to debug, or unset it")
    logger = logging.getLogger(__package__)
    earlier = [handler for handler in logger.handlers if isinstance(handler, _LineHandler)]
    for handler in earlier:
        logger.removeHandler(handler)
    if level:
        logger.addHandler(_LineHandler(write))
    if level or earlier:
        logger.setLevel(level.upper() or logging.NOTSET)
