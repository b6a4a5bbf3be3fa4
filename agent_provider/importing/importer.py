"""Adding found agents to a project, without overwriting anything."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from agent_provider.definition.names import Name
from agent_provider.importing import from_files, writing
from agent_provider.importing.found import Found, Skipped, skipped_for
from agent_provider.loading import documents
from agent_provider.loading.files import Folder
from agent_provider.loading.problems import InvalidInput
from agent_provider.loading.project import AGENT_SUFFIXES, Project
from agent_provider.loading.stack import AGENTS_FOLDER, Stack

FILE_SUFFIXES = (".sql", *AGENT_SUFFIXES)


@dataclass
class Outcome:
    written: dict[Name, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def read_file(path: str, home: Name) -> Iterator[Found | Skipped]:
    try:
        if path.lower().endswith(".sql"):
            from agent_provider.importing.from_sql import MAX_SCRIPT_BYTES, read_script  # sqlglot is slow to import.

            content = Folder(Path()).read(path, MAX_SCRIPT_BYTES)
            yield from read_script(path, documents.decode(path, content, MAX_SCRIPT_BYTES), home)
        else:
            yield from_files.read_spec_file(path, documents.decode(path, Folder(Path()).read(path)), home)
    except InvalidInput as error:
        yield from skipped_for(error)


def add_to_project(root: Path, project: Project, stack: Stack, sources: Iterable[Found | Skipped]) -> Outcome:
    outcome = Outcome()
    settings = stack.config.settings
    folder = root / AGENTS_FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    taken = {PurePosixPath(path).stem.lower() for path in project.agent_files} | {
        p.stem.lower() for p in folder.iterdir()
    }
    entries: list[str] = []
    for source in sources:
        if isinstance(source, Skipped):
            outcome.skipped.append(source)
            continue
        name = source.definition.name
        if name in outcome.written:
            outcome.skipped.append(
                Skipped(str(name), f"an earlier source gave it too, and is in {outcome.written[name]}")
            )
            continue
        if name in stack.templates:
            outcome.notes.append(f"{name} is already in {stack.templates[name].place.path}, which was left as it is")
        else:
            stem = writing.file_stem(name, taken)
            taken.add(stem)
            outcome.written[name] = f"{AGENTS_FOLDER}/{stem}.yaml"
            with (root / outcome.written[name]).open("x", encoding="utf-8") as file:
                file.write(writing.agent_file(source.definition, stem, settings))
        if source.note:
            outcome.notes.append(f"{name}: {source.note}")
        if source.marked_by:
            # Importing must not be a way to take another stack's agent without anyone having said so.
            outcome.notes.append(
                f"{name} bears the mark of stack {source.marked_by}. Unless that is this one, `up` will ask"
            )
        if settings.options_for(name).adoption is None and str(name) not in entries:
            entries.append(str(name))
    if entries:
        _adopt(root, project.stack_files[stack.config.name], entries, outcome)
    return outcome


def _adopt(root: Path, path: str, entries: list[str], outcome: Outcome) -> None:
    content = (root / path).read_bytes()
    edited = writing.with_adoptions(documents.decode(path, content), entries)
    if edited is None:
        advice = f"Add these under `cortex-agents:adopt` yourself:\n{writing.adopt_lines(entries, '  ')}"
        outcome.skipped.append(Skipped(path, f"its layout is one that cannot be edited safely. {advice}"))
        return
    encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    (root / path).write_text(edited, encoding=encoding, newline="\r\n" if b"\r\n" in content else "\n")
