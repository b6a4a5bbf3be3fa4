"""Whether a statement in Snowflake Scripting or a Jinja template is sure to run when its script is run."""

from agent_provider.importing.statements import ScriptStatement
from agent_provider.loading.nodes import MAX_DEPTH
from agent_provider.loading.problems import refuse

_CONDITION = "it runs only under a condition or in a loop"
_HANDLER = "it runs only after an error"
ROUTINE = "it runs only when its procedure or task does"

_JINJA_TAGS = ("{%", "{%-", "{%+")
_JINJA_ENDS = ("%}", "-%}", "+%}")


def defines_routine(statement: ScriptStatement) -> bool:
    kinds = ("PROCEDURE", "FUNCTION", "TASK", "ALERT")
    return statement.word in ("CREATE", "WITH", "ALTER") and bool(statement.copy().skip_past(*kinds))


class Blocks:
    """Semicolons split a block too, so a statement may begin with the words that open one."""

    def __init__(self) -> None:
        # For each open block, why its statements may not run. Empty where they do.
        self._open: list[str] = []
        self._next_is_routine = False

    @property
    def doubt(self) -> str:
        return ROUTINE if self._next_is_routine else next(filter(None, self._open), "")

    def enter(self, statement: ScriptStatement) -> None:
        """Takes such words from the start of a statement."""
        while self._step(statement):
            if len(self._open) > MAX_DEPTH:
                advice = "Close each with END"
                raise refuse(statement.place, f"blocks nest more than {MAX_DEPTH} deep, which is the limit. {advice}")

    def _step(self, statement: ScriptStatement) -> bool:
        if statement.accept("BEGIN"):
            if not (statement.is_read or statement.accept("TRANSACTION", "WORK", "NAME")):
                self._begin()
        elif statement.accept("IF", "CASE", "FOR", "WHILE"):
            self._open.append(_CONDITION)
            statement.skip_past("THEN", "DO", "LOOP")
        elif statement.accept("LOOP", "REPEAT"):
            self._open.append(_CONDITION)
        elif statement.accept("ELSEIF", "WHEN"):
            return bool(statement.skip_past("THEN"))
        elif statement.accept("EXCEPTION"):
            self._open[-1:] = [_HANDLER]
        elif statement.accept("END", "UNTIL"):
            del self._open[-1:]
            statement.accept("IF", "CASE", "FOR", "WHILE", "LOOP", "REPEAT")
        elif statement.accept(*_JINJA_TAGS):
            if statement.word in ("IF", "FOR", "MACRO"):
                self._open.append(_CONDITION)
            elif statement.word in ("ENDIF", "ENDFOR", "ENDMACRO"):
                del self._open[-1:]
            return bool(statement.skip_past(*_JINJA_ENDS))
        elif defines_routine(statement) and (body := statement.skip_past("AS DECLARE", "AS BEGIN", "THEN BEGIN")):
            self._next_is_routine = True
            if body != "AS DECLARE":
                self._begin()
        else:
            return bool(statement.accept("ELSE", "DECLARE"))
        return True

    def _begin(self) -> None:
        self._open.append(ROUTINE if self._next_is_routine else "")
        self._next_is_routine = False
