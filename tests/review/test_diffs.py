import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_provider.definition.text import difference_lines, line_diff

FILLER = "Answer for the team where you can, and say how many people stand behind each figure. " * 10


def test_of_a_long_paragraph_the_changed_words_are_shown_with_some_around_them():
    old, new = ({"response": f"{FILLER}{word} give a salary."} for word in ("Never", "Always"))
    assert difference_lines(old, new) == [
        "response:",
        "  - … people stand behind each figure. Never give a salary.",
        "  + … people stand behind each figure. Always give a salary.",
    ]


def test_short_lines_are_whole_with_one_line_of_context():
    assert line_diff("\n".join("abcdefghi"), "\n".join("abXdefgYi")) == [
        *("  b", "- c", "+ X", "  d", "@@", "  g", "- h", "+ Y", "  i")
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FILLER * 5, FILLER * 5 + "\n"),
        ("one two", "one\xa0two"),
        ("one", "one "),
        ("one", "one\u200b"),
        ("one", "one\U000e0041"),
        ("1", 1),
        ("語" * 900 + "是", "語" * 900 + "否"),
        ("x" * 5000 + "a", "x" * 5000 + "b"),
    ],
    ids=range(8),
)
def test_the_two_sides_never_look_the_same(old, new):
    removed, added = line_diff(old, new)
    assert removed[2:].split() != added[2:].split()
    assert (removed + added).isprintable() and len(added) < 120


@given(st.lists(st.sampled_from(["the", "a", "figure", "team.", "\n"]), min_size=1, max_size=20), st.data())
def test_every_changed_word_is_shown_and_no_line_is_long(words, data):
    words = words * 40
    places = data.draw(st.sets(st.integers(0, len(words) - 1), min_size=1, max_size=5))
    old, new = (
        " ".join(f"{side}{index}x" if index in places else word for index, word in enumerate(words))
        for side in ("old", "new")
    )
    lines = line_diff(old, new + data.draw(st.sampled_from(["", "\nAnother line"])))
    assert max(map(len, lines)) < 120
    for sign, side in (("-", "old"), ("+", "new")):
        shown = " ".join(line for line in lines if line[0] == sign)
        assert all(f"{side}{index}x" in shown for index in places)
