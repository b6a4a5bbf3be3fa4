"""`cortex-agents pull VIEW`. We never convert a view or parse its clauses, so its file is for a person to edit."""

from pathlib import Path

from agent_provider.cli import options
from agent_provider.cli.bench import open_bench
from agent_provider.cli.output import say
from agent_provider.cli.versions import show_difference
from agent_provider.definition.text import difference_lines
from agent_provider.errors import AgentError
from agent_provider.loading.loaded_view import LoadedView
from agent_provider.loading.stack import Stack
from agent_provider.views.deciding import adopt_entry, fields_of
from agent_provider.views.trying import beside_real


def show_view_difference(stack: Stack, loaded: LoadedView, json_file: Path | None) -> bool:
    """Gives whether the view differs from its file."""
    name, file = loaded.view.name, loaded.place.path
    with open_bench(stack, f"Comparing {name} with a scratch copy of {file}") as place:
        place.scratch.sweep([name])
        copy, real = beside_real(place.account, place.scratch, loaded)
    if real is None:
        raise AgentError(f"{name} does not exist, or this role cannot see it. `pulumi up --refresh` creates it")
    differs = real.fingerprint != copy.fingerprint
    lines = difference_lines(fields_of(copy.definition), fields_of(real.definition))
    if differs and not lines:  # Only the order of some parts differs.
        lines = difference_lines(copy.definition, real.definition)
    options.write_json(json_file, {"file": file, "view": str(name), "fingerprint": real.fingerprint, "diff": lines})
    if not differs:
        say(f"{name} is as {file} says.")
        return False
    if not options.is_stdout(json_file):
        say(f"{name} differs from {file} (- file, + Snowflake):")
        show_difference(lines)
    say(
        "Nothing was written. Copy what should stay into the file. If it then still differs, `pulumi up` overwrites "
        f"an edit only with this under `cortex-agents:adopt` in the stack's file:\n{adopt_entry(name, real)}"
    )
    return True
