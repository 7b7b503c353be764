"""Escaping HTML's text, which comes one element at a time.

Whether a sign at the edge of a text is markup depends on its neighbour: "New!" before a link would make an image. Such
a place is marked with a character that no text has, and decided when the whole document is there.
"""

import re

from wiki_kb.formats.imported import INLINE_MARKUP, as_plain_text

UNDECIDED = "\0"
_EDGE_SIGN = re.compile(r"\A(?=[(:])|(?=[!<\[%]\Z)")
# These would pair with, or cancel, the marks that we write. In a link's text, so would brackets.
_SIGNS = r"`|\\(?![^\W_]| )"


def escaped(text: str, *, in_link: bool) -> str:
    pieces = re.split(rf"({_SIGNS}|[\[\]])" if in_link else f"({_SIGNS})", text)
    pieces[::2] = (_EDGE_SIGN.sub(UNDECIDED, as_plain_text(piece)) for piece in pieces[::2])
    pieces[1::2] = (f"\\{sign}" for sign in pieces[1::2])
    return "".join(pieces)


def with_edges_decided(marked: str) -> str:
    first, *pieces = marked.split(UNDECIDED)
    text, place, parts = marked.replace(UNDECIDED, ""), len(first), [first]
    for piece in pieces:
        if text.startswith("![", place) or INLINE_MARKUP.match(text, place):
            parts.append("\\")
        elif place and text.startswith("``", place - 1):
            parts.append(" ")  # Two code spans would run into one.
        parts.append(piece)
        place += len(piece)
    return "".join(parts)
