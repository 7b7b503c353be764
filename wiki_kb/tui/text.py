"""Showing text from pages and models as text: never as markup, and never as commands to the terminal."""

import re

from textual.content import Content

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LONGEST = 20_000


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text).expandtabs(4)


def plain(text: str, style: str = "") -> Content:
    if len(text) > _LONGEST:
        text = f"{text[:_LONGEST]}\n... and {len(text) - _LONGEST:,} more characters"
    return Content.styled(printable(text), style) if style else Content(printable(text))


def lines(*parts: Content) -> Content:
    return Content("\n").join(parts)
