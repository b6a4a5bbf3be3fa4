"""LIST and GET of a version's folder, `snow://agent/<name>/versions/<version>/`."""

import hashlib
import json
import re

import yaml

from agent_provider.emulator.context import Context, Rows, invalid
from agent_provider.emulator.lexer import Statement

_PATH = re.compile(r'snow://agent/((?:"[^"]*"|[^"/])+)/versions/([^/]+)(?:/(.*))?', re.DOTALL)


class Download(list[dict[str, str | None]]):
    """The rows of a GET, with the file that the client is to fetch and the folder that it goes to."""

    def __init__(self, file: str, content: bytes, folder: str) -> None:
        super().__init__([{"file": file, "size": str(len(content)), "status": "DOWNLOADED", "message": ""}])
        self.file = file
        self.content = content
        self.folder = folder


def _spec_file(context: Context, path: str) -> tuple[str, bytes] | None:
    """The folder's one file, as its path and content. None if `path` asks for another."""
    readings = context.script.readings
    match = _PATH.fullmatch(path)
    if match is None or ('"' in match[1] and not readings.quoted_paths):
        raise invalid(f"Invalid location '{path}'")
    name_text, label, prefix = match.groups("")
    statement = Statement(name_text)
    agent = context.agent(context.object_name(statement))
    statement.end()
    if agent.secure:
        context.agent(agent.name, "OWNERSHIP")
    version = agent.version(label)
    spec = agent.live if label.lower() == "live" else version.spec if version else None
    if spec is None:
        raise invalid(f"Version '{label}' not found")
    if not readings.version_file.startswith(prefix):
        return None
    if readings.version_format == "yaml":
        spec = yaml.dump(json.loads(spec), Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)
    return f"/versions/{label.lower()}/{readings.version_file}", spec.encode()


def list_version(context: Context, statement: Statement) -> Rows:
    found = _spec_file(context, statement.take("string"))
    statement.end()
    if found is None:
        return []
    path, content = found
    return [{"name": path, "size": str(len(content)), "md5": hashlib.md5(content, usedforsecurity=False).hexdigest()}]


def get(context: Context, statement: Statement) -> Rows:
    found = _spec_file(context, statement.take("string"))
    if not statement.peek().text.startswith("file://"):
        raise statement.unexpected()
    folder = statement.take("string").removeprefix("file://")
    statement.end()
    if found is None:
        raise invalid("The file does not exist.")
    return Download(context.script.readings.version_file, found[1], folder)
