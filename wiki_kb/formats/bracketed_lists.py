"""Changing the items of a list in square brackets, in YAML or TOML, so that its layout and its comments stay."""

import re
from collections.abc import Callable, Sequence

_LINE_START = re.compile(r"\n[ \t]*\Z")
_COMMENT = re.compile(r"(,?)([ \t]*#.*)")


def with_items(
    text: str, typed_items: Sequence[tuple[str, int, int]], items: Sequence[str], render: Callable[[str], str]
) -> str:
    """`typed_items` holds the value, the start and the end of each item in `text`. Neither list may be empty."""
    old, starts, ends = zip(*typed_items, strict=True)
    closing = text[ends[-1] :]
    if tuple(items[: len(old)]) == old:
        # Appended items get a line each if the last one has its own, and its comment stays beside it.
        line_start = _LINE_START.search(text, 0, starts[-1])
        separator = f",{line_start[0]}" if line_start else ", "
        added = "".join(separator + render(item) for item in items[len(old) :])
        if added and line_start and (comment := _COMMENT.match(closing)):
            added, closing = f",{comment[2]}{added[1:]}", comment[1] + closing[comment.end() :]
        return text[: ends[-1]] + added + closing
    typed = {item: text[start:end] for item, start, end in typed_items}
    # Each item keeps what follows it: its comma, and any comment and line break.
    gaps = {item: text[end:start] for item, end, start in zip(old, ends, starts[1:], strict=False)}
    *others, last = items
    joined = "".join((typed.get(item) or render(item)) + gaps.get(item, ", ") for item in others)
    if "#" in gaps.get(last, ""):
        closing = gaps[last] + closing.lstrip(", \n")
    return text[: starts[0]] + joined + (typed.get(last) or render(last)) + closing
