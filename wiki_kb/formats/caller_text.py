"""Making a caller's text safe to splice into a page: it stays text, and cannot reshape the skeleton."""

import re
from collections.abc import Callable

from wiki_kb.formats.markdown import Blocks, Heading, trim
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import TIMELINE, role_of
from wiki_kb.formats.splicing import spliced

Warn = Callable[[str], None]


def without_own_heading(text: str, title: str) -> str:
    """Drop a first line that repeats the heading of the section that the text is for."""
    text = trim(text)
    first = re.match(r" {0,3}#{1,6}[ \t]([^\n]*)", text)
    if first and (role_of(first[1]) or fold(first[1])) == (role_of(title) or fold(title)):
        return trim(text[first.end() :])
    return text


def as_section(text: str, level: int, warn: Warn, start: int = 0) -> str:
    """Demote the headings, from offset `start` on, that would end a section of this level."""
    level = max(level, 2)
    marker = "#" * (level + 1) if level < 6 else "\\######"
    warning = f"Headings in the text became `{marker}`, so that they stay inside the section."
    return _demote(_close_fence(text, warn), lambda h: h.level <= level and h.start >= start, marker, warning, warn)


def as_body(text: str, warn: Warn, was: str = "") -> str:
    """A whole body keeps its headings, except one that would pass for the timeline's.

    Where `text` is a patch of `was`, what the page already had amiss is not the caller's to change.
    """
    if was and _hazards(text) == _hazards(was):
        return trim(text)
    warning = "A timeline heading in the text became `###`. Events are appended, one at a time."
    return _demote(_close_fence(text, warn), _is_timeline, "###", warning, warn)


def _is_timeline(heading: Heading) -> bool:
    return heading.level == 2 and role_of(heading.title) == TIMELINE


def _hazards(text: str) -> tuple[bool, int]:
    blocks = Blocks(text)
    return blocks.open_fence is not None, sum(map(_is_timeline, blocks.headings()))


def _close_fence(text: str, warn: Warn) -> str:
    text = trim(text)
    if fence := Blocks(text).open_fence:
        warn("A code fence was left open, and has been closed.")
        return f"{text}\n{fence.marker}"
    return text


def _demote(text: str, chosen: Callable[[Heading], bool], marker: str, warning: str, warn: Warn) -> str:
    if headings := list(filter(chosen, Blocks(text).headings())):
        warn(warning)
    return spliced(text, ((h.start + h.indent, h.start + h.indent + h.level, marker) for h in headings))
