"""A SQL script as statements that can be read word by word. Nothing is run."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from agent_provider.definition.names import parse_parts
from agent_provider.definition.spec import Json
from agent_provider.importing.found import FROM_ACCOUNT, TEMPLATE
from agent_provider.importing.from_files import parse_mapping
from agent_provider.loading.problems import InvalidInput, Place, refuse

_STRINGS = (TokenType.STRING, TokenType.RAW_STRING, TokenType.HEREDOC_STRING)
_VARIABLE = re.compile(r"[$&:?{<]")
# What creates, changes or drops a KIND, as opposed to a column, a schema or a sentence with that word in it.
_ABOUT = (
    r"\b(?:(?P<creates>CREATE)(?:\s+(?:OR|REPLACE|ALTER|SECURE|TEMP|TEMPORARY|TRANSIENT))*|ALTER|DROP|UNDROP"
    r"|(?:GRANT|REVOKE)\s[^;.]{0,100}?(?<=\s)ON(?:\s+ALL|\s+FUTURE)?|COMMENT\s+(?:IF\s+EXISTS\s+)?ON"
    r"|(?:ALTER\s+SNOWFLAKE\s+)?INTELLIGENCE\b[^;]{0,300}?\b(?:ADD|DROP))"
    r"\s+(?:CORTEX\s+)?KINDS?\b(?!\s*[.,=)]|\s+ON\b)"
)
_UP_TO_SEMICOLON = re.compile(r"(?:\s|--.*|//.*|/\*(?s:.*?)\*/)*+(?=;)|")


class _Tokenizer(Snowflake.Tokenizer):
    COMMANDS = set()  # Or all that follows EXECUTE would be one token.
    KEYWORDS = {words: kind for words, kind in Snowflake.Tokenizer.KEYWORDS.items() if words != "SEMANTIC VIEW"}


class ScriptStatement:
    def __init__(self, origin: Place, script: str, tokens: list[Token]) -> None:
        self._origin = origin
        self._script = script
        self._tokens = tokens
        self._at = 0

    def _next(self) -> Token:
        return self._tokens[self._at] if self._at < len(self._tokens) else Token(TokenType.SEMICOLON, ";")

    def _is_word(self, token: Token) -> bool:
        return token.token_type not in (*_STRINGS, TokenType.IDENTIFIER)

    @property
    def is_read(self) -> bool:
        return self._at >= len(self._tokens)

    @property
    def word(self) -> str:
        """What comes next, unless it is in quotes."""
        return self._next().text.upper() if self._is_word(self._next()) else ""

    @property
    def place(self) -> Place:
        """The line of what comes next."""
        token = self._tokens[min(self._at, len(self._tokens) - 1)]
        line = token.line - self._script.count("\n", token.start, token.end)  # A token has the line where it ends.
        return Place(self._origin.path, self._origin.line + line - 1)

    def copy(self) -> "ScriptStatement":
        other = ScriptStatement(self._origin, self._script, self._tokens)
        other._at = self._at
        return other

    def accept(self, *phrases: str) -> str:
        """Takes the first of these that comes next, and returns it."""
        for phrase in phrases:
            words = phrase.split()
            ahead = self._tokens[self._at : self._at + len(words)]
            if [token.text.upper() for token in ahead if self._is_word(token)] == words:
                self._at += len(words)
                return phrase
        return ""

    def skip_past(self, *phrases: str) -> str:
        """Takes all up to one of these outside brackets. Where there is none, it takes nothing."""
        start, depth = self._at, 0
        while not self.is_read:
            if not depth and (found := self.accept(*phrases)):
                return found
            depth += (self.word == "(") - (self.word == ")")
            self._at += 1
        self._at = start
        return ""

    def skip_line(self) -> None:
        line = self.place.line
        while not self.is_read and self.place.line == line:
            self._at += 1

    def unexpected(self, wanted: str) -> InvalidInput:
        found = "the end of the statement" if self.is_read else repr(self._next().text[:30])
        templated = self.word == "IDENTIFIER" or _VARIABLE.match(self.word)
        advice = f"Replace variables and templates with values, or {FROM_ACCOUNT}" if templated else "Correct it"
        return refuse(self.place, f"expected {wanted}, and found {found}. {advice}")

    def expect(self, *phrases: str) -> str:
        if found := self.accept(*phrases):
            return found
        raise self.unexpected(" or ".join(phrases))

    def end(self) -> None:
        if not self.is_read:
            raise self.unexpected("a semicolon")

    def name(self, variables: Mapping[str, str], most: int = 3) -> tuple[str, ...]:
        """A whole name, never the start of one. `variables` are the session's, for IDENTIFIER($x)."""
        if self.is_read:
            raise self.unexpected("a name")
        place, start = self.place, self._next().start
        text = self._identifier(variables) if self.accept("IDENTIFIER (") else self._dotted()
        if text is None or TEMPLATE.search(text) or re.search(r'^[^"]*[&{<]|(^|^[^"]*\.)[$:?]', text):
            written = re.split(r"[\n;]", self._script[start : start + 50])[0]
            advice = f"Replace it with its value, or {FROM_ACCOUNT}"
            raise refuse(place, f"a variable or template chooses the name in {written!r}. {advice}")
        try:
            return parse_parts(text, most)
        except ValueError:
            raise refuse(place, f"{text[:50]!r} is not a Snowflake name that can stand here. Correct it") from None

    def _identifier(self, variables: Mapping[str, str]) -> str | None:
        text = variables.get(self.word) if self.accept("$") else None if self.word else self._next().text
        self._at += 1
        return text if self.accept(")") else None

    def _dotted(self) -> str:
        pieces: list[str] = []
        while not self.is_read and (not pieces or self._touches() or "." in (self.word, pieces[-1])):
            piece = self._script[self._next().start : self._next().end + 1]
            pieces += ["PUBLIC", piece] if piece == "." and pieces[-1:] == ["."] else [piece]  # As in DB..NAME.
            self._at += 1
        return "".join(pieces)

    def _touches(self) -> bool:
        """Whether the next token goes on from the last with no space, as a template in a name does."""
        return self._next().start == self._tokens[self._at - 1].end + 1 and self.word not in (",", "(")

    def text(self) -> str:
        """Some people put a comment in double quotes."""
        if self.word:
            raise self.unexpected("text in quotes")
        self._at += 1
        return self._tokens[self._at - 1].text

    def mapping(self) -> Json:
        place, exact = self.place, self._next().token_type != TokenType.STRING
        data: Json = parse_mapping(self.text(), place, exact=exact).plain()
        return data

    def as_written(self) -> str:
        """All that follows the last word read, with its comments."""
        end = _UP_TO_SEMICOLON.match(self._script, self._tokens[-1].end + 1).end()  # type: ignore[union-attr]
        return self._script[self._tokens[self._at - 1].end + 1 : end]

    def about(self, kind: str, body: str) -> Iterator[tuple[Place, bool]]:
        """Each line in the rest, quoted or not, that changes such an object, and whether it creates one.

        `body` is a pattern for what a CREATE has and a sentence about one lacks.
        """
        tokens = self._tokens[self._at :]
        if not tokens or kind.split()[0] not in self._script[tokens[0].start : tokens[-1].end + 1].upper():
            return
        pieces, done = [], tokens[0].start
        for token in tokens:  # Comments go, and their line breaks stay.
            gap = self._script[done : token.start]
            pieces += ["\n" * gap.count("\n") or " " * bool(gap), self._script[token.start : token.end + 1]]
            done = token.end + 1
        text, line, counted = "".join(pieces), self.place.line, 0
        has_body = bool(re.search(rf"(?i)\b{body}", text)) or self.word == "EXECUTE"
        for match in re.finditer(_ABOUT.replace("KIND", kind.replace(" ", r"\s+")), text, re.IGNORECASE):
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            yield Place(self._origin.path, line), bool(match["creates"]) and has_body


def split(text: str, origin: Place) -> list[ScriptStatement]:
    try:
        tokens = _Tokenizer(Snowflake()).tokenize(text)
    except TokenError as error:
        raise refuse(origin, f"the script cannot be split into statements: {error}. Close its quotes") from None
    groups = groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON)
    return [ScriptStatement(origin, text, list(group)) for is_separator, group in groups if not is_separator]
