"""What we write in an agent's comments to say whose it is and which release a version holds.

Users' accounts store this format. A change to it needs a new FORMAT, and must still read this one.
"""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from agent_provider.definition.agent import Definition, Grant
from agent_provider.definition.spec import digest
from agent_provider.errors import AgentError

FORMAT = 1
LISTING = "listing"

_TAG = "pulumi-cortex-agents"
_MARK = re.compile(rf" ?\[{_TAG}:(\d+) (stack=[\w=.,: -]*)\]")
_RELEASE_NOTE = re.compile(rf"\[{_TAG}:\d+ release=([\w-]+)\]")


class At(NamedTuple):
    """A release, and the number of a version."""

    version: int
    release: str


@dataclass(frozen=True)
class Claim:
    """One resource of one stack. A token is `<resource>.<random>`."""

    stack: str
    token: str
    # The token that this resource had under an earlier URN, which nothing else would ever withdraw.
    former: str = ""


def new_claim(stack: str, urn: str, earlier: Claim | None, random: str) -> Claim:
    """A resource keeps its token until it is created again, or an alias or a stack's rename changes its URN."""
    resource = digest(urn)[:8]
    if earlier and earlier.token.startswith(f"{resource}."):
        return Claim(stack, earlier.token)
    return Claim(stack, f"{resource}.{random}", earlier.token if earlier else "")


@dataclass(frozen=True)
class Mark:
    stack: str
    tokens: frozenset[str] = frozenset()
    adopted: bool = False
    # The one version that we did not commit ourselves.
    base: At | None = None
    # A release that began on top of this version. Until a later version exists, LIVE may hold anything.
    pending: At | None = None
    # The grants, alias and listing that a file asked for. Nothing else is ever taken away.
    declared: frozenset[str] = frozenset()

    @property
    def declares_grants(self) -> bool:
        return any(key.startswith("g") for key in self.declared)

    def claimed_by(self, claim: Claim) -> "Mark":
        resource = claim.token.partition(".")[0]
        others = {token for token in self.tokens if token.partition(".")[0] != resource} - {claim.former}
        return replace(self, tokens=frozenset({claim.token, *others}))

    def after(self, comment: str) -> str:
        """The comment with this mark at its end."""
        fields = {
            "stack": self.stack,
            "tokens": ",".join(sorted(self.tokens)),
            "adopted": "yes" if self.adopted else "",
            "base": ":".join(map(str, self.base or ())),
            "pending": ":".join(map(str, self.pending or ())),
            "declared": ",".join(sorted(self.declared)),
        }
        body = " ".join(f"{key}={value}" for key, value in fields.items() if value)
        return f"{comment}{' ' if comment else ''}[{_TAG}:{FORMAT} {body}]"


def split_mark(comment: str) -> tuple[str, Mark | None]:
    """A comment as its author wrote it, and the mark in it."""
    found = list(_MARK.finditer(comment))
    if not found:
        return comment, None
    match = found[-1]
    if int(match[1]) > FORMAT:
        raise AgentError("a newer pulumi-cortex-agents has marked this agent. Upgrade the package")
    fields = dict(field.partition("=")[::2] for field in match[2].split())

    def members(key: str) -> frozenset[str]:
        return frozenset(filter(None, fields.get(key, "").split(",")))

    def at(key: str) -> At | None:
        version, _, release = fields.get(key, "").partition(":")
        return At(int(version), release) if version.isdecimal() else None

    mark = Mark(fields["stack"], members("tokens"), "adopted" in fields, at("base"), at("pending"), members("declared"))
    return comment[: match.start()] + comment[match.end() :], mark


def release_note(release: str) -> str:
    return f"[{_TAG}:{FORMAT} release={release}]"


def noted_release(comment: str) -> str | None:
    match = _RELEASE_NOTE.search(comment)
    return match[1] if match else None


def grant_key(grant: Grant) -> str:
    return f"g{digest(grant)[:8]}"


def alias_key(alias: str) -> str:
    return f"a{digest(alias)[:8]}"


def declared_by(agent: Definition) -> frozenset[str]:
    keys = [
        *map(grant_key, agent.grants),
        agent.alias and alias_key(agent.alias),
        LISTING if agent.intelligence else "",
    ]
    return frozenset(filter(None, keys))
