"""YAML values as they were typed: `01234`, `no` and `1.10` stay text, and nothing is ever executed."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from wiki_kb import limits

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_REMEMBERED_CHARS = 10_000
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
_PLAIN = re.compile(r"[^\W_](?>(?:[\w .()/+'@-]++|[^\x00-\xa0]++)*)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:[+-]\d\d:\d\d)?)?)?", re.ASCII)

Value = str | int | date | list[str]


class Bare(str):
    """A number, a date, `true` or `false`, which is written without quotes."""


class PastLimitError(yaml.YAMLError):
    """The YAML is nested too deeply, or its aliases expand too far."""


class _AsTypedLoader(_Loader):  # type: ignore[misc]
    def resolve(self, *_: Any) -> str:
        return ""  # Working out each value's type would be wasted, since `node_value` decides.

    def construct_document(self, node: yaml.Node) -> Any:
        return node_value(node)


def load(text: str) -> Any:
    """The value may be shared, so it must not be changed."""
    return _load_remembered(text) if len(text) < _REMEMBERED_CHARS else _load(text)


def _load(text: str) -> Any:
    # Each level of nesting needs one of these signs, and each alias a star.
    if "*" in text or sum(map(text.count, "[{:?-")) > limits.NESTING:
        _check_limits(text)
    return YAMLHandler().load(text, Loader=_AsTypedLoader)


# One write reads the same frontmatter several times.
_load_remembered = lru_cache(maxsize=32)(_load)


def node_value(node: yaml.Node) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [node_value(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {
            key.value if isinstance(key, yaml.ScalarNode) else str(node_value(key)): node_value(value)
            for key, value in node.value
        }
    return node.value if getattr(node, "style", None) else _unquoted_value(node.value)


def _unquoted_value(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[1] else int(text)
        return value if str(value) == text else text
    return _WORDS.get(text, text)


def _check_limits(text: str) -> None:
    """Measure the expanded document from the parser's events, before anything recurses into it."""
    anchors: dict[str, tuple[int, int]] = {}
    opened: list[tuple[str | None, int]] = []
    deepest = [0]
    size = copied = 0
    for event in yaml.parse(text, Loader=_Loader):
        if isinstance(event, yaml.ScalarEvent):
            size += len(event.value) + 1
            if event.anchor:
                anchors[event.anchor] = len(event.value) + 1, 0
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor or "", None)
            opened.append((event.anchor, size))
            deepest.append(len(opened))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = opened.pop()
            depth = deepest.pop()
            deepest[-1] = max(deepest[-1], depth)
            if anchor:
                anchors[anchor] = size - size_before, depth - len(opened)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise yaml.MarkedYAMLError(problem="an alias has no finished anchor", problem_mark=event.start_mark)  # type: ignore[arg-type]
            length, height = anchors[event.anchor]
            size, copied = size + length, copied + length
            deepest[-1] = max(deepest[-1], len(opened) + height)
        if deepest[-1] > limits.NESTING:
            raise PastLimitError(f"is nested more than {limits.NESTING} levels deep")
        if copied > limits.YAML_ALIAS_CHARS:
            raise PastLimitError(f"has YAML aliases that expand past {limits.YAML_ALIAS_CHARS:,} characters")


def as_meant(text: str) -> str:
    """Text that spells a number, a date or a truth value is one, if it reads back the same. `007` stays text."""
    if _DATE.fullmatch(text):
        with suppress(ValueError):
            datetime.fromisoformat(text)
            return Bare(text)
    return Bare(text) if isinstance(_unquoted_value(text), bool | int | float) else text


def render(value: Value) -> str:
    """One line of YAML that every parser reads back as `value`."""
    if isinstance(value, list):
        return f"[{', '.join(map(render, value))}]"
    if isinstance(value, int | date | Bare):
        return str(value)
    if _PLAIN.fullmatch(value) and value.isprintable() and not value.endswith(" ") and not _has_other_type(value):
        return value
    quoted = yaml.dump(value, default_style='"', allow_unicode=True, width=2**30).removesuffix("\n")
    # PyYAML escapes emoji and rare Chinese characters, which a person could then neither read nor grep for.
    return re.sub(r"\\\\|\\U([0-9A-F]{8})", lambda escape: chr(int(escape[1], 16)) if escape[1] else escape[0], quoted)


def _has_other_type(text: str) -> bool:
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    return not tag.endswith(":str") or re.fullmatch(r"[yYnN]|[\d.]+[eE][+-]?\d+|0o\d+|\d+", text) is not None
