"""Waiting for several statements at once, and never twice for the same one."""

import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from agent_provider.errors import AgentError

T = TypeVar("T")
R = TypeVar("R")

MAX_AT_ONCE = 64


def each(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Results in order. After an error, waits for what has started and raises it. A pool per call lets calls nest."""
    waiting = list(items)
    if len(waiting) < 2:
        return [action(item) for item in waiting]
    pool = ThreadPoolExecutor(MAX_AT_ONCE)
    try:
        others = [pool.submit(action, item) for item in waiting[1:]]
        return [action(waiting[0]), *(other.result() for other in others)]
    finally:
        pool.shutdown(cancel_futures=True)


def together(*actions: Callable[[], Any] | None) -> list[Any]:
    """Each action's result, and None for None."""
    results = iter(each(lambda action: action(), filter(None, actions)))
    return [action and next(results) for action in actions]


class Memo:
    """Values that are worked out once for a run, by whichever thread asks first.

    A failure is kept too. It has been retried already, and a fleet must not wait for it again agent by agent.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def lock(self, key: Hashable) -> threading.Lock:
        return self._locks.setdefault(key, threading.Lock())

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self.lock(key):
            if key not in self._values:
                try:
                    self._values[key] = compute()
                except AgentError as error:
                    self._values[key] = error
            value: T = self._values[key]
        if isinstance(value, AgentError):
            raise value
        return value

    def peek(self, key: Hashable, otherwise: T) -> T:
        with self.lock(key):
            value: T = self._values.get(key, otherwise)
        return otherwise if isinstance(value, AgentError) else value

    def forget(self, key: Hashable) -> None:
        with self.lock(key):
            self._values.pop(key, None)
