"""Showing text from pages and models as text: never as markup, and never as commands to the terminal."""

from textual.content import Content

from wiki_kb.formats.characters import for_terminal

_LONGEST = 20_000


def printable(text: str) -> str:
    return for_terminal(text).expandtabs(4)


def plain(text: str, style: str = "") -> Content:
    if len(text) > _LONGEST:
        text = f"{text[:_LONGEST]}\n... and {len(text) - _LONGEST:,} more characters"
    return Content.styled(printable(text), style) if style else Content(printable(text))


def lines(*parts: Content) -> Content:
    return Content("\n").join(parts)
