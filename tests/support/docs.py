"""Examples in the docs. Each that a test uses stands behind a line `<!-- example: NAME -->`."""

import os
import re

from support.samples import ROOT


def _find(page, name):
    text = (ROOT / page).read_text()
    match = re.search(
        rf"<!-- example: {name} -->\n(?:(`{{3,}})\w*\n(?P<code>.*?)^\1$|(?P<prose>.*?)^<!-- end -->)", text, re.S | re.M
    )
    return text, match, "code" if match[1] else "prose"


def example(page, name):
    _, match, group = _find(page, name)
    return match[group]


def assert_documented(page, name, actual):
    """The docs show this very output. UPDATE_DOCS=1 rewrites them."""
    text, match, group = _find(page, name)
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / page).write_text(text[: match.start(group)] + actual + text[match.end(group) :])
    assert example(page, name) == actual
