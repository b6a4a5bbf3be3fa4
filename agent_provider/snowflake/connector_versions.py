"""Connector 5 is a rewrite, and spells some parameters differently. Snowpark and dbt still need connector 4."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import urlsplit

LOOPBACK = ("127.0.0.1", "localhost", "::1")

_RETRIES = {"retry_max_attempts": 4, "retry_backoff_base_ms": 250, "retry_backoff_cap_ms": 4000}
_DEFAULTS_OF_5 = _RETRIES | {
    "put_get_max_attempts": 2,
    # Sooner than our own limit: the connector's core can crash a process that exits while it is at work.
    "logout_total_timeout_seconds": 1,
    "logout_request_timeout_seconds": 1,
    "logout_max_attempts": 1,
    "enable_server_session_keep_alive_auto_detection": False,
}


def parameters_for(version: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """`parameters` are spelled as connector 5 spells them."""
    if version.startswith("4."):
        return _for_4(_RETRIES | parameters)
    no_proxy = {"use_proxy_env": False} if parameters.get("host") in LOOPBACK else {}
    return _DEFAULTS_OF_5 | no_proxy | parameters


def _for_4(given: dict[str, Any]) -> dict[str, Any]:
    given["backoff_policy"] = partial(_backoff, *(int(given.pop(name)) for name in _RETRIES))
    if "server_url" in given:
        url = urlsplit(given.pop("server_url"))
        given |= {"protocol": url.scheme, "host": url.hostname, "port": url.port or 443}
    if given.get("host") in LOOPBACK:
        given.setdefault("no_proxy", given["host"])
    if "authentication_timeout" in given:
        given["external_browser_timeout"] = given.pop("authentication_timeout")
    if "private_key" in given:  # It takes what stands between a PEM file's first and last lines.
        given["private_key"] = re.sub(r"-----[A-Z ]+-----|\s", "", given["private_key"])
    if passphrase := given.pop("private_key_password", None):
        given["private_key_file_pwd" if "private_key_file" in given else "private_key_passphrase"] = passphrase.encode()
    return given


def _backoff(attempts: int, first_ms: int, longest_ms: int) -> Iterator[float]:
    """Connector 4 would retry a request until its time is up. It asks for each pause while it handles a failure."""
    for attempt in range(attempts - 1):
        yield min(first_ms * 2**attempt, longest_ms) / 1000
    yield 0
    raise ConnectionError(str(sys.exception()))
