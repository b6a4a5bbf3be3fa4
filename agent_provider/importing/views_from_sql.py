"""Semantic views in SQL scripts. A statement that changes one is either followed or reported with its line."""

from agent_provider.definition.names import Name, spell
from agent_provider.definition.view import VIEW_PRIVILEGES
from agent_provider.importing.found import FoundView, NotFollowed
from agent_provider.importing.gathered import GatheredViews
from agent_provider.importing.grants import Grantable, read_grant
from agent_provider.importing.scope import Scope
from agent_provider.importing.statements import ScriptStatement
from agent_provider.loading.problems import InvalidInput, Place, refuse
from agent_provider.loading.sql_words import SqlFile
from agent_provider.loading.view_sql import HEADS, objects_named, read_sql

_VIEW = Grantable("a view", ("SEMANTIC VIEW",), VIEW_PRIVILEGES)
_CHANGES = [f"{verb} SEMANTIC VIEW" for verb in ("ALTER", "COMMENT ON", "COMMENT IF EXISTS ON")]
_BY_HAND = "If it matters, put its effect in the view's file"


class ViewFollower:
    def __init__(self, scope: Scope, views: GatheredViews) -> None:
        self._scope = scope
        self._views = views

    def follow(self, statement: ScriptStatement) -> bool:
        """False for a statement that is not about a view, as far as its first words tell."""
        place = statement.place
        try:
            if statement.word in ("GRANT", "REVOKE"):
                return self._grant(statement, place)
            if head := statement.accept(*HEADS):
                self._create(statement, place, head)
            elif statement.accept("DROP SEMANTIC VIEW IF EXISTS", "DROP SEMANTIC VIEW"):
                if self._views.found.pop(name := self._scope.name(statement), None):
                    self._views.remark(place, f"this drops {name}, so it gets no file")
            elif statement.accept(*_CHANGES):
                statement.accept("IF EXISTS")
                raise NotFollowed(f"this changes {self._scope.name(statement)}. {_BY_HAND}")
            elif statement.accept("CALL SYSTEM$CREATE_SEMANTIC_VIEW_FROM_YAML"):
                raise NotFollowed("this takes a view as YAML. Save that text as a file in stacks/views")
            else:
                return False
        except NotFollowed as reason:
            self._views.remark(place, f"not followed: {reason}")
        except InvalidInput as error:
            self._views.remark(place, f"not followed: {error.problems[0].message}")
        return True

    def report(self, statement: ScriptStatement, reason: str) -> None:
        for place, creates in statement.about("SEMANTIC VIEW", body=r"TABLES\s*\("):
            if creates:
                message = f"this creates a semantic view, and {reason}. Make it a statement of its own"
                self._views.refuse(place, refuse(place, message))
            else:
                self._views.remark(place, f"not followed: {reason}. {_BY_HAND}")

    def _create(self, statement: ScriptStatement, place: Place, head: str) -> None:
        yields = statement.accept("IF NOT EXISTS")
        named, name = statement.copy(), None
        try:
            name = self._scope.name(statement)
            earlier = self._views.found.get(name)
            if earlier and yields:
                raise NotFollowed(f"{earlier.source} has created {name}, and this does not replace it")
            text = f"{' '.join(head.split())} {name}{statement.as_written()};\n"
            # The line breaks give a mistake its line in the script.
            file = SqlFile(place.path, "\n" * (place.line - 1) + text)
            read_sql(file, name)
            self._check_short_names(file, name)
        except InvalidInput as error:
            self._views.refuse(name or place, error)
            return
        if self._scope.is_guess(named):
            self._views.remark(place, f"the script does not say where the view is, so {name} is a guess")
        view = FoundView(str(place), name, "sql", text)
        if isinstance(earlier, FoundView):
            self._views.remark(place, f"this replaces the {name} of {earlier.source}")
            if "ALTER" in head or statement.skip_past("COPY GRANTS"):
                view = view._replace(grants=earlier.grants)
        self._views.add(view)

    def _check_short_names(self, file: SqlFile, view: Name) -> None:
        """The script completes them with its current schema, and a release does with the view's."""
        for word in objects_named(next(file.statements()).words):
            missing = 3 - len(word.parts)
            parts = zip(self._scope.home, self._scope.chosen, view[: max(missing, 0)], strict=False)
            if differing := [chosen for current, chosen, own in parts if current != own]:
                place = Place(file.path, file.place(word.start).line)
                ours = f"a release looks up {word.text} from {spell(*view[:2])}, where the view is"
                if chosen := next(filter(None, differing), None):
                    raise refuse(place, f"{ours}, and the script from where {chosen} says. Write the name in full")
                self._views.remark(place, f"{ours}. The script does not say from where, so that is a guess")

    def _grant(self, statement: ScriptStatement, place: Place) -> bool:
        known = [name for name in self._views.found if isinstance(name, Name)]
        granting = read_grant(statement, _VIEW, self._scope, known, self._views.remark)
        if granting is None:
            return False
        for name in granting.names:
            view = self._views.found.get(name)
            if view is None:
                raise NotFollowed(f"no file has created {name} so far. Name the one that does, before this one")
            if isinstance(view, FoundView):
                self._views.add(view._replace(grants=granting.applied_to(view.grants)))
        return True
