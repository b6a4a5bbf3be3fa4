"""From a stack's `pulumi-python:snowflake` object and the environment, the connector's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent_provider.definition.credentials import CONNECTION_KEY, is_credential
from agent_provider.errors import AgentError

_ADDRESS = ("host", "port", "protocol")
_PLACES = ("account", "host", "server_url")
_IDENTITY = ("account", "user", "role", "warehouse", *_ADDRESS)
_CREDENTIALS = ("password", "token", "token_file_path", "private_key", "private_key_file")
_STACK_ONLY_CREDENTIALS = ("oauth_client_secret", "session_token")
_LOGIN = ("authenticator", "workload_identity_provider", *_CREDENTIALS)
# The names that Snowflake's CLI and older connectors use.
_SYNONYMS = {
    "private_key_raw": "private_key",
    "private_key_path": "private_key_file",
    "private_key_passphrase": "private_key_password",
    "private_key_file_pwd": "private_key_password",
}
_FROM_ENVIRONMENT = (*_IDENTITY, *_LOGIN, *_SYNONYMS, "private_key_password")
_DEFAULTS = {
    "application": "pulumi_cortex_agents",
    "login_timeout": 60,
    "query_timeout": 1000,
    "retry_max_attempts": 4,
    "retry_backoff_base_ms": 250,
    "retry_backoff_cap_ms": 4000,
    "put_get_max_attempts": 2,
    # Sooner than our own limit: the connector's core can crash a process that exits while it is at work.
    "logout_total_timeout_seconds": 1,
    "logout_request_timeout_seconds": 1,
    "logout_max_attempts": 1,
    "enable_server_session_keep_alive_auto_detection": False,
}


@dataclass(frozen=True)
class Connection:
    parameters: dict[str, Any] = field(repr=False)
    emulator_file: Path | None = None
    emulator_script: Path | None = None

    def without_secrets(self, text: str) -> str:
        for name, value in self.parameters.items():
            if is_credential(name):
                # A key may be quoted back a line at a time.
                for secret in (str(value), *(line for line in str(value).split() if len(line) > 15)):
                    text = text.replace(secret, "[secret]") if len(secret) > 3 else text
        return text


def resolve(configured: Mapping[str, Any], environment: Mapping[str, str]) -> Connection:
    given = _canonical(configured)
    file, script = given.pop("emulator", None), given.pop("emulator_script", None)
    if file is not None:
        if not isinstance(file, str):
            raise AgentError(
                f"{CONNECTION_KEY}.emulator names the emulator's file. Set it to .cortex-agents/emulator.db"
            )
        # Whatever else is set is meant for a real account.
        kept = {name: given[name] for name in ("role", "warehouse") if name in given}
        return Connection(
            _finish(kept | {"password": "no-password-needed"}), Path(file), Path(script) if script else None
        )

    if "connection_name" not in given:
        found = _canonical({name: environment.get(f"SNOWFLAKE_{name.upper()}") for name in _FROM_ENVIRONMENT})
        if given.keys() & {*_CREDENTIALS, *_STACK_ONLY_CREDENTIALS}:
            # The stack has chosen how to log in, and a credential in the shell must not change that.
            found = {name: value for name, value in found.items() if name not in _LOGIN}
        if given.keys() & _PLACES and not found.keys() & _CREDENTIALS:
            # The stack has said where to log in. Only the shell's own credential may go to the shell's address.
            found = {name: value for name, value in found.items() if name not in _ADDRESS}
        given = found | given
        if not given.keys() & {"account", "server_url"}:
            raise AgentError(
                f"the stack has no Snowflake connection. Run `pulumi config set --path {CONNECTION_KEY}.account "
                "ORG-ACCOUNT`, and the same for `user` and a credential, or set SNOWFLAKE_ACCOUNT, SNOWFLAKE_USER "
                "and one of SNOWFLAKE_PRIVATE_KEY_FILE, SNOWFLAKE_TOKEN and SNOWFLAKE_PASSWORD"
            )
    return Connection(_finish(given))


def _canonical(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {
        _SYNONYMS.get(name.lower(), name.lower()): value
        for name, value in parameters.items()
        if value not in (None, "")
    }


def _finish(given: dict[str, Any]) -> dict[str, Any]:
    # `pulumi config set --path` stores an account or a user that is all digits as a number.
    parameters = _DEFAULTS | {
        name: str(value) if name != "port" and name in (*_IDENTITY, *_LOGIN) else value for name, value in given.items()
    }
    if given.keys() & {"private_key", "private_key_file"}:
        parameters.setdefault("authenticator", "SNOWFLAKE_JWT")
    elif "token" in given and not given.keys() & {"authenticator", "password", "connection_name"}:
        raise AgentError(
            f"the connection has a token and does not say of what kind. Set {CONNECTION_KEY}.authenticator "
            "to PROGRAMMATIC_ACCESS_TOKEN, OAUTH or WORKLOAD_IDENTITY"
        )
    if "private_key_file" in given:
        parameters["private_key_file"] = str(Path(given["private_key_file"]).expanduser())
    # We quote every name, and rely on quotes keeping its letter case.
    session = {
        "QUERY_TAG": parameters.pop("query_tag", "pulumi-cortex-agents"),
        "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
    }
    return parameters | {"session_parameters": session | given.get("session_parameters", {})}
