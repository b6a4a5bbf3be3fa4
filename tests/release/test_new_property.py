"""docs/architecture.md lists what a new property takes. This adds one to a copy of the source, in just those places."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.samples import ROOT

# The emulator stores only what Snowflake does, so this one lives in a tag.
ROW_WITH_SQL = """    "team": Stored(
        _rows_of(_tags_query),
        lambda rows, agent: _parse_tags(rows, agent).get(Name("GOV", "TAGS", "TEAM"), ""),
        _altering(lambda step: f"SET TAG GOV.TAGS.TEAM = {literal(step.value)}"),
    ),
"""
# Each goes in before the text beside it.
ADDITIONS = [
    ("definition/agent.py", '    team: str = ""\n', "    secure: bool = False\n"),
    ("definition/properties.py", 'Whole[str](key="team"), ', "COMMENT, PROFILE, SECURE)"),
    ("snowflake/properties.py", ROW_WITH_SQL, "    COMMENT.key: Stored(\n"),
    ("loading/agent_model.py", '    team: Text = ""\n', "    secure: bool = False\n"),
    ("loading/agents.py", "        team=file.team,\n", "        secure=file.secure,\n"),
]


def test_all_else_follows_from_a_propertys_fields_and_rows(tmp_path):
    source = shutil.copytree(ROOT / "agent_provider", tmp_path / "agent_provider")
    for path, addition, anchor in ADDITIONS:
        text = (source / path).read_text()
        assert text.count(anchor) == 1
        (source / path).write_text(text.replace(anchor, addition + anchor))

    story = Path(__file__).with_name("new_property_story.py")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'runs'}", story]
    ran = subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True, check=False)
    assert ran.returncode == 0 and "3 passed" in ran.stdout, ran.stdout
