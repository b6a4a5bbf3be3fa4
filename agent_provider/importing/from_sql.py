"""Agents in SQL scripts. A statement that changes an agent is either followed or reported with its line."""

import re
from dataclasses import replace
from typing import Any

from agent_provider.definition.agent import PRIVILEGES, Definition, Grant
from agent_provider.definition.names import Name, spell
from agent_provider.definition.spec import strings
from agent_provider.importing.blocks import ROUTINE, Blocks, defines_routine
from agent_provider.importing.clauses import read_clauses, read_properties
from agent_provider.importing.found import FROM_ACCOUNT, Skipped, skipped_for
from agent_provider.importing.gathered import Gathered
from agent_provider.importing.statements import ScriptStatement, split
from agent_provider.loading.problems import InvalidInput, Place, refuse

_MAX_NESTED_STRINGS = 5
_AGENT = ("AGENT", "CORTEX AGENT")
_BY_HAND = "If it matters, put its effect in the agent's file"
_CLIENT_TEMPLATE = re.compile(r"<% *[\w.]+ *%>|&\{\w+\}|\{% ")


class _NotFollowed(Exception):
    """The statement was understood, and an agent file cannot say the same."""


def read_script(path: str, text: str, home: Name, gathered: Gathered) -> None:
    """`home` completes short names until the script says USE."""
    _Follower(home, gathered).run(split(text, Place(path)), 0)


