"""Reviews of projects that are held in memory, as a mapping from each path to its text or its YAML value."""

import re

from agent_provider.definition.text import to_yaml
from agent_provider.loading.project import Project
from agent_provider.review.comparison import compare
from agent_provider.review.render import render


class TextFiles:
    def __init__(self, files):
        self.files = files

    def paths(self, folder, *, deep):
        prefix = "" if folder == "." else f"{folder}/"
        return [path for path in self.files if path.startswith(prefix) and (deep or "/" not in path[len(prefix) :])]

    def read(self, path):
        content = self.files[path]
        return (content if isinstance(content, str) else to_yaml(content)).encode()


def stack(connection=None, **settings):
    config = {f"cortex-agents:{key}": value for key, value in {"database": "DB", "schema": "S", **settings}.items()}
    return {"config": config | ({"pulumi-python:snowflake": connection} if connection else {})}


def project(more=None, *, prod=None, dev=None, **agents):
    files = {"Pulumi.yaml": {"name": "agents", "stackConfigDir": "stacks"}, "stacks/Pulumi.prod.yaml": prod or stack()}
    files |= {"stacks/Pulumi.dev.yaml": dev} if dev else {}
    return files | {f"stacks/agents/{name}.yaml": file for name, file in agents.items()} | (more or {})


def review(base, head):
    return render(compare(Project(TextFiles(base)), Project(TextFiles(head)), ()), "main")


def risks(text):
    return re.findall(r"^- \*\*(.*?):?\*\*", text, re.MULTILINE)
