"""`cortex-agents init`."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import click

from agent_provider.loading.stack import AGENTS_FOLDER

_IGNORED = ".venv/\n.cortex-agents/\n__pycache__/\n"
# What Pulumi adds to a stack's file once somebody has used the example in place.
_KEYS = re.compile(rb"(?m)^(encryptionsalt|encryptedkey|secretsprovider):.*\n")
_NEXT = """\
  pulumi login --local       # unless you are logged in already
  pulumi stack init local    # may ask you to choose a passphrase for the stack's secrets
  pulumi up"""


def _example() -> Path:
    """A wheel carries the example project inside the package. In a checkout, it is the checkout."""
    package = Path(__file__).parents[2]
    return package / "example" if (package / "example").is_dir() else package.parent


@click.command("init")
def command() -> None:
    """Write an example project into this folder. Overwrites nothing."""
    _run(Path())


def _run(root: Path) -> None:
    example = _example()
    sources = [example / "Pulumi.yaml", example / "__main__.py", *sorted((example / "stacks").rglob("*.*"))]
    files = {source.relative_to(example).as_posix(): _KEYS.sub(b"", source.read_bytes()) for source in sources}
    if any((root / AGENTS_FOLDER).glob("*")):
        # The next `pulumi up` would deploy them beside the real ones.
        files = {path: content for path, content in files.items() if not path.startswith(AGENTS_FOLDER)}
    for path, content in (files | {".gitignore": _IGNORED.encode()}).items():
        target = root / path
        if target.exists() or target.is_symlink():
            click.echo(f"kept   {path}")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            click.echo(f"wrote  {path}")

    click.echo("\nNext, to deploy to the emulator:\n")
    if not (root / ".venv").exists():
        click.echo(f"  ln -s {shlex.quote(sys.prefix)} .venv    # Pulumi.yaml looks for this package there")
    if shutil.which("pulumi") is None:
        click.echo("  # Install the Pulumi CLI first: https://www.pulumi.com/docs/install/")
    click.echo(_NEXT)