class _Follower:
    def __init__(self, home: Name, gathered: Gathered) -> None:
        self._gathered = gathered
        # The current database and schema, each with the place that chose it. Empty where a template did.
        self._home: tuple[str, ...] = home[:2]
        self._chosen: list[Place | None] = [None, None]
        self._variables: dict[str, str] = {}

    def run(self, statements: list[ScriptStatement], depth: int) -> None:
        blocks = Blocks()
        for statement in statements:
            whole = statement.copy()
            while statement.word == "!":  # A command of the client ends with its line.
                statement.skip_line()
            blocks.enter(statement)
            if blocks.doubt:
                self._doubt(statement, blocks.doubt)
                self._report(whole, blocks.doubt)
                continue
            place = statement.place
            try:
                if not self._follow(statement, depth):
                    self._report(whole, _why_unknown(whole))
                continue
            except _NotFollowed as reason:
                self._gathered.not_followed(place, str(reason))
            except InvalidInput as error:
                self._gathered.not_followed(error.problems[0].place, error.problems[0].message)
            self._report(statement, f"no semicolon parts it from the statement on line {place.line}")

    def _report(self, statement: ScriptStatement, reason: str) -> None:
        for place, creates in statement.about_agents():
            if creates:
                advice = f"Make it a statement of its own, or {FROM_ACCOUNT}"
                self._gathered.reports.append(Skipped(str(place), f"this creates an agent, and {reason}. {advice}"))
            else:
                self._gathered.not_followed(place, f"{reason}. {_BY_HAND}")

    def _doubt(self, statement: ScriptStatement, reason: str) -> None:
        """After a USE or SET that may have run, neither the old value nor the new one is known to hold."""
        if reason != ROUTINE and statement.word in ("USE", "SET"):
            home, variables = self._home, dict(self._variables)
            self._follow(statement, 0)
            self._home = tuple(new if new == old else "" for old, new in zip(home, self._home, strict=True))
            self._variables = dict(variables.items() & self._variables.items())

    def _follow(self, statement: ScriptStatement, depth: int) -> bool:
        """False for a statement that is not about an agent, as far as its first words tell."""
        place = statement.place
        if statement.accept("CREATE"):
            return self._create(statement, place)
        if statement.accept("EXECUTE IMMEDIATE"):
            return self._execute(statement, depth)
        if verb := statement.accept("GRANT", "REVOKE"):
            return self._grant(statement, place, granting=verb == "GRANT")
        if statement.accept("USE"):
            if statement.word not in ("ROLE", "WAREHOUSE", "SECONDARY"):
                self._enter(statement)
            return False
        if statement.accept("SET", "UNSET"):
            self._set(statement)
            return False
        if statement.accept("ALTER SNOWFLAKE INTELLIGENCE"):
            return self._list(statement, place)
        verb = statement.accept("ALTER", "DROP", "COMMENT ON", "COMMENT IF EXISTS ON")
        if not (verb and statement.accept(*_AGENT)):
            return False
        statement.accept("IF EXISTS")
        if verb == "ALTER":
            self._alter(statement, place)
        elif verb == "DROP":
            name = self._agent(statement)
            statement.end()
            if self._gathered.agents.pop(name, None):
                self._gathered.remark(place, f"this drops the {name} of {self._gathered.places[name]}")
        else:
            name, _, comment = self._agent(statement), statement.expect("IS"), statement.text()
            self._change(statement, place, name, comment=comment)
        return True

    def _execute(self, statement: ScriptStatement, depth: int) -> bool:
        place = statement.place
        if statement.accept("FROM"):
            raise _NotFollowed("it runs another file. If that one changes an agent, name it too")
        try:
            inner = split(statement.text(), place)
        except InvalidInput:
            return False
        if depth >= _MAX_NESTED_STRINGS or not (statement.is_read or statement.word == "USING"):
            return False
        self.run(inner, depth + 1)
        return True

    def _set(self, statement: ScriptStatement) -> None:
        name = statement.word
        self._variables.pop(name, None)
        if name == "(":  # Several at once.
            self._variables.clear()
        if statement.skip_past("=") and not statement.word:
            value = statement.text()
            self._variables |= {name: value} if statement.is_read else {}

    def _enter(self, statement: ScriptStatement) -> None:
        """USE makes a database or schema current, and so does creating it."""
        place, kind = statement.place, statement.accept("SCHEMA", "DATABASE ROLE", "DATABASE")
        if kind == "DATABASE ROLE":
            return
        statement.accept("IF NOT EXISTS")
        try:
            parts = statement.name(self._variables, most=2)
        except InvalidInput:
            parts = ("", "")
        if len(parts) == 1 and kind == "SCHEMA":
            self._home, self._chosen = (self._home[0], *parts), [self._chosen[0], place]
        else:
            self._home, self._chosen = (*parts, "PUBLIC")[:2], [place, place]

    def _completed(self, statement: ScriptStatement, size: int) -> tuple[str, ...]:
        place, parts = statement.place, statement.name(self._variables, most=size)
        missing = size - len(parts)
        for part, chosen in zip(self._home[:missing], self._chosen, strict=False):
            if not part:
                cause = f"a variable, template or condition chooses the current database or schema at {chosen}"
                raise refuse(place, f"{cause}. Write the name in full, or {FROM_ACCOUNT}")
        return (*self._home[:missing], *parts)

    def _agent(self, statement: ScriptStatement) -> Name:
        return Name(*self._completed(statement, 3))

    def _define(self, named: ScriptStatement, agent: Definition, *, creates: bool) -> None:
        """`named` is the statement as it was just before the agent's name."""
        place, missing = named.place, 3 - len(named.name(self._variables))
        if None in self._chosen[:missing]:
            self._gathered.remark(place, f"the script does not say where the agent is, so {agent.name} is a guess")
        if template := next(filter(None, map(_CLIENT_TEMPLATE.search, strings(agent.spec))), None):
            self._gathered.remark(
                place, f"the spec holds {template[0]!r}, which stays text. Use a var if it is a blank"
            )
        self._gathered.define(place, agent, creates=creates)

    def _change(self, statement: ScriptStatement, place: Place, name: Name, **changes: Any) -> None:
        statement.end()
        self._gathered.amend(place, name, lambda agent: replace(agent, **changes))

    def _create(self, statement: ScriptStatement, place: Place) -> bool:
        mode = statement.accept("OR REPLACE", "OR ALTER")
        kinds = set(iter(lambda: statement.accept("SECURE", "TRANSIENT", "TEMPORARY", "TEMP"), ""))
        if statement.word in ("DATABASE", "SCHEMA"):
            self._enter(statement)
        if not statement.accept(*_AGENT):
            return False
        if kinds & {"TEMPORARY", "TEMP"}:
            raise _NotFollowed("a temporary agent ends with its session")
        statement.accept("IF NOT EXISTS")
        named, name = statement.copy(), None
        try:
            name = self._agent(statement)
            if not mode and name in self._gathered.agents:
                raise _NotFollowed(f"{self._gathered.places[name]} has created {name}, and this does not replace it")
            properties = {"secure": "SECURE" in kinds, **read_clauses(statement)}
        except InvalidInput as error:
            self._refuse(name, error)
            return True
        copies_grants = properties.pop("copies_grants", False)
        agent = Definition(name, **properties)
        if earlier := self._gathered.agents.get(name):
            self._gathered.remark(place, f"this replaces the {name} of {self._gathered.places[name]}")
            agent = replace(agent, grants=earlier.grants) if copies_grants or mode == "OR ALTER" else agent
            agent = replace(agent, intelligence=earlier.intelligence) if mode == "OR ALTER" else agent
        self._define(named, agent, creates=True)
        return True

    def _refuse(self, name: Name | None, error: InvalidInput) -> None:
        """A spec could not be read. An earlier one would be the wrong one, so the agent gets no file."""
        self._gathered.reports += skipped_for(error)
        if name:
            self._gathered.agents.pop(name, None)

    def _alter(self, statement: ScriptStatement, place: Place) -> None:
        if statement.copy().skip_past("MODIFY LIVE VERSION SET SPECIFICATION"):
            self._alter_spec(statement, place)
            return
        name = self._agent(statement)
        if statement.accept("COMMIT", "ADD LIVE VERSION FROM LAST"):  # Neither changes the newest spec.
            read_properties(statement)  # The comment is the version's.
            statement.end()
        elif verb := statement.accept("SET TAG", "UNSET TAG"):
            self._tag(statement, place, name, setting=verb == "SET TAG")
        elif statement.accept("SET") and (properties := read_properties(statement)):
            self._change(statement, place, name, **properties)
        elif statement.accept("DEFAULT_VERSION =") and statement.text().upper() == "LAST":
            statement.end()
        elif statement.accept("ADD VERSION"):
            raise _NotFollowed(
                f"this gives {name} a spec from elsewhere, which its file lacks. To get it, {FROM_ACCOUNT}"
            )
        else:
            raise _NotFollowed(
                f"of ALTER AGENT, only a new spec, COMMENT, PROFILE, SECURE and tags are read. {_BY_HAND}"
            )

    def _tag(self, statement: ScriptStatement, place: Place, name: Name, *, setting: bool) -> None:
        values: dict[Name, str | None] = {}
        while not values or statement.accept(","):
            tag = self._agent(statement)  # A tag's name is completed as an agent's is.
            values[tag] = statement.expect("=") and statement.text() if setting else None
        statement.end()

        def tagged(agent: Definition) -> Definition:
            return replace(
                agent, tags={tag: text for tag, text in {**agent.tags, **values}.items() if text is not None}
            )

        self._gathered.amend(place, name, tagged)

    def _alter_spec(self, statement: ScriptStatement, place: Place) -> None:
        named, name = statement.copy(), None
        try:
            name = self._agent(statement)
            statement.expect("MODIFY LIVE VERSION SET SPECIFICATION")
            statement.accept("=")
            spec = statement.mapping()
            statement.end()
        except InvalidInput as error:
            self._refuse(name, error)
            return
        if earlier := self._gathered.agents.get(name):
            self._define(named, replace(earlier, spec=spec), creates=False)
        else:
            self._gathered.remark(place, f"no file creates {name}, so a comment or profile that it has is not known")
            self._define(named, Definition(name, spec), creates=False)

    def _list(self, statement: ScriptStatement, place: Place) -> bool:
        verb = statement.skip_past("ADD AGENT", "DROP AGENT")
        if verb:
            self._change(statement, place, self._agent(statement), intelligence=verb == "ADD AGENT")
        return bool(verb)

    def _grant(self, statement: ScriptStatement, place: Place, *, granting: bool) -> bool:
        privileges: set[str] = set()
        while word := statement.accept(*PRIVILEGES, "ALL PRIVILEGES", "ALL", ","):
            privileges |= set(PRIVILEGES) if word.startswith("ALL") else {word} - {","}
        known = statement.word == "ON"
        target = statement.skip_past("ON") and statement.accept(*_AGENT, "ALL AGENTS IN", "FUTURE AGENTS")
        if not target:
            return False
        if target == "FUTURE AGENTS":
            raise _NotFollowed("a future grant belongs to the schema or database. Keep it in a script of your own")
        if not known:
            raise _NotFollowed(f"an agent file grants only {', '.join(PRIVILEGES)}. Keep this in a script of your own")
        if target in _AGENT:
            names = [self._agent(statement)]
        else:
            scope = self._completed(statement, 2 if statement.expect("SCHEMA", "DATABASE") == "SCHEMA" else 1)
            names = [name for name in self._gathered.agents if name[: len(scope)] == scope]
            if not names:
                raise _NotFollowed(f"no file has given an agent in {spell(*scope)} so far")
        statement.expect("TO" if granting else "FROM")
        if statement.accept("APPLICATION", "SHARE", "USER"):
            raise _NotFollowed("an agent file grants only to roles and database roles. A release leaves others alone")
        in_database = statement.accept("DATABASE ROLE", "ROLE") == "DATABASE ROLE"
        grantee = self._completed(statement, 2) if in_database else statement.name(self._variables, most=1)
        if statement.accept("WITH GRANT OPTION", "CASCADE", "RESTRICT") == "WITH GRANT OPTION":
            self._gathered.remark(place, "the grant is imported without its grant option, which a file cannot give")
        statement.end()
        grants = {Grant(each, grantee) for each in privileges}

        def amended(agent: Definition) -> Definition:
            return replace(agent, grants=agent.grants | grants if granting else agent.grants - grants)

        for name in names:
            self._gathered.amend(place, name, amended)
        return True


def _why_unknown(statement: ScriptStatement) -> str:
    if defines_routine(statement):
        return ROUTINE
    if statement.word == "EXECUTE":
        return "its text is put together only when the script runs"
    return f"it is part of the statement that starts with {statement.word or 'a quote'} on line {statement.place.line}"
