"""Making a caller's text safe to splice into a page: it stays text, and cannot reshape the skeleton."""

import re
from collections.abc import Callable
from textwrap import dedent
from textwrap import indent as indented

from wiki_kb.formats.blocks import Blocks, Heading
from wiki_kb.formats.markdown import LIST_ITEM, list_item, trim
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import names_timeline, role_of
from wiki_kb.formats.splicing import spliced

Warn = Callable[[str], None]


def without_own_heading(text: str, title: str) -> str:
    """Drop a first line that repeats the heading of the section that the text is for."""
    text = trim(text)
    first = re.match(r" {0,3}#{1,6}[ \t]([^\n]*)", text)
    if first and (role_of(first[1]) or fold(first[1])) == (role_of(title) or fold(title)):
        return trim(text[first.end() :])
    return text


def as_section(text: str, level: int, warn: Warn, start: int = 0, *, keeps_underlines: bool = False) -> str:
    """Demote the headings, from offset `start` on, that would end a section of this level."""
    marker = "#" * (level + 1) if level < 6 else "\\######"
    warning = f"Headings in the text became `{marker}`, so that they stay inside the section."

    def ends_it(heading: Heading) -> bool:
        return heading.level <= level and heading.start >= start and not (keeps_underlines and heading.underlined)

    return _demote(_closed(text, warn, start), ends_it, marker, warning, warn)


def as_blocks(text: str, bullet: str, old: str) -> str:
    """`text` as the blocks under an outliner's heading, which starts with `bullet` and had `old` under it."""
    own = bullet[: len(bullet) - len(bullet.lstrip())]
    first = next((line for line in old.split("\n") if LIST_ITEM.match(line.lstrip())), f"{own}\t")
    indent = first[: len(first) - len(first.lstrip())]
    if not text or (indent and text.startswith((indent, f"{own}  "))):
        return text
    text = dedent(text)
    return indented(text if LIST_ITEM.match(text) else list_item(text), indent)


def as_body(text: str, warn: Warn, was: str = "") -> str:
    """A whole body keeps its headings, except one that would pass for the timeline's.

    Where `text` is a patch of `was`, what the page already had amiss is not the caller's to change.
    """
    if was and _hazards(text) == _hazards(was):
        return trim(text)
    warning = "A timeline heading in the text became `###`. Events are appended, one at a time."
    return _demote(_closed(text, warn), _is_timeline, "###", warning, warn)


def _is_timeline(heading: Heading) -> bool:
    return heading.level <= 2 and not (heading.level == 1 and heading.start == 0) and names_timeline(heading.title)


def _hazards(text: str) -> tuple[bool, int, int]:
    blocks = Blocks(text)
    return blocks.open_fence is not None, len(blocks.unclosed), sum(map(_is_timeline, blocks.headings()))


def _closed(text: str, warn: Warn, start: int = 0) -> str:
    """With nothing left open that could run on into the rest of the page."""
    text = trim(text)
    if fence := Blocks(text).open_fence:
        warn("A code fence was left open, and has been closed.")
        text = f"{text}\n{fence.marker}"
    if unclosed := [offset for offset in Blocks(text).unclosed if offset >= start]:
        warn("A comment or a block was opened and never closed, so a backslash keeps its sign as text.")
    return spliced(text, ((offset, offset, "\\") for offset in unclosed))


def _demote(text: str, chosen: Callable[[Heading], bool], marker: str, warning: str, warn: Warn) -> str:
    if headings := list(filter(chosen, Blocks(text).headings())):
        warn(warning)
    return spliced(text, (heading.marked(marker) for heading in headings))
