"""Statements that would be sent at once, sent one at a time in a seeded order, so that a failure can be repeated."""

import random
import re
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

from agent_provider.errors import AgentError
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


def interleaved(emulator, seed, first, second):
    """The result or error of each. The second starts late, and then they take turns of a few statements."""
    chance, outcomes = random.Random(seed), {}
    batons, running = [threading.Semaphore(1), threading.Semaphore(0)], [0]
    head_start, switches = [chance.randrange(45)], chance.choice([0.1, 0.3, 0.6])

    def hand_over():
        running[0] = 1 - running[0]
        batons[running[0]].release()

    def after_statement(sql):
        me = running[0]
        if sql.startswith(("ALTER", "SHOW VERSIONS")):
            print(me, re.sub(r"ALTER AGENT \S+|IN AGENT.*|(id|name|stack|tokens|base|declared|values)=\S+ ?", "", sql))
        head_start[0] -= 1
        if not outcomes and head_start[0] < 0 and chance.random() < switches:
            hand_over()
            batons[me].acquire()

    def act(me, work):
        batons[me].acquire()
        try:
            outcomes[me] = work()
        except AgentError as error:
            outcomes[me] = error
            print(me, error)
        finally:
            outcomes.setdefault(me, None)
            hand_over()

    emulator.after_statement = after_statement
    with seeded_order(seed), ThreadPoolExecutor() as pool:
        list(pool.map(act, (0, 1), (first, second)))
    emulator.after_statement = lambda _: None
    return outcomes[0], outcomes[1]
