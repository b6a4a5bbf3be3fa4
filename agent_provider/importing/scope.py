"""What completes a name at some point of a script: the current database and schema, and the session's variables."""

from collections.abc import Iterator
from contextlib import contextmanager

from agent_provider.definition.names import Name
from agent_provider.importing.found import FROM_ACCOUNT
from agent_provider.importing.statements import ScriptStatement
from agent_provider.loading.problems import InvalidInput, Place, refuse


class Scope:
    def __init__(self, home: Name) -> None:
        # The current database and schema, each with the place that chose it. Empty where a template did.
        self.home: tuple[str, ...] = home[:2]
        self.chosen: list[Place | None] = [None, None]
        self.variables: dict[str, str] = {}

    @contextmanager
    def in_doubt(self) -> Iterator[None]:
        """After a USE or SET that may have run, neither the old value nor the new one is known to hold."""
        home, variables = self.home, dict(self.variables)
        yield
        self.home = tuple(new if new == old else "" for old, new in zip(home, self.home, strict=True))
        self.variables = dict(variables.items() & self.variables.items())

    def assign(self, statement: ScriptStatement) -> None:
        name = statement.word
        self.variables.pop(name, None)
        if name == "(":  # Several at once.
            self.variables.clear()
        if statement.skip_past("=") and not statement.word:
            value = statement.text()
            self.variables |= {name: value} if statement.is_read else {}

    def enter(self, statement: ScriptStatement) -> None:
        """USE makes a database or schema current, and so does creating it."""
        place, kind = statement.place, statement.accept("SCHEMA", "DATABASE ROLE", "DATABASE")
        if kind == "DATABASE ROLE":
            return
        statement.accept("IF NOT EXISTS")
        try:
            parts = statement.name(self.variables, most=2)
        except InvalidInput:
            parts = ("", "")
        if len(parts) == 1 and kind == "SCHEMA":
            self.home, self.chosen = (self.home[0], *parts), [self.chosen[0], place]
        else:
            self.home, self.chosen = (*parts, "PUBLIC")[:2], [place, place]

    def completed(self, statement: ScriptStatement, size: int) -> tuple[str, ...]:
        place, parts = statement.place, statement.name(self.variables, most=size)
        missing = size - len(parts)
        for part, chosen in zip(self.home[:missing], self.chosen, strict=False):
            if not part:
                cause = f"a variable, template or condition chooses the current database or schema at {chosen}"
                raise refuse(place, f"{cause}. Write the name in full, or {FROM_ACCOUNT}")
        return (*self.home[:missing], *parts)

    def name(self, statement: ScriptStatement) -> Name:
        return Name(*self.completed(statement, 3))

    def is_guess(self, named: ScriptStatement) -> bool:
        """Whether the name that comes next relies on where the script starts."""
        return None in self.chosen[: 3 - len(named.copy().name(self.variables))]
