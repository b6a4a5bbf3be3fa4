"""Whether the account is set up for a stack. Each failure comes with the statement that fixes it."""

import json
import re
from functools import partial

from agent_provider.definition.credentials import CONNECTION_KEY
from agent_provider.definition.names import parse_identifier
from agent_provider.doctor.checks import DoctorCheck, check
from agent_provider.doctor.findings import Finding, Unmet, skipped, warning
from agent_provider.doctor.needs import Needs, Schema
from agent_provider.doctor.scratch import PREFIX, RunFailed, Scratch, StatementRefused, saying
from agent_provider.snowflake.access_sql import grant_model, grant_to, readable
from agent_provider.snowflake.session import FORBIDDEN, NOT_FOUND, LoginFailed, Session
from agent_provider.snowflake.sql import identifier, literal

NO_SCHEMA = "the schema does not exist, or the role cannot see it"

CROSS_REGION = "ALTER ACCOUNT SET CORTEX_ENABLED_CROSS_REGION = 'ANY_REGION';  -- Or a narrower value, such as AWS_EU."
# Any other model may be a customer's own, and its name stays out of the report.
PUBLIC_MODEL = re.compile(r"auto|(claude|gemini|openai)-[a-z0-9.-]+")


def grant(scratch: Scratch, what: str, role: str = "") -> str:
    return grant_to(role or scratch.account.identity.role, what)


def _user(scratch: Scratch) -> str:
    return readable(scratch.account.identity.user)


def reach(scratch: Scratch, schema: Schema, role: str = "") -> list[str]:
    return [
        grant(scratch, f"USAGE ON {on}", role)
        for on in (f"DATABASE {readable(schema[0])}", f"SCHEMA {readable(*schema)}")
    ]


def current_warehouse(scratch: Scratch, session: Session | None = None) -> str | None:
    name: str | None = scratch.sql("SELECT CURRENT_WAREHOUSE()", session)[0]["CURRENT_WAREHOUSE()"]
    return name


def _warehouse_fix(scratch: Scratch, name: str) -> list[str]:
    create = f"CREATE WAREHOUSE IF NOT EXISTS {readable(name)} WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60;"
    return [create, grant(scratch, f"USAGE ON WAREHOUSE {readable(name)}")]


@check("The connection logs in")
def login(scratch: Scratch) -> None:
    _ = scratch.account.identity


@check("The session has one role, made for deploying", optional=True)
def role(scratch: Scratch) -> Finding | None:
    if scratch.account.identity.role in ("ACCOUNTADMIN", "PUBLIC"):
        return warning(
            "it is one of Snowflake's own roles, and would own every agent",
            f"Create a deploy role, and run `pulumi config set --path {CONNECTION_KEY}.role ROLE`",
        )
    (secondary,) = scratch.sql("SELECT CURRENT_SECONDARY_ROLES()")[0].values()
    if json.loads(secondary)["roles"]:
        return warning(
            "secondary roles are active, so this stack can change whatever the user's other roles can",
            f"ALTER USER {_user(scratch)} SET DEFAULT_SECONDARY_ROLES = ();",
        )
    return None


@check("The session has a warehouse")
def warehouse(scratch: Scratch) -> None:
    if current_warehouse(scratch):
        return
    if wanted := scratch.connection.parameters.get("warehouse"):
        summary = "the connection's warehouse does not exist, or the role may not use it"
        raise Unmet(summary, *_warehouse_fix(scratch, parse_identifier(wanted)))
    raise Unmet(
        "the connection names none, and the user has no default that the role may use",
        f"Run `pulumi config set --path {CONNECTION_KEY}.warehouse WAREHOUSE`",
        grant(scratch, "USAGE ON WAREHOUSE <warehouse>"),
    )


@check("The user has a default warehouse, for tools that name none", optional=True)
def default_warehouse(scratch: Scratch) -> None:
    rows = scratch.sql(f"DESCRIBE USER {identifier(scratch.account.identity.user)}")
    if {row["property"]: row["value"] for row in rows}["DEFAULT_WAREHOUSE"] in (None, "", "null"):
        name = current_warehouse(scratch)
        fix = f"ALTER USER {_user(scratch)} SET DEFAULT_WAREHOUSE = {readable(name) if name else '<warehouse>'};"
        raise Unmet("it has none", fix)


@check("The role can see the warehouses that tools name")
def tool_warehouses(scratch: Scratch) -> Finding | None:
    wanted = scratch.needs.tool_warehouses
    found = {row["name"] for name in wanted for row in scratch.sql(f"SHOW WAREHOUSES LIKE {literal(name)}")}
    if missing := [name for name in wanted if name not in found]:
        fixes = (fix for name in missing for fix in _warehouse_fix(scratch, name))
        raise Unmet(f"{len(missing)} of {len(wanted)} cannot be seen", *fixes)
    return None if wanted else skipped("no tool names one")


