"""The base of every part of a script."""

from pydantic import BaseModel, ConfigDict


class ScriptPart(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True, coerce_numbers_to_str=True)


class Rule(ScriptPart):
    skip: int = 0
    times: int | None = None

    def fires(self) -> bool:
        """Count one match, and say whether the rule applies to it."""
        if self.skip:
            self.skip -= 1
            return False
        if self.times == 0:
            return False
        if self.times is not None:
            self.times -= 1
        return True
