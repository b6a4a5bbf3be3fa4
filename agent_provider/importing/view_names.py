"""Where a semantic view's text names its tables and search services."""

from collections.abc import Iterator, Sequence

import yaml

from agent_provider.loading.sql_words import Word

_ENDS_FROM = ("SELECT", "WHERE", "GROUP", "HAVING", "QUALIFY", "ORDER", ")")


def objects_named(words: Sequence[Word]) -> Iterator[Word]:
    """In a CREATE statement, whether the names are full or short. One in a string does not count."""
    upper, clause = ["", *(word.text.upper() for word in words), ""], ""
    # The depths at which a comma is followed by a table: that of TABLES itself, and that of each open FROM.
    lists = {1}
    for before, text, after, word in zip(upper, upper[1:], upper[2:], words, strict=False):
        clause = text if word.depth == 0 and word.kind == "name" else clause
        if word.depth > 1 and text == "FROM":
            lists.add(word.depth)
        elif word.depth > 1 and text in _ENDS_FROM:
            lists.discard(word.depth)
        if word.depth == 1:
            is_table = before == "AS" or (before in ("(", ",") and after != "AS")
        else:
            is_table = before in ("FROM", "JOIN") or (before == "," and word.depth in lists)
        is_table = is_table and clause == "TABLES" and text != "LATERAL" and after != "("
        if word.kind == "name" and (is_table or (before == "SERVICE" and text not in ("AS", "COMMENT", "WITH"))):
            yield word


def homes_named(node: yaml.Node) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    """In YAML, each `database` with the `schema` beside it."""
    if isinstance(node, yaml.MappingNode):
        scalars = {key.value: value for key, value in node.value if isinstance(value, yaml.ScalarNode)}
        if {"database", "schema"} <= scalars.keys():
            yield scalars["database"], scalars["schema"]
        for _, value in node.value:
            yield from homes_named(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from homes_named(item)
