"""Releasing semantic views. The checks work on copies of the stack's files: we know no other table that it may read."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import yaml

from agent_provider.definition.agent import Grant
from agent_provider.definition.view import Form, View, yaml_entries
from agent_provider.doctor.analyst import count_rows
from agent_provider.doctor.checks import DoctorCheck, check
from agent_provider.doctor.findings import Finding, Health, Unmet, expect, follows, skipped, warning
from agent_provider.doctor.needs import Needs, Schema
from agent_provider.doctor.scratch import Scratch, ViewRefused
from agent_provider.doctor.setup import grant, numbered, reach
from agent_provider.errors import AgentError
from agent_provider.loading.sql_words import SqlFile
from agent_provider.snowflake import views
from agent_provider.snowflake.access_sql import readable
from agent_provider.snowflake.session import FORBIDDEN, Interrupted
from agent_provider.snowflake.sql import identifier
from agent_provider.views.scratch import COMMAND

_NO_RELEASE = "A release of a view in this form may fail, or not do what it says"
_NO_VIEW = "needs a schema in which the role can create and read a view"
_DESCRIPTION = "Altered by cortex-agents doctor"


def _clause_at(view: View, keyword: str) -> int:
    """Where the first such word stands outside brackets, comments and strings, or else the end."""
    words = next(SqlFile("", view.source).statements()).words if view.form == "sql" else []
    found = (word.start for word in words if word.depth == 0 and re.fullmatch(keyword, word.text.upper()))
    return next(found, len(view.source))


def without_extension(view: View) -> View:
    return replace(view, source=view.source[: _clause_at(view, "WITH")])


def _extended(among: Iterable[View]) -> list[View]:
    return [view for view in among if view != without_extension(view)]


def described_anew(view: View) -> View:
    """A real change that no query can notice."""
    if view.form == "sql":
        later = r"MAX_STALENESS|EXECUTE|AI_\w+|WITH"  # The order of the clauses matters.
        before, after = view.source[: _clause_at(view, f"COMMENT|{later}")], view.source[_clause_at(view, later) :]
        return replace(view, source=f"{before}\nCOMMENT = '{_DESCRIPTION}' {after}")
    kept = [entry for entry in yaml_entries(view.source) if entry[0].value != "description"]
    root = yaml.MappingNode("tag:yaml.org,2002:map", [*kept, *yaml_entries(f"description: {_DESCRIPTION}")])
    return replace(view, source=yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True))


def _can_create(schema: Schema, scratch: Scratch) -> Finding | None:
    ours = [view for view in scratch.needs.views if view.name[:2] == schema]
    create = grant(scratch, f"CREATE SEMANTIC VIEW ON SCHEMA {readable(*schema)}")
    owners = views.owners_in(scratch.account, schema)
    if owners is None:
        fixes = (f"CREATE SCHEMA IF NOT EXISTS {readable(*schema)};", *reach(scratch, schema), create)
        raise Unmet("the schema does not exist, or the role cannot see it", *fixes)
    try:
        scratch.view(without_extension(ours[0]))
    except ViewRefused as refused:
        if refused.code == FORBIDDEN:
            fixes = (create, grant(scratch, f"SELECT ON TABLE <each table under {ours[0].name}>"))
            raise Unmet("the role lacks CREATE SEMANTIC VIEW, or SELECT on a table", *fixes) from None
        raise
    role = scratch.account.identity.role
    takes = [
        f"GRANT OWNERSHIP ON SEMANTIC VIEW {readable(*view.name)} TO ROLE {readable(role)} COPY CURRENT GRANTS;"
        for view in ours
        if owners.get(view.name.name, role) != role
    ]
    drops = [f"DROP SEMANTIC VIEW {readable(*schema, name)};" for name in owners if f"_GATE_{COMMAND}_" in name]
    troubles = [f"another role owns {len(takes)} of the stack's views there"] if takes else []
    troubles += ["it holds scratch views of a command that was killed, or is still running"] if drops else []
    return warning(", and ".join(troubles), *takes, *drops) if troubles else None


@check("CREATE OR ALTER SEMANTIC VIEW takes WITH EXTENSION", views=1)
def view_extension(scratch: Scratch) -> Finding:
    if not (extended := _extended(scratch.usable_views)):
        return skipped(_NO_VIEW)
    copy = scratch.view(without_extension(extended[0]))  # So that a refusal is about that clause alone.
    try:
        scratch.alter_view(copy, extended[0])
    except ViewRefused as refused:
        names = ", ".join(str(view.name) for view in _extended(scratch.needs.views))
        advice = (
            f"No release can write {names}. Remove WITH EXTENSION (...) from each file, or keep what it holds by "
            "writing the view as YAML, which SYSTEM$READ_YAML_FROM_SEMANTIC_VIEW gives"
        )
        return Finding(Health.FAILED, refused.summary, [*refused.advice, advice], {"alter_takes_extension": False})
    return follows(alter_takes_extension=True)


def _created(view: View, scratch: Scratch) -> Finding:
    account, schema = scratch.account, view.name[:2]
    first, second = scratch.view(view), scratch.view(view)
    owner = (views.owners_in(account, schema) or {}).get(first.name.name)
    expect(owner is not None, "SHOW SEMANTIC VIEWS does not list it under the name that we gave it")
    expect(owner == account.identity.role, "SHOW SEMANTIC VIEWS does not name the role as its owner")
    expect(views.look(account, first.name), "one that exists is taken for absent")
    by_short_name = f"SHOW GRANTS ON SEMANTIC VIEW {identifier(first.name.name)}"
    expect(not scratch.refusal(by_short_name, account.session(schema=schema)), "its session has another current schema")
    expect(first.fingerprint == second.fingerprint, "two copies of one file do not read back the same")
    views.drop(account, second.name)
    expect(views.look(account, second.name) is None, "one that was dropped is still there")
    return follows(reads_yaml_by=scratch.reads_yaml_by(first.name))


def _altered(view: View, scratch: Scratch) -> Finding | None:
    def access() -> tuple[str | None, frozenset[Grant]]:
        owners = views.owners_in(account, view.name[:2]) or {}
        return owners.get(copy.name.name), views.grants_on(account, copy.name)

    account, copy, trouble = scratch.account, scratch.view(view), None
    to_itself = Grant("REFERENCES", (account.identity.role,))  # Which shows the copy to nobody else.
    try:
        views.set_grant(account, copy.name, to_itself, granted=True)
    except Interrupted:
        raise
    except AgentError as error:
        trouble = warning("the role cannot grant on its own view, so neither can a release", str(error))
    before = access()
    expect(trouble or to_itself in before[1], "SHOW GRANTS does not show a grant that was made")
    expect(scratch.alter_view(copy, described_anew(view)) != copy.fingerprint, "a change does not show when it is read")
    expect(scratch.alter_view(copy, view) == copy.fingerprint, "it does not read back as a fresh copy of its file does")
    expect(access() == before, "it does not keep its owner and grants")
    return trouble


def _asked(view: View, scratch: Scratch) -> Finding:
    return count_rows(scratch, scratch.view(view).name, copy_of=view.name)


def schema_checks(needs: Needs) -> dict[Schema, DoctorCheck]:
    return {
        schema: DoctorCheck(
            f"view_schema_{index}",
            f"The role can create semantic views in {numbered('view schema', index, len(needs.view_schemas))}",
            partial(_can_create, schema),
            views=1,
        )
        for index, schema in enumerate(needs.view_schemas, 1)
    }


def extension_checks(needs: Needs) -> list[DoctorCheck]:
    return [view_extension] if _extended(needs.views) else []


def _on_sample(form: Form, action: Callable[[View, Scratch], Finding | None], scratch: Scratch) -> Finding | None:
    usable = [view for view in scratch.usable_views if view.form == form]
    return action((_extended(usable) or usable)[0], scratch) if usable else skipped(_NO_VIEW)


def form_checks(needs: Needs) -> list[DoctorCheck]:
    steps = [
        ("created", "is created, listed, read and dropped", _created, 2, 0),
        ("altered", "is altered in place", _altered, 1, 0),
        ("asked", "answers a temporary agent", _asked, 1, 2),
    ]
    return [
        DoctorCheck(
            f"{form}_view_{key}",
            f"A scratch view in {form.upper()} {title}",
            partial(_on_sample, form, action),
            _NO_RELEASE,
            views=copies,
            temporaries=runs,
            runs=runs,
        )
        for form in sorted({view.form for view in needs.views})
        for key, title, action, copies, runs in steps
    ]