@check("Cross-region inference is on", optional=True)
def cross_region(scratch: Scratch) -> None:
    if scratch.sql("SHOW PARAMETERS LIKE 'CORTEX_ENABLED_CROSS_REGION' IN ACCOUNT")[0]["value"].upper() == "DISABLED":
        raise Unmet("it is off, so only the models of the account's own region can run", CROSS_REGION)


def _can_create(schema: Schema, scratch: Scratch) -> Finding | None:
    create = grant(scratch, f"CREATE AGENT ON SCHEMA {readable(*schema)}")
    try:
        found = scratch.sql(f"SHOW AGENTS LIKE {literal(PREFIX + '%')} IN SCHEMA {identifier(*schema)}")
        scratch.agent(name=scratch.name(schema=schema))
    except StatementRefused as refused:
        if refused.code in NOT_FOUND:
            fixes = (f"CREATE SCHEMA IF NOT EXISTS {readable(*schema)};", *reach(scratch, schema), create)
            raise Unmet(NO_SCHEMA, *fixes) from None
        if refused.code == FORBIDDEN:
            raise Unmet("the role lacks CREATE AGENT", create) from None
        raise
    left = [row["name"] for row in found if row["name"].startswith(PREFIX) and scratch.prefix not in row["name"]]
    drops = (f"DROP AGENT {readable(*schema, name)};" for name in left)
    return warning("it holds scratch agents of a doctor that was killed, or is still running", *drops) if left else None


def _can_test_as(name: str, scratch: Scratch) -> Finding | None:
    session = scratch.account.session(name)
    try:
        has_warehouse = current_warehouse(scratch, session)
        scratch.temporary(session=session)
    except LoginFailed as error:
        raise Unmet(
            "the user cannot log in as it", str(error), f"GRANT ROLE {readable(name)} TO USER {_user(scratch)};"
        ) from None
    except StatementRefused as refused:
        raise Unmet(refused.summary, *refused.advice, *reach(scratch, scratch.schema, name)) from None
    if has_warehouse:
        return None
    ours = current_warehouse(scratch)
    fix = grant(scratch, f"USAGE ON WAREHOUSE {readable(ours) if ours else '<warehouse>'}", name)
    return warning("its session has no warehouse, which reference queries need, and runs may", fix)


def _can_run(model: str, scratch: Scratch) -> None:
    try:
        scratch.temporary(saying("apple") | {"models": {"orchestration": model}}).run()
    except (RunFailed, StatementRefused) as failure:
        if "trial account" in failure.reason:
            fixes = ["Trial accounts cannot run agents. Until it is a paid one, set `gate` and `smoke` to false"]
        elif re.search(r"allowed model|not available|unknown model", failure.reason):
            fixes = [f"Correct the model {model!r} in the agents' files. If its name is right:", CROSS_REGION]
            fixes += [grant_model(scratch.account.identity.role, "all" if model == "auto" else model)]
        elif "No active warehouse" in failure.reason:
            fixes = ["Give the session a warehouse"]
        else:
            fixes = [grant(scratch, "DATABASE ROLE SNOWFLAKE.CORTEX_AGENT_USER")]
        raise Unmet(failure.summary, *failure.advice, *fixes) from None


def intelligence_object(scratch: Scratch) -> str | None:
    return next((str(row["name"]) for row in scratch.sql("SHOW SNOWFLAKE INTELLIGENCES")), None)


def numbered(noun: str, index: int, count: int) -> str:
    return f"{noun} {index} of {count}" if count > 1 else f"the {noun}"


def schema_checks(needs: Needs) -> dict[Schema, DoctorCheck]:
    return {
        schema: DoctorCheck(
            f"schema_{index}",
            f"The role can create agents in {numbered('schema', index, len(needs.schemas))}",
            partial(_can_create, schema),
            agents=1,
        )
        for index, schema in enumerate(needs.schemas, 1)
    }


def role_checks(needs: Needs) -> list[DoctorCheck]:
    return [
        DoctorCheck(
            f"case_role_{index}",
            f"The gate can ask cases as {numbered('test role', index, len(needs.roles))}",
            partial(_can_test_as, name),
            temporaries=1,
        )
        for index, name in enumerate(needs.roles, 1)
    ]


def model_checks(needs: Needs) -> list[DoctorCheck]:
    """`auto` comes first, and always: the other checks run on it."""
    return [
        DoctorCheck(
            f"model_{index}",
            f"An agent runs on the model {model if PUBLIC_MODEL.fullmatch(model) else f'number {index}'}",
            partial(_can_run, model),
            temporaries=1,
            runs=1,
        )
        for index, model in enumerate(dict.fromkeys(["auto", *needs.models]), 1)
    ]


SESSION_CHECKS = [role, warehouse, default_warehouse, tool_warehouses, cross_region]
