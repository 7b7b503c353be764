"""Changing one top-level key of TOML frontmatter by splicing."""

import json
import re
import tomllib
from itertools import islice
from typing import NamedTuple

from wiki_kb.formats.bracketed_lists import with_items
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.yaml_values import Bare, Value

_TABLE = re.compile(r"^[ \t]*\[\[?[\w.\" -]+\]\]?[ \t]*(?:#.*)?$", re.MULTILINE)
_VALUE_END = re.compile(r"[ \t]*[#\n]")
_ENDS_TRIED = 2_000
# A comment is matched too, so that nothing in it passes for an item.
_ITEM = re.compile(r"""#.*|("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s,\[\]#]+)""")


class TomlEntry(NamedTuple):
    """The whole lines of a key and its value run from `start` to `end`."""

    start: int
    value_start: int
    value_end: int
    end: int


def toml_entry(block: str, key: str) -> TomlEntry | None:
    pattern = re.compile(rf"""^[ \t]*(["']?){re.escape(key)}\1[ \t]*=[ \t]*""", re.MULTILINE)
    line = pattern.search(block, 0, _tables_start(block))
    if line is None or (value_end := _value_end(block, line.end())) is None:
        return None
    return TomlEntry(line.start(), line.end(), value_end, block.index("\n", value_end) + 1)


def with_toml_key(block: str, key: str, value: Value | None) -> str:
    """The caller checks that it reads back."""
    entry = toml_entry(block, key)
    if value is None:
        return block[: entry.start] + block[entry.end :] if entry else block
    if entry:
        edited = _edited(block[entry.value_start : entry.value_end], value)
        return block[: entry.value_start] + edited + block[entry.value_end :]
    end = len(above) + 1 if (above := block[: _tables_start(block)].rstrip("\n")) else 0
    name = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _render(key)
    return f"{block[:end]}{name} = {_render(value)}\n{block[end:]}"


def _edited(typed: str, value: Value) -> str:
    """An array of simple items keeps its layout. Any other value is written afresh."""
    old = tomllib.loads(f"key = {typed}")["key"]
    if isinstance(old, list) and isinstance(value, list) and old and value:
        spans = [item.span() for item in _ITEM.finditer(typed) if item[1]]
        if len(spans) == len(old) and not any(isinstance(item, list | dict) for item in old):
            return with_items(typed, [(as_text(o), *span) for o, span in zip(old, spans, strict=True)], value, _render)
    return _render(value)


def _tables_start(block: str) -> int:
    return table.start() if (table := _TABLE.search(block)) else len(block)


def _value_end(block: str, start: int) -> int | None:
    """The first comment or line end at which the value is whole."""
    ends = _VALUE_END.finditer(block, start)
    for end in islice(ends, _ENDS_TRIED):
        try:
            tomllib.loads(f"key = {block[start : end.start()]}")
        except tomllib.TOMLDecodeError:
            continue
        return end.start()
    return None


def _render(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_render, value))}]"
    # TOML has no time without seconds.
    is_text = isinstance(value, str) and (not isinstance(value, Bare) or value.count(":") == 1)
    return json.dumps(value, ensure_ascii=False) if is_text else str(value)
