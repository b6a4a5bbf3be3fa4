"""Waiting for several statements at once, and never twice for the same one."""

import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Generic, TypeVar

from agent_provider.errors import AgentError

T = TypeVar("T")
R = TypeVar("R")
K = TypeVar("K", bound=Hashable)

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


class Locks(Generic[K]):
    """One lock for each key."""

    def __init__(self) -> None:
        self._locks: dict[K, threading.Lock] = {}

    def __getitem__(self, key: K) -> threading.Lock:
        return self._locks.setdefault(key, threading.Lock())


class Memo(Generic[K, T]):
    """Values that are worked out once for a run, by whichever thread asks first.

    A failure is kept too. It has been retried already, and a fleet must not wait for it again agent by agent.
    """

    def __init__(self) -> None:
        self._values: dict[K, T | AgentError] = {}
        self._locks = Locks[K]()

    def get(self, key: K, compute: Callable[[], T]) -> T:
        with self._locks[key]:
            if key not in self._values:
                try:
                    self._values[key] = compute()
                except AgentError as error:
                    self._values[key] = error
            value = self._values[key]
        if isinstance(value, AgentError):
            raise value
        return value

    def forget(self, key: K) -> None:
        with self._locks[key]:
            self._values.pop(key, None)


def once(compute: Callable[[], T]) -> Callable[[], T]:
    """A memo of one value."""
    return partial(Memo[None, T]().get, None, compute)
