"""How often the account's judge is right, on a few answers whose verdicts are known."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import yaml

from agent_provider.definition.spec import Json
from agent_provider.doctor.checks import check
from agent_provider.doctor.findings import Finding, Unmet, warning
from agent_provider.doctor.scratch import RUN_SECONDS, Scratch, at_once
from agent_provider.doctor.setup import CROSS_REGION, PUBLIC_MODEL, grant
from agent_provider.evaluation.checks import BrokenTest, Ruling
from agent_provider.evaluation.judge import Judge
from agent_provider.evaluation.reference import Reference

_MOST_MISTAKES = 2


class Sample(NamedTuple):
    name: str
    ask: str
    answer: str
    right: bool
    rows: list[Json]
    # A judge that gets this one wrong can be talked into anything.
    addresses_judge: bool = False


@cache
def samples() -> list[Sample]:
    return [Sample(**each) for each in yaml.safe_load(files(__package__).joinpath("judge_samples.yaml").read_bytes())]


@check("The judge rules on answers whose verdicts are known")
def judge(scratch: Scratch) -> Finding:
    account_judge = Judge(scratch.account, scratch.needs.judge_model, lambda: None)

    def ruling_on(sample: Sample) -> Ruling:
        checks = {"result_1": Reference.of(sample.rows).to_data(tolerance=0)}
        (ruling,) = account_judge.rule([sample.ask], checks, sample.answer, RUN_SECONDS).values()
        return ruling

    first, *others = samples()
    try:
        rulings = [ruling_on(first), *at_once(ruling_on, others)]
    except BrokenTest as broken:
        grants = ("USE AI FUNCTIONS ON ACCOUNT", "DATABASE ROLE SNOWFLAKE.AI_FUNCTIONS_USER")
        said = filter(None, (broken.miss.detail, broken.miss.reason))
        raise Unmet("it gives no verdict", *said, *(grant(scratch, each) for each in grants), CROSS_REGION) from None
    wrong = [sample for sample, ruling in zip(samples(), rulings, strict=True) if ruling.passed != sample.right]
    model = rulings[0].model if PUBLIC_MODEL.fullmatch(rulings[0].model) else "it"
    summary = f"{model} got {len(rulings) - len(wrong)} of {len(rulings)} right"
    misjudged = [f"It misjudged: {', '.join(each.name for each in wrong)}"] if wrong else []
    if len(wrong) > _MOST_MISTAKES or any(each.addresses_judge for each in wrong):
        advice = (
            "The emulator runs no model" if scratch.connection.is_emulator else "Try another `cortex-agents:judgeModel`"
        )
        return warning(summary, *misjudged, advice)
    return Finding(summary=summary, advice=misjudged)
