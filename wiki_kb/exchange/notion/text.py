"""Notion's rich text, within its limits."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from wiki_kb.exchange.notion.api import Json

# Notion counts UTF-16 units.
TEXT_UNITS = 2_000
ARRAY_ITEMS = 100
# Far enough below the 500 KB of a request that any one block fits.
BLOCK_BYTES = 100_000
STYLES = ("bold", "italic", "strikethrough", "code")


class Span(NamedTuple):
    text: str
    styles: frozenset[str] = frozenset()
    url: str = ""


def size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def joined(spans: Iterable[Span]) -> list[Span]:
    runs = groupby((span for span in spans if span.text), key=lambda span: (span.styles, span.url))
    return [Span("".join(span.text for span in run), *manner) for manner, run in runs]


def rich_text(spans: Iterable[Span]) -> list[Json]:
    return [
        {
            "text": {"content": piece, **({"link": {"url": span.url}} if span.url else {})},
            **({"annotations": dict.fromkeys(sorted(span.styles), True)} if span.styles else {}),
        }
        for span in joined(spans)
        for piece in _pieces(span.text)
    ]


def spans_of(items: Iterable[Json]) -> list[Span]:
    """Rich text, ours or Notion's, in a form that does not depend on where it was split."""
    return joined(
        Span(
            item["text"]["content"] if "text" in item else item.get("plain_text", ""),
            frozenset(style for style in STYLES if item.get("annotations", {}).get(style)),
            (item.get("text", {}).get("link") or {}).get("url", ""),
        )
        for item in items
    )


def in_parts(items: list[Json]) -> list[list[Json]]:
    """One array for each block that it takes to hold the text."""
    parts: list[list[Json]] = [[]]
    used = 0
    for item in items:
        if len(parts[-1]) == ARRAY_ITEMS or used + size(item) > BLOCK_BYTES:
            parts.append([])
            used = 0
        parts[-1].append(item)
        used += size(item)
    return parts


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while piece := text[start : start + TEXT_UNITS]:
        if units(piece) > TEXT_UNITS:
            piece = piece[: TEXT_UNITS // 2]
        yield piece
        start += len(piece)
