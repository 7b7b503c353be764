"""Encoding a large JSON object again, where little of it has changed since the last time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import is_
from typing import Any, NamedTuple

from pydantic_core import to_json

_PIECE_ITEMS = 64
# What `to_json` puts around the items of an object in a list, which are as deep as those of an object in an object.
_OPENING, _CLOSING = b"[\n  {\n", b"\n  }\n]"


class _Piece(NamedTuple):
    keys: list[str]
    values: list[Any]
    start: int
    end: int


@dataclass(frozen=True)
class Encoded:
    data: bytes = b""
    # Runs of the items of the inner objects, by the inner object's key and the run's first position in it.
    pieces: Mapping[tuple[str, int], _Piece] = field(default_factory=dict)


def encode(document: Mapping[str, Any], last: Encoded) -> Encoded:
    """As `to_json` gives it with an indent of 2, and a final newline.

    Text is reused for the very same values, so none that `last` has seen may have been changed in place.
    """
    parts: list[bytes | memoryview] = []
    pieces, size, old = {}, 0, memoryview(last.data)

    def add(*more: bytes | memoryview) -> None:
        nonlocal size
        parts.extend(more)
        size += sum(map(len, more))

    for name, inner in document.items():
        add(b",\n" if parts else b"{\n")
        if not isinstance(inner, dict) or len(inner) < _PIECE_ITEMS:
            add(to_json({name: inner}, indent=2)[2:-2])
            continue
        add(b"  ", to_json(name), b": {")
        all_keys, all_values = list(inner), list(inner.values())
        for at in range(0, len(inner), _PIECE_ITEMS):
            keys, values = all_keys[at : at + _PIECE_ITEMS], all_values[at : at + _PIECE_ITEMS]
            known = last.pieces.get((name, at))
            text: bytes | memoryview
            if known and known.keys == keys and all(map(is_, known.values, values)):
                text = old[known.start : known.end]
            else:
                text = to_json([dict(zip(keys, values, strict=True))], indent=2)[len(_OPENING) : -len(_CLOSING)]
            add(b",\n" if at else b"\n", text)
            pieces[name, at] = _Piece(keys, values, size - len(text), size)
        add(b"\n  }")
    add(b"\n}\n" if parts else b"{}\n")
    return Encoded(b"".join(parts), pieces)
