"""Changing one top-level key of TOML frontmatter by splicing."""

import json
import re
import tomllib
from itertools import islice

from wiki_kb.formats.yaml_values import Bare, Value

_TABLE = re.compile(r"^[ \t]*\[\[?[\w.\" -]+\]\]?[ \t]*(?:#.*)?$", re.MULTILINE)
_VALUE_END = re.compile(r"[ \t]*[#\n]")
_ENDS_TRIED = 2_000


def with_toml_key(block: str, key: str, value: Value | None) -> str:
    """The caller checks that it reads back."""
    tables = table.start() if (table := _TABLE.search(block)) else len(block)
    line = re.compile(rf"""^[ \t]*(["']?){re.escape(key)}\1[ \t]*=[ \t]*""", re.MULTILINE).search(block, 0, tables)
    if line is None:
        end = len(above) + 1 if (above := block[:tables].rstrip("\n")) else 0
        name = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _render(key)
        return block if value is None else f"{block[:end]}{name} = {_render(value)}\n{block[end:]}"
    if (end_of_value := _value_end(block, line.end())) is None:
        return block
    if value is None:
        return block[: line.start()] + block[block.index("\n", end_of_value) + 1 :]
    return block[: line.end()] + _render(value) + block[end_of_value:]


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
