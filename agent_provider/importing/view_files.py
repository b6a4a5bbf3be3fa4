"""A found view as its file. The source's text is edited and never written anew, so that all else stays as it is."""

import json
import re
from collections.abc import Iterator

import yaml

from agent_provider.definition.names import spell
from agent_provider.definition.text import to_yaml
from agent_provider.definition.view import VIEW_PRIVILEGES, View, yaml_entries
from agent_provider.importing.found import FoundView
from agent_provider.importing.variables import Variables
from agent_provider.loading import documents
from agent_provider.loading.problems import Place, Problems, refuse
from agent_provider.loading.sql_words import SqlFile
from agent_provider.loading.stack_config import StackConfig
from agent_provider.loading.substitution import escape
from agent_provider.loading.view_sql import objects_named, read_sql
from agent_provider.loading.view_yaml import Edit, edited
from agent_provider.loading.views import load_view


def view_file(found: FoundView, path: str, config: StackConfig) -> tuple[str, list[str]]:
    """The file, and what in it is still specific to this stack's environment. It must load to the view as found."""
    variables = Variables(config.variables)
    text = _sql_file(found, variables) if found.form == "sql" else _yaml_file(found, path, variables)
    loaded = load_view(path, documents.decode(path, text.encode()), config, {}).view
    if (loaded.name, loaded.grants) != (found.name, found.grants) or not _has_same_clauses(loaded, found):
        raise refuse(Place(path), "it would give another view than the source does. Write the file by hand")
    in_text = [f"{mentioned} in its text" for mentioned in variables.mentioned_in(text)]
    return text, [*sorted(set(variables.literals)), *in_text]


def _has_same_clauses(loaded: View, found: FoundView) -> bool:
    if found.form == "sql":
        return loaded.source == read_sql(SqlFile("", found.text), found.name).view.source
    ours, theirs = (yaml.load(text, yaml.CBaseLoader) | {"name": ""} for text in (loaded.source, found.text))
    return bool(ours == theirs)


def _sql_file(found: FoundView, variables: Variables) -> str:
    name, words = variables.qualified(str(found.name)), next(SqlFile("", found.text).statements()).words
    own = next(at + 1 for at, word in enumerate(words) if word.text == "VIEW")
    written = {word: variables.qualified(word.text) for word in (words[own], *objects_named(words))}
    # Word by word, since nothing is substituted in a comment.
    edits = ((word.start, word.end, written.get(word) or escape(word.text)) for word in words)
    grants = (
        f"GRANT {privilege} ON SEMANTIC VIEW {name} TO {'DATABASE ' * (len(to) > 1)}ROLE {variables.role(to)};\n"
        for privilege, to in sorted(found.grants)
    )
    return edited(found.text, edits) + "\n" * bool(found.grants) + "".join(grants)


def _yaml_file(found: FoundView, path: str, variables: Variables) -> str:
    problems, text = Problems(), escape(found.text)
    node = documents.parse(text, Place(path), problems)  # It has limits on depth and aliases, and names the line.
    problems.raise_errors()
    if not node["tables"].items:
        raise refuse(Place(path), "this is not a semantic view's YAML, which has a list of `tables`")
    return edited(text, _yaml_edits(found, text, variables))


def _yaml_edits(found: FoundView, text: str, variables: Variables) -> Iterator[Edit]:
    entries, name = yaml_entries(text), spell(found.name.name)
    database, schema = variables.home(*map(spell, found.name[:2]))
    ours = {"database": database, "schema": schema, "grants": variables.grants(found.grants, VIEW_PRIVILEGES)}
    start = entries[0][0].start_mark.index
    yield start, start, to_yaml({key: value for key, value in ours.items() if value})
    for key, value in entries:
        if key.value == "name" and name not in (value.value, str(value.value).upper()):
            yield value.start_mark.index, value.end_mark.index, json.dumps(name, ensure_ascii=False)
        for pair in _homes_named(value):
            for node, new in zip(pair, variables.home(*(each.value for each in pair)), strict=True):
                if new != node.value:
                    # Between braces, a var's own would end the mapping.
                    is_alone = new.startswith("$") and re.compile(r" *\n *[\w-]").match(text, node.end_mark.index)
                    yield node.start_mark.index, node.end_mark.index, new if is_alone else json.dumps(new)


def _homes_named(node: yaml.Node) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    """In YAML, each `database` with the `schema` beside it."""
    if isinstance(node, yaml.MappingNode):
        scalars = {key.value: value for key, value in node.value if isinstance(value, yaml.ScalarNode)}
        if {"database", "schema"} <= scalars.keys():
            yield scalars["database"], scalars["schema"]
        for _, value in node.value:
            yield from _homes_named(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _homes_named(item)
