"""What people do to an agent in Snowflake, and what its users have. This reads only the emulator's store."""

import itertools
import json
from contextlib import suppress

from agent_provider.emulator.lexer import Refusal
from agent_provider.errors import AgentError
from support import on_call
from support.samples import NAME, edit_live

TAG = "GOV.TAGS.TEAM"

_numbers = itertools.count()


def response_of(spec_text):
    return spec_text and json.loads(spec_text)["instructions"]["response"]


def facets(agent):
    """`live` is what a caller gets under the reading that callers get LIVE."""
    if agent is None:
        return {}
    default = response_of(agent.live if agent.commits == 1 and agent.live else agent.default_spec())
    alias = agent.version("PRODUCTION")
    return {
        "default": default,
        "live": response_of(agent.live) or default,
        "comment": agent.comment or "",
        "grant": ["USAGE", "ROLE", "DECLARED"] in agent.grants,
        "tag": next((tag[-1] for tag in agent.tags), None),
        "alias": alias and response_of(alias.spec),
    }


def facets_of(file):
    """Those that it declares."""
    response = file["spec"]["instructions"]["response"]
    entries = {"grant": "grants" in file, "tag": file.get("tags", {}).get(TAG), "alias": "alias" in file and response}
    whole = {"default": response, "live": response, "comment": file.get("comment", "")}
    return whole | {facet: value for facet, value in entries.items() if value}


def fresh(word):
    return f"{word}{next(_numbers)}"


def _alter(emulator, clause):
    emulator.sql(f"ALTER AGENT {NAME} {clause}")


def _version(emulator, position):
    return emulator.agent(NAME).versions[position].name


# Each gives the facets that it has decided.


def save_draft(emulator):
    edit_live(emulator, fresh("draft"))
    return ["live"]


def publish(emulator):
    emulator.publish(NAME)
    return ["default"]


def edit_and_publish(emulator):
    edit_live(emulator, fresh("theirs"))
    return publish(emulator)


def pin_oldest_version(emulator):
    _alter(emulator, f"SET DEFAULT_VERSION = '{_version(emulator, 0)}'")
    return ["default"] if len(emulator.agent(NAME).versions) > 1 else []


def drop_oldest_version(emulator):
    _alter(emulator, f"DROP VERSION {_version(emulator, 0)}")
    return []


def drop_newest_version(emulator):
    _alter(emulator, f"DROP VERSION {_version(emulator, -1)}")
    return []


def revoke(emulator):
    emulator.sql(f"REVOKE USAGE ON AGENT {NAME} FROM ROLE DECLARED")
    return ["grant"]


def grant_to_others(emulator):
    emulator.sql(f"GRANT MONITOR ON AGENT {NAME} TO ROLE FINANCE")
    return []


def change_tag(emulator):
    _alter(emulator, f"SET TAG {TAG} = '{fresh('theirs')}'")
    return ["tag"]


def change_comment(emulator):
    _alter(emulator, f"SET COMMENT = '{fresh('theirs')}'")
    return ["comment"]


def move_alias_back(emulator):
    _alter(emulator, "MODIFY VERSION production UNSET ALIAS")
    _alter(emulator, f"MODIFY VERSION {_version(emulator, 0)} SET ALIAS = production")
    return ["alias"]


def roll_back(emulator):
    statements = list(emulator.statements)
    try:
        return ["default", "live"] if on_call.rollback(emulator) else []
    except AgentError as error:
        assert "again to finish it" not in str(error), error  # It may refuse, and once it has begun it must win.
        return []
    finally:
        emulator.statements[:] = statements


ACTIONS = [save_draft, publish, edit_and_publish, pin_oldest_version, drop_oldest_version, drop_newest_version]
ACTIONS += [revoke, grant_to_others, change_tag, change_comment, move_alias_back, roll_back]


def do(action, emulator):
    """The facets that it decided, and those that it only changed, each with its value."""
    before, decided = facets(emulator.agent(NAME)), []
    if before:
        with suppress(Refusal):
            decided = action(emulator)
    after = facets(emulator.agent(NAME))
    return {facet: after[facet] for facet in decided}, {f: value for f, value in after.items() if value != before[f]}
