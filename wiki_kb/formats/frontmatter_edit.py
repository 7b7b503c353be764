"""Changing one frontmatter key by splicing, so that every other byte stays."""

import re
from collections.abc import Sequence

import yaml

from wiki_kb.errors import DamagedFileError
from wiki_kb.formats import yaml_values
from wiki_kb.formats.bracketed_lists import with_items
from wiki_kb.formats.frontmatter import Frontmatter, KeySpan, as_text, key_spans, read_frontmatter
from wiki_kb.formats.toml_edit import toml_entry, with_toml_key
from wiki_kb.formats.yaml_values import Value as Value
from wiki_kb.formats.yaml_values import render

EMPTY_FRONTMATTER = "---\n---\n"


def new_frontmatter(values: dict[str, Value]) -> str:
    return "".join(["---\n", *(f"{key}: {render(value)}\n" for key, value in values.items()), "---\n"])


def set_key(text: str, key: str, value: Value | None) -> str:
    """Return `text` with the key set to `value`, or removed for None."""
    before = read_frontmatter(text)
    if not before.editable:
        raise DamagedFileError(before.problem)
    if value is None and before.spelling(key) is None:
        return text
    if before.language == "JSON":
        raise DamagedFileError(f"its frontmatter is JSON, which is only read; set `{key}` by hand")
    if not before.body_start:
        return set_key(EMPTY_FRONTMATTER + text, key, value)
    key = before.spelling(key) or key
    if before.language == "TOML":
        edited = text[: before.start] + with_toml_key(text[before.start : before.end], key, value) + text[before.end :]
    elif (span := _span_of(text, before, key)) is None:
        added = "" if value is None else _new_entry(text[before.start : before.end], key, value)
        edited = text[: before.end] + added + text[before.end :]
    else:
        edited = text[: span.start] + _edit_entry(text[span.start : span.end], key, value) + text[span.end :]
    _verify(before, read_frontmatter(edited), key, value)
    return edited


def _new_entry(block: str, key: str, value: Value) -> str:
    """A list has an item a line if the note's other lists do."""
    if isinstance(value, list) and value and (item := re.search(r":\n( *- )", block)):
        return f"{render(key)}:\n" + "".join(f"{item[1]}{render(each)}\n" for each in value)
    return f"{render(key)}: {render(value)}\n"


def copy_key(text: str, key: str, source: str) -> str:
    """Return `text` with the key as `source` has it, or without it if `source` has none."""
    wanted = read_frontmatter(source)
    if key not in wanted.values:
        return set_key(text, key, None)
    if wanted.language == "TOML" and not read_frontmatter(text).body_start:
        text = f"+++\n+++\n{text}"
    # An empty value makes a place for the key.
    before = read_frontmatter(text := set_key(text, key, ""))
    spelling = before.spelling(key) or key
    place, typed = _lines_of(text, before, spelling), _lines_of(source, wanted, key)
    if place and typed and before.language == wanted.language:
        edited = text[: place.start] + source[typed] + text[place.stop :]
        others = {name: other for name, other in before.values.items() if name != spelling}
        if read_frontmatter(edited).values == others | {key: wanted.values[key]}:
            return edited
    raise DamagedFileError(f"`{key}` cannot be copied into its {before.language} frontmatter; set it by hand")


def _lines_of(text: str, frontmatter: Frontmatter, key: str) -> slice | None:
    if frontmatter.language == "TOML":
        entry = toml_entry(text[frontmatter.start : frontmatter.end], key)
        return slice(frontmatter.start + entry.start, frontmatter.start + entry.end) if entry else None
    span = _span_of(text, frontmatter, key)
    return slice(span.start, span.end) if span else None


def _span_of(text: str, frontmatter: Frontmatter, key: str) -> KeySpan | None:
    # YAML readers keep the last of two equal keys.
    return {span.key: span for span in key_spans(text, frontmatter.start, frontmatter.end)}.get(key)


def _edit_entry(entry: str, key: str, value: Value | None) -> str:
    try:
        mapping = yaml.compose(entry, Loader=yaml.SafeLoader)
    except yaml.YAMLError:
        mapping = None
    if not isinstance(mapping, yaml.MappingNode) or len(mapping.value) != 1:
        return "" if value is None else f"{key}: {render(value)}\n"
    ((key_node, node),) = mapping.value
    colon = entry.index(":", key_node.end_mark.index) + 1
    start, end = node.start_mark.index, max(_end_of(entry, node), colon)
    if value is None:
        return entry[entry.index("\n", end) + 1 :]
    if isinstance(value, list) and value and isinstance(node, yaml.SequenceNode) and node.value:
        edit_list = _edit_flow_list if node.flow_style else _edit_block_list
        return edit_list(entry, node, value)
    if start < end and "\n" not in entry[colon:start]:
        return entry[:start] + render(value) + entry[end:]
    return f"{entry[:colon]} {render(value)}{entry[end:]}"


def _end_of(entry: str, node: yaml.Node) -> int:
    """Where a value's own text ends. YAML's marks for a block run on over the comments after it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end_of(entry, last[1] if isinstance(last, tuple) else last)
    return len(entry[: node.end_mark.index].rstrip())


def _typed_items(node: yaml.SequenceNode) -> list[str]:
    return [as_text(yaml_values.node_value(item)) for item in node.value]


def _edit_flow_list(entry: str, node: yaml.SequenceNode, items: Sequence[str]) -> str:
    typed = zip(_typed_items(node), node.value, strict=True)
    return with_items(entry, [(text, n.start_mark.index, n.end_mark.index) for text, n in typed], items, render)


def _edit_block_list(entry: str, node: yaml.SequenceNode, items: Sequence[str]) -> str:
    first = entry.rfind("\n", 0, node.start_mark.index) + 1
    indent = " " * (len(entry[first:]) - len(entry[first:].lstrip(" ")))
    ends = [entry.index("\n", _end_of(entry, item)) + 1 for item in node.value]
    # Each item keeps its own lines, with the comments above and beside it.
    typed = {text: entry[start:end] for text, start, end in zip(_typed_items(node), [first, *ends], ends, strict=False)}
    return (
        entry[:first] + "".join(typed.get(item) or f"{indent}- {render(item)}\n" for item in items) + entry[ends[-1] :]
    )


def _verify(before: Frontmatter, after: Frontmatter, key: str, value: Value | None) -> None:
    others_before, others_after = dict(before.values), dict(after.values)
    others_before.pop(key, None)
    written = others_after.pop(key, None)
    if others_before != others_after or as_text(written) != as_text(value) or (after.problem and not before.problem):
        reason = before.problem or "its frontmatter is laid out in a way that cannot be edited in place"
        raise DamagedFileError(f"{reason}; set `{key}` by hand")
