"""Encoding a large JSON document again, in a time that depends on what has changed in it."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

from pydantic_core import to_json

_PIECE_ITEMS = 64
# Past this many changed items, looking for their pieces costs more than it saves.
_FEW_CHANGES = 16
# What `to_json` puts around the items of an object in a list, which are as deep as those of an object in an object.
_OPENING, _CLOSING = b"[\n  {\n", b"\n  }\n]"
Text = bytes | memoryview


class _Piece(NamedTuple):
    keys: tuple[str, ...]
    text: Text


class JsonObject(dict[str, Any]):
    """A copy of an object at the top of a document, which keeps the text that it was last encoded as.

    Change it only by assignment, `del` and `pop`, and never change one of its values in place after encoding.
    """

    def __init__(self, source: dict[str, Any]) -> None:
        super().__init__(source)
        self._pieces: list[_Piece] = source._pieces if isinstance(source, JsonObject) else []
        self._replaced: set[str] = set(source._replaced) if isinstance(source, JsonObject) else set()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a plain dict."""
        return dict, (dict(self),)

    def __setitem__(self, key: str, value: Any) -> None:
        if self._pieces and self.get(key, value) is not value:
            self._replaced.add(key)
        super().__setitem__(key, value)

    def __delitem__(self, key: str) -> None:
        super().__delitem__(key)
        self._pieces = []

    def pop(self, key: str, *default: Any) -> Any:
        if key in self:
            self._pieces = []
        return super().pop(key, *default)

    def _current_pieces(self) -> list[_Piece]:
        pieces = list(self._pieces) if len(self._replaced) <= _FEW_CHANGES else []
        if pieces and len(pieces[-1].keys) < _PIECE_ITEMS:
            pieces.pop()
        added = list(islice(reversed(self), len(self) - _PIECE_ITEMS * len(pieces)))[::-1]
        if replaced := self._replaced.difference(added):
            pieces = [piece if replaced.isdisjoint(piece.keys) else self._piece(piece.keys) for piece in pieces]
        return pieces + [self._piece(tuple(added[at : at + _PIECE_ITEMS])) for at in range(0, len(added), _PIECE_ITEMS)]

    def _piece(self, keys: tuple[str, ...]) -> _Piece:
        return _Piece(keys, to_json([{key: self[key] for key in keys}], indent=2)[len(_OPENING) : -len(_CLOSING)])


def encode(document: Mapping[str, Any]) -> bytes:
    """As `to_json` gives it with an indent of 2, and a final newline."""
    parts: list[Text] = []
    placed: list[tuple[JsonObject, list[_Piece], int]] = []
    for name, inner in document.items():
        parts.append(b",\n" if parts else b"{\n")
        if isinstance(inner, JsonObject) and len(inner) >= _PIECE_ITEMS:
            parts.append(b"  %s: {\n" % to_json(name))
            placed.append((inner, pieces := inner._current_pieces(), sum(map(len, parts))))
            parts += (part for piece in pieces for part in (piece.text, b",\n"))
            parts[-1] = b"\n  }"
        else:
            parts.append(to_json({name: inner}, indent=2)[2:-2])
    view = memoryview(data := b"".join([*parts, b"\n}\n" if parts else b"{}\n"]))
    # The pieces become views of the result, so that they cost no memory of their own.
    for inner, pieces, start in placed:
        inner._pieces, inner._replaced = [], set()
        for keys, text in pieces:
            inner._pieces.append(_Piece(keys, view[start : start + len(text)]))
            start += len(text) + len(b",\n")
    return data
