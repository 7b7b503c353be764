"""Pairs of markers that enclose ordinary Markdown, such as `<!-- toc -->` and `<!-- tocstop -->`, or `<details>`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from wiki_kb.formats.blocks import Blocks

_MARKER = re.compile(
    r"""<(?P<tag>/?(?:details|div|section|aside|center|figure))(?=[\s>])
      | \#\+(?P<org>(?:BEGIN|END)_\w+)
      | \{(?:%-?|\{[<%])[ ]?(?P<template>/?[\w-]+)
      | ^\[//(?P<foam>begin|end)\]:
      | ^(?P<colons>:{3,}+[ ]?[\w{]?)""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_CLOSING = re.compile(r"^\s*/|(?<![a-z])end|(?:end|stop)(?![a-z])")
_OPENING = re.compile(r"(?<![a-z])(?:begin|start)|(?:begin|start)(?![a-z])")


class Marker(NamedTuple):
    # The start of its line.
    start: int
    # Where the other of the pair is.
    partner: int


def paired_markers(text: str, start: int, blocks: Blocks) -> list[Marker]:
    """In order. A marker without a partner is only text."""
    opened: dict[str, list[int]] = defaultdict(list)
    markers = []
    for offset, name, closes in sorted(_signs(text, start, blocks)):
        if not closes:
            opened[name].append(offset)
        elif opened[name]:
            first, last = (text.rfind("\n", 0, each) + 1 for each in (opened[name].pop(), offset))
            markers += [Marker(first, last), Marker(last, first)]
    return sorted(markers)


def lone_markers(text: str, blocks: Blocks) -> int:
    return sum(1 for _ in _signs(text, 0, blocks)) - len(paired_markers(text, 0, blocks))


def _signs(text: str, start: int, blocks: Blocks) -> Iterator[tuple[int, str, bool]]:
    """Each one's offset, the name that it shares with its partner, and whether it closes."""
    for opening, closing in blocks.comments:
        yield opening, *_named("comment", text[opening : min(closing, opening + 200)].strip("<!->%"))
    for sign in _MARKER.finditer(text, start):
        if blocks.is_literal(sign.start()) or text[sign.start() - 1 : sign.start()] == "`":
            continue
        if sign["colons"]:
            yield sign.start(), "colons", not sign[0].strip(": ")
        else:
            yield sign.start(), *_named(sign.lastgroup or "", sign[sign.lastgroup or 0])


def _named(kind: str, typed: str) -> tuple[str, bool]:
    name, closings = _CLOSING.subn(" ", typed.lower(), 1)
    words = re.findall(r"[^\W_]+", name if closings else _OPENING.sub(" ", name, 1))
    return " ".join([kind, *words[:1]]), closings > 0
