"""`cortex-project.yaml`, in which a Snowflake workspace says which agent or view each file is."""

import os
from pathlib import Path

from agent_provider.loading import documents
from agent_provider.loading.files import Folder
from agent_provider.loading.nodes import Node
from agent_provider.loading.problems import Place, Problems, refuse

MANIFEST_NAMES = ("cortex-project.yaml", "cortex-project.yml")
VIEW_SUFFIX = ".sv.yaml"


def artifacts(manifest: Path) -> dict[Path, Node]:
    """The agents and views that a manifest lists, by their files."""
    path, problems = manifest.as_posix(), Problems()
    root = documents.parse(documents.decode(path, Folder(Path()).read(path)), Place(path), problems)
    problems.raise_errors()
    endings = {"cortex_agent": "", "semantic_view": VIEW_SUFFIX}
    listed = (
        each
        for each in root["artifacts"].items
        if (kind := each["type"].text.lower()) in endings and each["path"].text.lower().endswith(endings[kind])
    )
    paths = {manifest.parent / each["path"].text.replace("\\", "/").replace("\0", ""): each for each in listed}
    return {path / "agent_spec.yaml" if path.is_dir() else path: each for path, each in paths.items()}


def object_of(file: Path, stack: str) -> Node | None:
    """The name that the nearest manifest to list this file gives it: for the stack's target, or else the default."""
    file = file.resolve()
    for manifest in (folder / name for folder in file.parents for name in MANIFEST_NAMES):
        listed = artifacts(Path(os.path.relpath(manifest))) if manifest.is_file() else {}
        for artifact in (each for path, each in listed.items() if path.resolve() == file):
            targets = artifact["targets"].entries
            target = next(iter(targets.values())) if len(targets) == 1 else targets.get(stack) or targets.get("default")
            if targets and target is None:
                advice = f"Add one called {stack!r} or 'default'"
                raise refuse(artifact["targets"].heading, f"it is not clear which of these targets is meant. {advice}")
            if target and target["object"].text:
                return target["object"]
    return None
