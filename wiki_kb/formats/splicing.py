"""Replacing several spans of a text at once."""

from collections.abc import Iterable


def spliced(text: str, splices: Iterable[tuple[int, int, str]]) -> str:
    """Each splice is a start, an end and what goes between them. They come in order, and do not overlap."""
    parts, position = [], 0
    for start, end, new in splices:
        parts += [text[position:start], new]
        position = end
    return "".join([*parts, text[position:]])
