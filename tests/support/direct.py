"""A login that calls the emulator without the connector or HTTP, for tests that make thousands of deploys."""

import uuid

from agent_provider.emulator.protocol import Disconnected, Throttled
from agent_provider.snowflake.session import Login, Refused, ReplyLost, SessionLost


class DirectLogin(Login):
    def __init__(self, emulator, _connection, parameters):
        self._emulator = emulator
        data = emulator.login({}, {"roleName": parameters.get("role")})["data"]
        self._token, self.role, self.lost = data["token"], data["sessionInfo"]["roleName"], False

    def execute(self, sql, timeout=None):
        try:
            reply = self._emulator.query(self._token, uuid.uuid4().hex, {"sqlText": sql})
        except (Disconnected, Throttled):
            raise ReplyLost("no reply") from None
        if reply.get("code") == "390111":
            self.lost = True
            raise SessionLost("no session")
        if not reply["success"]:
            raise Refused(int(reply["code"]), reply["message"], self.role, reply["data"]["queryId"])
        columns = [column["name"] for column in reply["data"]["rowtype"]]
        return [dict(zip(columns, row, strict=True)) for row in reply["data"]["rowset"]]

    def close(self):
        self._emulator.sessions.pop(self._token, None)
