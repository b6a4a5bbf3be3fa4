"""Semantic views, and agents whose answers depend on them."""

from agent_provider.emulator import Reply
from support.samples import analyst

VIEW = "DB.DATA.REVENUE"
OTHER = "DB.DATA.COSTS"
SMOKE = {"name": "margin", "ask": "What is the margin?", "expect": {"contains": "81%"}}
EVALS = [
    {"name": f"easy {number}", "ask": f"Question {number}?", "expect": {"contains": "fine"}} for number in range(5)
]
FORMS = ("sql", "yaml")


def ddl(metric="AVG", name=VIEW, more=""):
    return (
        f"CREATE OR REPLACE SEMANTIC VIEW {name}\n  TABLES (orders AS DB.DATA.ORDERS)\n"
        f"  METRICS (orders.margin AS {metric}(margin)){more};\n"
    )


def yaml_of(metric="AVG", name=VIEW):
    database, schema, name = name.split(".")
    return f"""\
name: {name}
database: {database}
schema: {schema}
tables:
  - name: orders
    base_table: {{database: DB, schema: DATA, table: ORDERS}}
    metrics:
      - name: margin
        expr: {metric}(margin)
"""


def view_file(metric="AVG", name=VIEW, form="sql", readers=()):
    """Its path and its text. `readers` are the roles that get SELECT."""
    path = f"stacks/views/{name.rpartition('.')[2].lower()}.{form}"
    if form == "yaml":
        return path, yaml_of(metric, name) + (f"grants: {{select: [{', '.join(readers)}]}}\n" if readers else "")
    return path, ddl(metric, name) + "".join(f"GRANT SELECT ON SEMANTIC VIEW {name} TO ROLE {r};\n" for r in readers)


def reader(response="one", view=VIEW, **file):
    return {"spec": analyst(response, view), "smoke": [SMOKE]} | file


def answer_from_views(emulator):
    """The margin is wrong on a view that takes MAX."""
    emulator.script.replies += [
        Reply(question="margin", view="MAX", text="It is 97%.", tools=["Revenue"]),
        Reply(question="margin", text="It is 81%.", tools=["Revenue"]),
        Reply(text="All is fine."),
    ]


def edit_view(emulator, metric, name=VIEW):
    """What saving it in Snowsight does, or a dbt run."""
    emulator.sql(ddl(metric, name).replace("OR REPLACE", "OR ALTER"))


def metric_of(emulator, name=VIEW):
    view = emulator.view(name)
    return view and view.definition.partition("(margin)")[0].split()[-1]


def copies_left(emulator):
    return [name for name in emulator.views() if "_GATE_" in name[2]]


def view_writes(statements):
    """Those that change a real view, or its grants."""
    verbs = ("CREATE", "CALL SYSTEM$CREATE", "DROP", "GRANT", "REVOKE")
    about_views = (each for each in statements if "SEMANTIC VIEW" in each or "SEMANTIC_VIEW_FROM" in each)
    return [each for each in about_views if each.startswith(verbs) and "_GATE_" not in each]
