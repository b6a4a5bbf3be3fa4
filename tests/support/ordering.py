"""Statements that would be sent at once, sent one at a time in a seeded order, so that a failure can be repeated."""

import random
from collections import deque
from concurrent.futures import Future
from contextlib import contextmanager
from unittest import mock

from agent_provider.snowflake import concurrency, copies


class _NoHelpers:
    def submit(self, _work):
        return Future()


class _AtOnce:
    def submit(self, work, *arguments):
        work(*arguments)

    def shutdown(self):
        pass


@contextmanager
def seeded_order(seed):
    order = random.Random(seed)

    def shuffled(items):
        items = list(items)
        return deque(order.sample(items, len(items)))

    with (
        mock.patch.multiple(concurrency, _helpers=_NoHelpers(), deque=shuffled),
        mock.patch.object(copies, "ThreadPoolExecutor", _AtOnce),
    ):
        yield
