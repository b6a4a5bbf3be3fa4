"""Snowflake's rules for literals and names, and a cursor over one statement."""

import re
from functools import cached_property
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<skip>\s+|(?:--|//)[^\n]*|/\*.*?\*/)
      | \$\$(?P<dollars>.*?)\$\$
      | '(?P<string>(?:[^'\\]++|''|\\.)*+)'
      | "(?P<quoted>(?:[^"]++|"")++)"
      | (?P<word>[A-Za-z_][A-Za-z0-9_$]*)
      | (?P<symbol>[0-9]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"''|\\(?:([0-7]{3})|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_CONTROL = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_RESERVED = re.compile(
    "ALL|ALTER|AND|ANY|AS|BETWEEN|BY|CHECK|COLUMN|CONNECT|CREATE|CURRENT|DELETE|DISTINCT|DROP|ELSE|EXISTS|FOLLOWING|"
    "FOR|FROM|GRANT|GROUP|HAVING|ILIKE|IN|INCREMENT|INSERT|INTERSECT|INTO|IS|LIKE|MINUS|NOT|NULL|OF|ON|OR|ORDER|"
    "QUALIFY|REGEXP|REVOKE|RLIKE|ROW|ROWS|SAMPLE|SELECT|SET|SOME|START|TABLE|TABLESAMPLE|THEN|TO|TRIGGER|UNION|"
    "UNIQUE|UPDATE|VALUES|WHENEVER|WHERE|WINDOW|WITH"
)


class Refusal(Exception):
    """A SQL error, with Snowflake's number where one is known."""

    def __init__(self, code: int, state: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.state = state


class Token(NamedTuple):
    kind: str
    text: str


def _unescape(match: re.Match[str]) -> str:
    octal, byte, code_point, other = match.groups()
    if octal:
        return chr(int(octal, 8))
    if byte or code_point:
        return chr(int(byte or code_point, 16))
    return _CONTROL.get(other, other) if other else "'"


def _token(kind: str, text: str) -> Token:
    if kind == "string":
        return Token(kind, _ESCAPE.sub(_unescape, text))
    if kind == "quoted":
        return Token(kind, text.replace('""', '"'))
    return Token(kind, text.upper() if kind == "word" else text)


def spelled(name: str) -> str:
    """One part of a name, in quotes if it needs them."""
    return name if re.fullmatch(r"[A-Z_][A-Z0-9_$]*", name) else '"' + name.replace('"', '""') + '"'


class Statement:
    def __init__(self, sql: str) -> None:
        found = [(match.lastgroup or "", match) for match in _TOKEN.finditer(sql) if match.lastgroup != "skip"]
        self._tokens = [_token(kind, match[kind]) for kind, match in found]
        self._sql = sql
        self._ends = [0, *(match.end() for _, match in found)]
        self._at = 0
        if self._tokens[-1:] == [Token("symbol", ";")]:
            self._tokens.pop()
        if Token("symbol", ";") in self._tokens:
            count = self._tokens.count(Token("symbol", ";")) + 1
            raise Refusal(8, "0A000", f"Actual statement count {count} did not match the desired statement count 1.")

    def peek(self) -> Token:
        return self._tokens[self._at] if self._at < len(self._tokens) else Token("end", "<EOF>")

    def unexpected(self) -> Refusal:
        return Refusal(1003, "42000", f"SQL compilation error:\nsyntax error unexpected '{self.peek().text[:40]}'.")

    def rest(self) -> str:
        """The text that is still to be read, exactly as it was sent."""
        return self._sql[self._ends[self._at] :]

    def sees(self, phrase: str) -> bool:
        """Whether these space-separated keywords and symbols come next."""
        words = phrase.split()
        ahead = self._tokens[self._at : self._at + len(words)]
        return [token.text for token in ahead if token.kind in ("word", "symbol")] == words

    def accept(self, phrase: str) -> bool:
        """Move past them, if they do."""
        if found := self.sees(phrase):
            self._at += len(phrase.split())
        return found

    def holds(self, phrase: str) -> bool:
        """Whether these names and symbols come anywhere, outside literals."""
        return f" {phrase} " in self._outside_literals

    @cached_property
    def _outside_literals(self) -> str:
        texts = (token.text if token.kind in ("word", "quoted", "symbol") else "?" for token in self._tokens)
        return f" {' '.join(texts)} "

    def expect(self, *phrases: str) -> str:
        for phrase in phrases:
            if self.accept(phrase):
                return phrase
        raise self.unexpected()

    def take(self, *kinds: str) -> str:
        token = self.peek()
        if token.kind not in kinds:
            raise self.unexpected()
        self._at += 1
        return token.text

    def text(self) -> str:
        return self.take("string", "dollars")

    def identifier(self) -> str:
        kind, text = self.peek()
        if len(text) > 255 or (kind == "word" and _RESERVED.fullmatch(text)):
            raise self.unexpected()
        return self.take("word", "quoted")

    def name(self) -> tuple[str, ...]:
        parts = [self.identifier()]
        while self.accept("."):
            parts.append(self.identifier())
        return tuple(parts)

    def end(self) -> None:
        if self.peek().kind != "end":
            raise self.unexpected()
