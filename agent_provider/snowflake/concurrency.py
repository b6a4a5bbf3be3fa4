"""Waiting for several statements at once, and never twice for the same one."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from operator import call
from typing import Generic, TypeVar, cast

from agent_provider.errors import AgentError

T = TypeVar("T")
R = TypeVar("R")
K = TypeVar("K", bound=Hashable)

MAX_AT_ONCE = 64


# The threads that the whole process shares. A caller works too, and never waits for a helper that has not begun, so
# calls can nest however few are free.
_helpers = ThreadPoolExecutor(96)


def allow_helpers(most: int) -> None:
    """For a process that already has a thread for each agent."""
    global _helpers
    _helpers = ThreadPoolExecutor(most)


def map_at_once(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Results in order, 64 at a time. After an error, starts no more, waits for what has started and raises it."""
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        while not errors:
            try:
                position, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[position] = action(item)
            except BaseException as error:
                errors[position] = error

    helpers = [_helpers.submit(work) for _ in range(min(len(waiting), MAX_AT_ONCE) - 1)]
    try:
        work()
        wait([helper for helper in helpers if not helper.cancel()])
    finally:
        waiting.clear()  # On Ctrl-C.
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(results))]


def together(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    both: list[Callable[[], object]] = [first, second]
    return cast(tuple[T, R], tuple(map_at_once(call, both)))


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
