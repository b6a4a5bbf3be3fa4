"""Agents in a SQL script: each CREATE AGENT, as the statements after it leave it. Nothing is run."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from agent_provider.definition.agent import PRIVILEGES, Definition, Grant
from agent_provider.definition.names import Name
from agent_provider.definition.spec import Json
from agent_provider.importing.found import Found, Skipped, skipped_for
from agent_provider.importing.from_files import parse_mapping
from agent_provider.loading.problems import InvalidInput, Place, refuse

MAX_SCRIPT_BYTES = 20_000_000

_STRINGS = (TokenType.STRING, TokenType.RAW_STRING, TokenType.HEREDOC_STRING)
_CREATE_AGENT = re.compile(r"\bCREATE\s+(OR\s+REPLACE\s+)?(SECURE\s+)?AGENT\s[^;]*?FROM\s+SPECIFICATION", re.IGNORECASE)


class _Statement:
    def __init__(self, path: str, script: str, tokens: list[Token]) -> None:
        self._path = path
        self._script = script
        self._tokens = tokens
        self._at = 0
        self.place = Place(path, tokens[0].line)

    def _is_word(self, token: Token) -> bool:
        return token.token_type not in (*_STRINGS, TokenType.IDENTIFIER)

    def accept(self, phrase: str) -> bool:
        words = phrase.split()
        ahead = self._tokens[self._at : self._at + len(words)]
        if [token.text.upper() for token in ahead if self._is_word(token)] != words:
            return False
        self._at += len(words)
        return True

    def unexpected(self, wanted: str) -> InvalidInput:
        token = self._tokens[min(self._at, len(self._tokens) - 1)]
        advice = "Replace variables and templates with values, or import the agent from the account"
        return refuse(Place(self._path, token.line), f"expected {wanted}, and found {token.text[:30]!r}. {advice}")

    def _take(self, wanted: str, fits: bool) -> Token:
        if not fits:
            raise self.unexpected(wanted)
        self._at += 1
        return self._tokens[self._at - 1]

    def _next(self) -> Token:
        return self._tokens[self._at] if self._at < len(self._tokens) else Token(TokenType.SEMICOLON, ";")

    @property
    def word(self) -> str:
        return self._next().text.upper() if self._is_word(self._next()) else ""

    def name(self) -> tuple[str, ...]:
        parts: list[str] = []
        while not parts or (len(parts) < 3 and self.accept(".")):
            token = self._next()
            bare = self._is_word(token) and re.fullmatch(r"(?i)(?!IDENTIFIER$)[A-Z_][A-Z0-9_$]*", token.text)
            self._take("a name", bool(bare) or token.token_type == TokenType.IDENTIFIER)
            parts.append(token.text.upper() if bare else token.text)
        return tuple(parts)

    def text(self) -> str:
        """Some people put a comment in double quotes."""
        return self._take("text in quotes", not self._is_word(self._next())).text

    def mapping(self) -> Json:
        token = self._next()
        text = self.text()
        line = token.line - self._script.count("\n", token.start, token.end)  # A token has the line where it ends.
        data: Json = parse_mapping(text, Place(self._path, line), exact=token.token_type != TokenType.STRING).plain()
        return data

    def hides_an_agent(self) -> bool:
        return bool(_CREATE_AGENT.search(self._script, self._tokens[0].start, self._tokens[-1].end + 1))


class _Script:
    def __init__(self, home: Name) -> None:
        self._home = home
        self.agents: dict[Name, Definition] = {}

    def _agent(self, statement: _Statement) -> Name:
        parts = statement.name()
        name = Name(*self._home[: 3 - len(parts)], *parts)
        if not all(name):
            advice = "Qualify the agent's name, or import the agent from the account"
            raise refuse(statement.place, f"a variable chose the current database or schema. {advice}")
        return name

    def _enter(self, statement: _Statement) -> None:
        """USE makes a database or schema current, and so does creating it."""
        is_schema = statement.accept("SCHEMA")
        if not is_schema and statement.accept("DATABASE") and statement.accept("ROLE"):
            return
        statement.accept("IF NOT EXISTS")
        try:
            parts = statement.name()
        except InvalidInput:
            parts = ("", "")
        if len(parts) == 1:
            parts = (self._home.database, *parts) if is_schema else (*parts, "PUBLIC")
        self._home = Name(parts[0], parts[1], "")

    def follow(self, statement: _Statement) -> None:
        if statement.accept("CREATE") and self._create(statement):
            return
        if statement.hides_an_agent():
            advice = "Move the statement to the top level, or import the agent from the account"
            raise refuse(statement.place, f"this creates an agent inside a block or a string. {advice}")
        if statement.accept("USE"):
            if statement.word not in ("ROLE", "WAREHOUSE", "SECONDARY"):
                self._enter(statement)
        elif statement.accept("ALTER AGENT"):
            self._alter(statement)
        elif statement.accept("ALTER SNOWFLAKE INTELLIGENCE"):
            statement.name()
            listed = statement.accept("ADD AGENT")
            if listed or statement.accept("DROP AGENT"):
                self._change(self._agent(statement), intelligence=listed)
        elif (granting := statement.accept("GRANT")) or statement.accept("REVOKE"):
            self._grant(statement, granting)

    def _change(self, name: Name, **changes: Any) -> None:
        if name in self.agents:
            self.agents[name] = replace(self.agents[name], **changes)

    def _create(self, statement: _Statement) -> bool:
        statement.accept("OR REPLACE")
        statement.accept("TRANSIENT")
        if statement.word in ("DATABASE", "SCHEMA"):
            self._enter(statement)
            return True
        secure = statement.accept("SECURE")
        if not (statement.accept("AGENT") or statement.accept("CORTEX AGENT")):
            return False
        keeps_existing = statement.accept("IF NOT EXISTS")
        name = self._agent(statement)
        properties: dict[str, Any] = {"secure": secure, **_properties(statement)}
        if not (statement.accept("FROM") and statement.accept("SPECIFICATION")):
            raise statement.unexpected("FROM SPECIFICATION")
        if not (keeps_existing and name in self.agents):
            self.agents[name] = Definition(name, statement.mapping(), **properties)
        return True

    def _alter(self, statement: _Statement) -> None:
        name = self._agent(statement)
        if statement.accept("MODIFY LIVE VERSION SET SPECIFICATION"):
            statement.accept("=")
            self._change(name, spec=statement.mapping())
        elif statement.accept("SET"):
            self._change(name, **_properties(statement))

    def _grant(self, statement: _Statement, granting: bool) -> None:
        privileges: list[str] = []
        while not privileges or statement.accept(","):
            privileges.append(next((each for each in PRIVILEGES if statement.accept(each)), ""))
        if not statement.accept("ON AGENT"):
            return
        name = self._agent(statement)
        if not (statement.accept("TO") or statement.accept("FROM")) or name not in self.agents:
            return
        if statement.accept("APPLICATION") or statement.accept("SHARE") or statement.accept("USER"):
            return  # A file cannot declare these, and a release leaves them alone.
        in_database = statement.accept("DATABASE")
        statement.accept("ROLE")
        grantee = (self._home.database, *statement.name())[-2:] if in_database else statement.name()
        grants, held = {Grant(each, grantee) for each in privileges if each}, self.agents[name].grants
        self._change(name, grants=held | grants if granting else held - grants)


def _properties(statement: _Statement) -> dict[str, Any]:
    """In any order, as people write them."""
    found: dict[str, Any] = {}
    while True:
        if statement.accept("COMMENT ="):
            found["comment"] = statement.text()
        elif statement.accept("PROFILE ="):
            found["profile"] = statement.mapping()
        elif statement.accept("SECURE ="):
            found["secure"] = statement.name() == ("TRUE",)
        elif not (statement.accept("WITH") or statement.accept(",") or statement.accept("COPY GRANTS")):
            return found


def read_script(path: str, text: str, home: Name) -> Iterator[Found | Skipped]:
    """`home` completes short names until the script says USE."""
    try:
        tokens = Snowflake().tokenize(text)
    except TokenError as error:
        raise refuse(Place(path), f"the script cannot be split into statements: {error}. Close its quotes") from None
    script = _Script(home)
    troubles = 0
    for is_separator, group in groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON):
        try:
            if not is_separator:
                script.follow(_Statement(path, text, list(group)))
        except InvalidInput as error:
            troubles += 1
            yield from skipped_for(error)
    if not (script.agents or troubles):
        yield Skipped(path, "the script has no CREATE AGENT statement. Name one that has")
    yield from map(Found, script.agents.values())
