"""Everything that relies on how Pulumi's engine, SDK and dynamic host work inside.

tests/pulumi_cli/ pins each of these against the real CLI.
"""

import errno
import json
import os
import re
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pulumi.runtime import config

from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.errors import AgentError, printable
from agent_provider.snowflake import connection
from agent_provider.snowflake.account import Account
from agent_provider.snowflake.concurrency import MAX_AT_ONCE, Memo

_THREADS = 256
_WATCH_SECONDS = 0.5

_once = Memo()


def program_config() -> tuple[dict[str, str], list[str]]:
    """Every configuration value that the program was given, and which are secret. `pulumi.Config` cannot list them."""
    values = config.get_config_env() | config.CONFIG.get()
    return values, [key for key in values if config.is_config_secret(key)]


def account() -> Account:
    return _once.get("account", _open_account)


def _open_account() -> Account:
    # Unlike what `configure` receives, this variable is fresh on refresh and destroy, after a rotation too.
    stack = json.loads(os.environ.get("PULUMI_CONFIG") or "{}")
    configured = json.loads(stack.get("snowflake") or stack.get(CONNECTION_KEY) or "{}")
    opened = Account(connection.resolve(configured, os.environ), _say, _require_engine)
    threading.Thread(target=_exit_with_engine, args=(opened,), daemon=True).start()
    return opened


def _say(message: str) -> None:
    sys.stderr.write(f"{printable(message)}\n")


def widen_thread_pool() -> None:
    """The host serves four calls at a time. If its pool cannot be reached, it goes on doing so."""
    with suppress(AttributeError, IndexError, TypeError):
        worker: Any = threading.current_thread()
        pool = worker._args[0]()
        if isinstance(pool, ThreadPoolExecutor):
            pool._max_workers = max(pool._max_workers, _THREADS)
            # A pool adds a thread only when handed work, and on refresh and destroy all the work is already queued.
            all_started = threading.Event()
            for _ in range(MAX_AT_ONCE):
                pool.submit(all_started.wait, 1)
            all_started.set()


def hide_tracebacks() -> None:
    """The host formats whatever a provider raises with `traceback.format_exc`."""
    sys.tracebacklimit = 0


def _engine_is_gone() -> bool:
    """The engine passes its own address as the host's last argument, and does not stop the host when it is killed."""
    address = re.fullmatch(r"127\.0\.0\.1:(\d+)", sys.argv[-1])
    with socket.socket() as probe:
        return address is not None and probe.connect_ex(("127.0.0.1", int(address[1]))) == errno.ECONNREFUSED


def _require_engine() -> None:
    if _engine_is_gone():
        raise AgentError("Pulumi has stopped")


def _exit_with_engine(opened: Account) -> None:
    while not _engine_is_gone():
        time.sleep(_WATCH_SECONDS)
    try:
        opened.close()
    finally:
        os._exit(1)
