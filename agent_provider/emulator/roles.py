"""What roles hold: GRANT and REVOKE on anything but an agent, and SHOW GRANTS TO ROLE."""

import re
from collections.abc import Iterator

from agent_provider.emulator.context import DONE, Context, Rows, invalid, not_found
from agent_provider.emulator.lexer import Statement
from agent_provider.emulator.privileges import ROLE_KINDS, ROUTINE_KINDS, StoredGrant, hierarchy, parse_grants


def change(context: Context, statement: Statement, *, granting: bool) -> Rows:
    grants = parse_grants(statement, granting=granting)
    _, kind, name, arguments, grantee = grants[0]
    dotted = ".".join(name)
    is_other_kind = kind in ("TABLE", "VIEW") and (kind == "VIEW") != (dotted in context.script.views)
    is_other_routine = kind in ROUTINE_KINDS and arguments not in context.script.signatures_of(dotted)
    if (name and not context.can_see(*name)) or is_other_kind or is_other_routine:
        raise not_found(kind.capitalize(), name)
    if not context.can_see(grantee):
        raise not_found("Role", (grantee,))
    if granting and kind in ROLE_KINDS and grantee != "PUBLIC" and grantee in hierarchy([dotted], context.grants()):
        raise invalid("The grant would make a cycle of roles.")
    context.store.set_grants(grants, held=granting)
    return DONE


def _on_agents(context: Context) -> Iterator[StoredGrant]:
    for agent in filter(None, map(context.store.get, context.store.names())):
        for privilege, _, grantee in [["OWNERSHIP", "ROLE", agent.owner], *agent.grants]:
            yield StoredGrant(privilege, "CORTEX AGENT", agent.name, "", grantee)


def _row(context: Context, grant: StoredGrant) -> dict[str, str | None]:
    parts = (part if re.fullmatch(r"[A-Z_][A-Z0-9_$]*", part) else _quoted(part) for part in grant.name)
    return {
        "created_on": "2026-01-01 00:00:00.000 +0000",
        "privilege": grant.privilege,
        "granted_on": grant.kind.replace(" ", "_"),
        "name": (".".join(parts) or context.script.account) + f"({grant.arguments})" * (grant.kind in ROUTINE_KINDS),
        "granted_to": "DATABASE_ROLE" if "." in grant.grantee else "ROLE",
        "grantee_name": grant.grantee.rpartition(".")[2],  # Snowflake leaves out a database role's database.
        "grant_option": str(grant.privilege == "OWNERSHIP").lower(),
        "granted_by": "SECURITYADMIN",
    }


def _quoted(part: str) -> str:
    return '"' + part.replace('"', '""') + '"'


def show_grants_to(context: Context, statement: Statement) -> Rows:
    role = statement.identifier()
    whole = statement.accept("INCLUDE HIERARCHY")
    statement.end()
    if not context.can_see(role):
        raise not_found("Role", (role,))
    grants = context.grants()
    roles = hierarchy([role], grants) if whole else {role}
    # A database role is made with USAGE on its database.
    implied = (StoredGrant("USAGE", "DATABASE", (r.partition(".")[0],), "", r) for r in sorted(roles) if "." in r)
    held = (each for each in (*grants, *implied, *_on_agents(context)) if each.grantee in roles)
    return [_row(context, each) for each in held if not each.name or context.can_see(*each.name)]
