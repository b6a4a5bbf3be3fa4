"""What changed in a stack's own settings, and which of those changes are risks."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from agent_provider.definition.names import parse_parts, spell
from agent_provider.definition.text import changed_fields
from agent_provider.loading.settings import AdoptEntry, Policy, Settings, ViewEntry
from agent_provider.review.changes import Difference, field_diff
from agent_provider.review.markdown import code, codes
from agent_provider.review.risks import Harm, Risk

# These show through the agents that they change.
_IN_AGENTS = ("vars", "overrides")


def _flat(model: BaseModel, prefix: str = "") -> dict[str, Any]:
    """Each key as a stack's file spells it, such as `policy.maxBudget.seconds`."""
    values: dict[str, Any] = {}
    for name, field in type(model).model_fields.items():
        key, value = prefix + (field.alias or name), getattr(model, name)
        if isinstance(value, BaseModel):
            values |= _flat(value, f"{key}.")
        elif isinstance(value, list):
            values[key] = [_set(_flat(item)) if isinstance(item, BaseModel) else item for item in value]
        elif key not in _IN_AGENTS:
            values[key] = value
    return values


def _set(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "")}


def setting_changes(old: Settings, new: Settings) -> Iterator[Difference]:
    before, after = _set(_flat(old)), _set(_flat(new))
    for key in changed_fields(before, after):
        yield Difference("setting", key, field_diff(before, after, key))


def setting_risks(old: Settings, new: Settings) -> Iterator[Risk]:
    turned_off = [
        (old.gate, new.gate, Harm.GATE_OFF, "A change will reach users before it has been tested."),
        (old.smoke, new.smoke, Harm.SMOKE_OFF, "The deployed agents will not be tested."),
        (old.evals, new.evals, Harm.EVALS_OFF, "The gate will not ask any agent's golden set."),
        (
            old.protect,
            new.protect,
            Harm.UNPROTECTED,
            "Removing a file would then delete its agent with no further step.",
        ),
    ]
    yield from (Risk(harm, text) for was, now, harm, text in turned_off if was and not now)
    if (old.update_strategy, new.update_strategy) == ("alter", "replace"):
        yield Risk(Harm.REPLACE_ON, "Each release will lose the agent's versions and its monitoring history.")
    if new.reveal_answers and not old.reveal_answers:
        yield Risk(Harm.REVEALED, "Agents' answers, which can hold business data, will be in logs and reports.")
    strictness = ["skip", "warn", None, "error"].index
    if strictness(new.references) < strictness(old.references):
        yield Risk(Harm.REFERENCES, "An agent can ship although an object that it needs is missing.")
    if old.smoke_role and new.smoke_role != old.smoke_role:
        now = code(spell(new.smoke_role)) if new.smoke_role else "the role that deploys"
        yield Risk(Harm.TEST_ROLE, f"Cases are asked as {now} instead of {code(spell(old.smoke_role))}.")
    if old.judge_model != new.judge_model:
        was, now = (code(side.judge_model) if side.judge_model else "the default model" for side in (old, new))
        yield Risk(Harm.JUDGE, f"Each `result` and `rubric` is judged by {now} instead of {was}.")
    for entry in new.adopt:
        if isinstance(entry, AdoptEntry) and (entry.overwrite or entry.from_stack) and entry not in old.adopt:
            how = "overwritten" if entry.overwrite else "taken from another stack"
            yield Risk(Harm.TAKEN_OVER, f"The existing agent {code(entry.name)} is {how}.")
        elif isinstance(entry, ViewEntry) and entry not in old.adopt:
            text = f"The existing view {code(entry.view)} is overwritten, and a view has no history to go back to."
            yield Risk(Harm.TAKEN_OVER, text)
    before, after, unset = _flat(old.policy), _flat(new.policy), _flat(Policy())
    for key in changed_fields(before, after):
        if how := _loosened(before[key], after[key], unset[key]):
            yield Risk(Harm.POLICY, f"`{key}` {how}.")


def _loosened(was: Any, now: Any, unset: Any) -> str:
    """A policy that is not set allows everything, so a key's default tells in which direction the key is looser."""
    if was == unset:
        return ""
    if isinstance(unset, list):  # It lists what is required or forbidden.
        kept = set(map(_as_name, now))
        dropped = [item for item in was if _as_name(item) not in kept]
        return f"no longer lists {codes(dropped)}" if dropped else ""
    if now == unset:
        return "is turned off" if isinstance(unset, bool) else "no longer limits anything"
    if isinstance(now, list):  # It lists what is allowed.
        added = [item for item in now if item not in was]
        return f"now allows {codes(added)}" if added else ""
    if isinstance(now, int | float):
        return f"goes from {was} to {now}" if now > was else ""
    return f"goes from {code(was)} to {code(now)}"


def _as_name(item: object) -> object:
    try:
        return parse_parts(str(item))
    except ValueError:
        return str(item)
