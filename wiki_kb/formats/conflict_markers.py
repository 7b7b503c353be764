"""The markers that git leaves in a file when a merge conflicts."""

import re
from collections.abc import Callable
from typing import NamedTuple

# The ids of these two kinds of conflict, of which a page has at most one each.
MARKERS, COPY = "markers", "copy"
_MARKER = re.compile(r"^(?:([<|>])\1{6}(?: [^\n]*)?|={7})(?:\n|\Z)", re.MULTILINE)


class Marked(NamedTuple):
    """The file as each side had it. `base` lacks the marked stretches, unless git has quoted them too."""

    base: str
    first: str
    second: str
    # Of the first marker.
    offset: int


def marked_versions(text: str, is_quoted: Callable[[int], bool] = lambda _: False) -> Marked | None:
    """None unless the text has a whole set of markers. `is_quoted` tells those that are only an example, in code."""
    if "<<<<<<<" not in text:
        return None
    base, first, second = [], [], []
    marks: list[re.Match[str]] = []
    position, offset = 0, None
    for mark in _MARKER.finditer(text):
        sign, signs = mark[0][0], "".join(each[0][0] for each in marks)
        if sign == "<":
            marks = [] if is_quoted(mark.start()) else [mark]
        elif signs + sign in ("<|", "<=", "<|="):
            marks.append(mark)
        elif sign == ">" and signs.endswith("="):
            shared = text[position : marks[0].start()]
            base += [shared, text[marks[1].end() : marks[2].start()] if len(marks) == 3 else ""]
            first += [shared, text[marks[0].end() : marks[1].start()]]
            second += [shared, text[marks[-1].end() : mark.start()]]
            position, offset, marks = mark.end(), marks[0].start() if offset is None else offset, []
    rest = text[position:]
    if offset is None:
        return None
    return Marked("".join(base) + rest, "".join(first) + rest, "".join(second) + rest, offset)
