"""Time limits that hold whatever the connector and the server do."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, thread, wait
from typing import TypeVar

T = TypeVar("T")


def start(action: Callable[[], T]) -> Future[T]:
    """A call into the connector cannot be stopped, only abandoned. So its thread must not keep the process alive."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(action())
        except Exception as error:
            future.set_exception(error)

    try:
        threading.Thread(target=run, daemon=True).start()
    except RuntimeError:  # Python 3.12 starts no thread while it exits, and a logout may come that late.
        run()
    return future


def ends_within(seconds: float, *futures: Future[T]) -> bool:
    return not wait(futures, seconds).not_done


def abandon_pools() -> None:
    """Python waits at exit for the threads of every pool, daemons too. Connector 4 downloads in such a pool."""
    workers = getattr(thread, "_threads_queues", {})
    for worker in list(workers):
        if worker.daemon:
            workers.pop(worker, None)


def until(seconds: float, pauses: Iterable[float]) -> Iterable[float]:
    """These pauses, for as long as the time lasts. The last is cut short."""
    end = time.monotonic() + seconds
    for pause in pauses:
        left = end - time.monotonic()
        if left <= 0:
            return
        yield min(pause, left)
