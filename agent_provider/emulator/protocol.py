"""The connector's side of things: logins, sessions, query replies, latency and faults."""

import base64
import json
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent_provider.emulator.context import Context, Rows
from agent_provider.emulator.lexer import Refusal, Statement
from agent_provider.emulator.script import Fault, Script
from agent_provider.emulator.statements import execute
from agent_provider.emulator.store import Store

Json = dict[str, Any]


class Throttled(Exception):
    """Answer with HTTP 429."""


class Disconnected(Exception):
    """Close the connection without an answer."""


@dataclass(frozen=True)
class Login:
    role: str
    authenticator: str
    accepted: bool
    parameters: Json


def _failure(code: int, message: str, state: str = "08004") -> Json:
    data = {"sqlState": state, "errorCode": f"{code:06}", "queryId": str(uuid.uuid4())}
    return {"success": False, "code": f"{code:06}", "message": message, "data": data}


def _result(rows: Rows) -> Json:
    column = {"type": "text", "nullable": True, "length": 2**24, "byteLength": 2**24, "precision": None, "scale": None}
    data = {
        "queryId": str(uuid.uuid4()),
        "queryResultFormat": "json",
        "rowtype": [column | {"name": name} for name in (rows[0] if rows else ["name"])],
        "rowset": [list(row.values()) for row in rows],
        "total": len(rows),
        "returned": len(rows),
        "statementTypeId": 0x1000,
        "parameters": [],
    }
    return {"success": True, "data": data}


def _credential(request: Json) -> str:
    """A password, a token, or the fingerprint of the key that a JWT names."""
    secret: str = request.get("PASSWORD") or request.get("TOKEN") or ""
    if request.get("AUTHENTICATOR") != "SNOWFLAKE_JWT":
        return secret
    claims = json.loads(base64.urlsafe_b64decode(secret.split(".")[1] + "=="))
    return str(claims["iss"].rpartition(".")[2])


class Service:
    def __init__(self, script: Script, store: Store) -> None:
        self.script = script
        self.store = store
        self.lock = threading.RLock()
        self.sessions: dict[str, Context] = {}
        self.logins: list[Login] = []
        self.statements: list[str] = []
        self.after_statement: Callable[[str], None] = lambda _sql: None
        # The connector repeats a request under its first id. A lost one stays lost, and runs at most once.
        self._lost_requests: set[str] = set()

    def login(self, request: Json, query: dict[str, str]) -> Json:
        time.sleep(self.script.latency.login)
        role = Statement(query.get("roleName") or "SYSADMIN").identifier()
        authenticator = request.get("AUTHENTICATOR") or "SNOWFLAKE"
        known = self.script.credentials is None or _credential(request) in self.script.credentials
        accepted = known and role not in self.script.missing
        self.logins.append(Login(role, authenticator, accepted, request.get("SESSION_PARAMETERS") or {}))
        if not known and authenticator == "SNOWFLAKE_JWT":
            return _failure(390144, "JWT token is invalid.")
        if not known:
            return _failure(390100, "Incorrect username or password was specified.")
        if not accepted:
            return _failure(390189, f"Role '{role}' specified in the connect string does not exist or not authorized.")
        token = uuid.uuid4().hex
        namespace = tuple(
            Statement(query[key]).identifier() for key in ("databaseName", "schemaName") if query.get(key)
        )
        self.sessions[token] = Context(self.script, self.store, role, namespace)
        data = {
            "token": token,
            "masterToken": token,
            "validityInSeconds": 3600,
            "masterValidityInSeconds": 14400,
            "sessionId": len(self.logins),
            "parameters": [{"name": "AUTOCOMMIT", "value": True}],
            "sessionInfo": {"roleName": role, "databaseName": None, "schemaName": None, "warehouseName": None},
        }
        return {"success": True, "data": data}

    def query(self, token: str, request_id: str, request: Json) -> Json:
        sql: str = request["sqlText"]
        if request_id in self._lost_requests:
            raise Disconnected
        fault = self._fault(sql)
        if fault and fault.kind == "expire-session":
            self.sessions.pop(token, None)
        context = self.sessions.get(token)
        if context is None:
            return _failure(390111, "Session no longer exists. New login required to access the service.")
        if fault and fault.kind == "throttle":
            raise Throttled
        if fault and fault.kind == "error":
            return _failure(fault.code, fault.message, "XX000")
        if fault:
            self._lost_requests.add(request_id)
            if fault.kind == "lose-reply":
                self._execute(context, sql)
            raise Disconnected

        is_run = sql.lstrip().upper().startswith("SELECT SNOWFLAKE.CORTEX.")
        seconds = self.script.latency.run if is_run else self.script.latency.statement
        limit = float((request.get("parameters") or {}).get("STATEMENT_TIMEOUT_IN_SECONDS") or "inf")
        time.sleep(min(seconds, limit))
        if seconds > limit:
            return _failure(
                630, f"Statement reached its statement or warehouse timeout of {limit:g} second(s).", "57014"
            )
        return self._execute(context, sql)

    def _fault(self, sql: str) -> Fault | None:
        with self.lock:
            matching = (each for each in self.script.faults if each.statement is None or each.statement.search(sql))
            return next((fault for fault in matching if fault.fires()), None)

    def _execute(self, context: Context, sql: str) -> Json:
        with self.lock:
            self.statements.append(sql)
            try:
                reply = _result(execute(context, sql))
            except Refusal as refusal:
                reply = _failure(refusal.code, str(refusal), refusal.state)
        self.after_statement(sql)
        return reply
