import json
import shutil

import pytest
from packaging.requirements import Requirement

from agent_provider.importing.requirements import requirements
from support.samples import ROOT, spec


@pytest.fixture
def folder(workspace):
    shutil.rmtree(workspace.path)
    workspace.path.mkdir()
    return workspace


def listed(root):
    return {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}


def test_the_whole_example_is_written(folder):
    folder.cli("init")
    assert listed(folder.path / "stacks") == listed(ROOT / "stacks")
    assert "pulumi-cortex-agents @ " in folder.read("requirements.txt")
    folder.cli("check")


def test_git_leaves_out_the_state_that_the_printed_login_keeps_in_the_folder(folder):
    assert "pulumi login file://." in folder.cli("init").output
    folder.write(".pulumi/stacks/cortex-agents/local.json", "{}")
    folder.git("init")
    untracked = folder.git("status", "--porcelain")
    assert "Pulumi.yaml" in untracked
    assert ".pulumi" not in untracked


def test_empty_stacks_have_nothing_of_the_example_and_take_any_agent(folder):
    folder.cli("init", "--empty")
    stacks = ("local", "dev", "staging", "prod")
    assert listed(folder.path / "stacks") == {"agent.schema.json", *(f"Pulumi.{stack}.yaml" for stack in stacks)}
    folder.agent(spec=spec(models={"orchestration": "any"}), grants={"usage": ["public"]})
    assert "4 stacks: 0 errors, 0 warnings" in folder.cli("check").stderr
    for stack in stacks:
        assert folder.load(stack).config.settings.model_fields_set == {"database", "schema_", "vars"}


def test_a_requirements_file_that_exists_is_kept_and_what_it_lacks_is_told(folder):
    folder.write("requirements.txt", "pulumi-aws\n")
    assert "does not install pulumi-cortex-agents" in folder.cli("init").stderr
    assert folder.read("requirements.txt") == "pulumi-aws\n"


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc", "requested_revision": "main"}}


@pytest.mark.parametrize(
    ("record", "url"),
    [
        ({"url": "https://me:hunter22@localhost/a.git", **GIT}, "git+https://localhost/a.git@abc"),
        (
            {"url": "https://hunter22@localhost:8/a", "subdirectory": "p", **GIT},
            "git+https://localhost:8/a@abc#subdirectory=p",
        ),
        ({"url": "https://${TOKEN}@localhost/a", **GIT}, "git+https://${TOKEN}@localhost/a@abc"),
        ({"url": "ssh://git@localhost/a.git", **GIT}, "git+ssh://git@localhost/a.git@abc"),
        ({"url": "https://localhost/a.whl?signature=hunter22", "archive_info": {}}, "https://localhost/a.whl"),
        ({"url": "file:///src/my%20copy", "dir_info": {"editable": True}}, "file:///src/my%20copy"),
    ],
)
def test_requirements_name_where_this_copy_came_from_and_no_credential(record, url):
    text = requirements(json.dumps(record))
    assert Requirement(text.splitlines()[-1]).url == url and "hunter22" not in text


def test_a_copy_of_unknown_origin_is_never_asked_of_an_index():
    assert all(line.startswith("#") for line in requirements(None).splitlines())
