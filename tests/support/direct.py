"""A login that calls the emulator without the connector or HTTP, for tests that make thousands of deploys."""

import uuid
from pathlib import Path

from agent_provider.emulator import protocol
from agent_provider.snowflake.session import Login, Refused, ReplyLost, SessionLost, Throttled, TimedOut


class DirectLogin(Login):
    def __init__(self, emulator, _connection, parameters):
        self._emulator = emulator
        data = emulator.login({}, {f"{key}Name": parameters.get(key) for key in ("role", "database", "schema")})["data"]
        self._token, self.role, self.lost = data["token"], data["sessionInfo"]["roleName"], False

    def execute(self, sql, timeout=None, bound=()):
        request = {"sqlText": sql, "bindings": {str(at): {"value": each} for at, each in enumerate(bound, 1)}}
        try:
            reply = self._emulator.query(self._token, uuid.uuid4().hex, request)
            data = reply["data"]
            for name, url in zip(data.get("src_locations", ()), data.get("presignedUrls", ()), strict=True):
                Path(data["localLocation"], name).write_bytes(self._emulator.download(url))
        except protocol.Silent:
            raise TimedOut("no answer in time") from None
        except protocol.Disconnected:
            raise ReplyLost("no reply") from None
        except protocol.TooManyRequests:
            raise Throttled("throttled") from None
        if reply.get("code") == "390111":
            self.lost = True
            raise SessionLost("no session")
        if not reply["success"]:
            raise Refused(int(reply["code"]), reply["message"], self.role, data["queryId"])
        columns = [column["name"] for column in data["rowtype"]]
        return [dict(zip(columns, row, strict=True)) for row in data["rowset"]]

    def close(self):
        self._emulator.sessions.pop(self._token, None)
