"""What an agent's versions say about each other: which were withdrawn, and whether a rollback stands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from agent_provider.definition.agent import spec_digest_of
from agent_provider.deployed.evidence import Knowledge
from agent_provider.deployed.mark import Mark, RollbackIntent
from agent_provider.deployed.note import Origin
from agent_provider.deployed.picture import Kind, StandingRollback, Version, Withdrawal


def told(versions: Sequence[Version], mark: Mark | None) -> list[Version]:
    """The versions, with what only the others can tell of each."""
    taken_over = _served_at_take_over(versions) if mark and mark.adopted and not mark.base else 0
    result = []
    served: Version | None = None
    for earlier, version in pairwise([versions[0], *versions]):
        if version.kind == Kind.FOREIGN and version.number == taken_over:
            version = replace(version, kind=Kind.TAKEN_OVER, description="taken over", is_edit=False, by_hand=False)
        elif version.kind == Kind.UNFINISHED and version.spec.differs_from(version.claimed | earlier.spec):
            version = replace(version, is_edit=True, by_hand=True)  # A draft was saved just before our COMMIT.
        elif served and _only_views_differ(version, served):
            description = version.description.replace("release", "release for a view", 1)
            version = replace(version, same_spec_as=served.number, description=description)
        served = served if version.is_unpublished or version.kind == Kind.UNFINISHED else version
        result.append(version)
    withdrawn = _withdrawals(result)
    return [replace(each, withdrawn=withdrawn[each.number]) if each.number in withdrawn else each for each in result]


def _only_views_differ(version: Version, served: Version) -> bool:
    is_release = version.note is not None and version.note.origin == Origin.RELEASE
    return is_release and version.spec_id == served.spec_id and version.pairing != served.pairing


def _served_at_take_over(versions: Sequence[Version]) -> int:
    """For a take-over that overwrote the spec, and so has no base in the mark."""
    noted = [(each, each.note) for each in versions if each.note]
    if not noted or noted[0][0].kind == Kind.TAKEN_OVER:
        return 0
    first, note = noted[0]
    return note.served_before or first.number - 1


def _withdrawals(versions: Sequence[Version]) -> dict[int, Withdrawal]:
    """Going back to an earlier version withdraws every other spec that has been served since, in all its versions."""
    withdrawn: dict[int, Withdrawal] = {}
    labelled = {each.number for each in versions if each.claimed}
    copied_from: dict[int, int] = {}
    standing: list[Version] = []
    holders: defaultdict[str, list[Version]] = defaultdict(list)

    def digests(version: Version) -> frozenset[str]:
        return (version.claimed or version.spec).digests

    def original(number: int) -> int:
        return copied_from.get(number, number)

    def twins(these: Iterable[str]) -> list[Version]:
        return [twin for each in these for twin in holders[each] if twin.number not in withdrawn]

    def withdraw(gone: Iterable[Version], why: Withdrawal, sparing: Version) -> None:
        for each in gone:
            if digests(each).isdisjoint(digests(sparing)):
                for twin in (each, *twins(digests(each))):
                    withdrawn.setdefault(twin.number, why)

    def go_back(to: int, why: Withdrawal, version: Version) -> None:
        since = list(takewhile(lambda each: each.number > to, reversed(standing)))
        del standing[len(standing) - len(since) :]
        # Going forward again, after a false alarm, says nothing against the older spec that a rollback had served.
        news = (each for each in since if original(each.number) > original(to))
        withdraw((each for each in news if each.number not in withdrawn), why, version)

    for version in versions:
        note = version.note
        if note and version.kind == Kind.ROLLBACK:
            copied_from[version.number] = original(note.returns_to)
            go_back(note.returns_to, Withdrawal.ROLLED_BACK, version)
            if note.served_before not in labelled:  # The version that it left has been dropped, or has lost its note.
                withdraw(twins([spec_digest_of(note.rolled_back_spec_id)]), Withdrawal.ROLLED_BACK, version)
        elif note and version.kind == Kind.RELEASED:
            if note.served_before:  # Somebody had pinned the default to that one.
                go_back(note.served_before, Withdrawal.ROLLED_BACK, version)
            good = [each.number for each in twins(digests(version)) if each.is_good]
            if returns_to := max(good, default=note.returns_to):
                go_back(returns_to, Withdrawal.REVERTED, version)
        elif version.kind == Kind.UNDONE and standing:
            withdraw(twins(digests(version)), Withdrawal.UNDONE, standing[-1])
        if not version.is_unpublished and version.kind != Kind.UNFINISHED:
            standing.append(version)
            for each in digests(version):
                holders[each].append(version)
    return withdrawn


def standing_rollback(versions: Sequence[Version], knowledge: Knowledge) -> StandingRollback | None:
    """One that only took back somebody's edit, or an earlier rollback, leaves the files nothing to answer."""
    since = list(takewhile(lambda each: not each.accepted, reversed(versions)))
    rollbacks = [(each, each.note) for each in since if each.note and each.kind == Kind.ROLLBACK]
    if not rollbacks:
        return None
    latest, note = rollbacks[0]
    numbers = {each.number for each, _ in rollbacks}
    left = [each.spec_id for each in versions[: -len(since)][-1:]]
    left += [each.rolled_back_spec_id for _, each in rollbacks if each.served_before not in numbers]
    left += [knowledge.accepted_spec_id for each in since if each.number == knowledge.accepted]
    spec_ids = frozenset(each for each in left if each and not latest.claimed.matches(spec_digest_of(each)))
    earlier = (each.spec_id for each in versions if each.withdrawn == Withdrawal.ROLLED_BACK)
    return StandingRollback(latest, note.returns_to, spec_ids.union(earlier)) if spec_ids else None


def unfinished_rollback(versions: Sequence[Version], mark: Mark | None) -> RollbackIntent | None:
    intent = mark.rollback if mark else None
    if intent is None or all(each.number != intent.target for each in versions):
        return None  # With its target dropped, it can only be abandoned.
    return None if any(each.number > intent.last and each.kind == Kind.ROLLBACK for each in versions) else intent
