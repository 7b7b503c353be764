"""A page's headings as its editor shows them: nested, each with all that belongs to it and nothing that does not."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from wiki_kb.formats.blocks import Heading, covers
from wiki_kb.formats.page import Page, Section
from wiki_kb.formats.regions import Marker, paired_markers

_BLOCK_PROPERTIES = re.compile(r"(?:[ \t]*[^\s:]+:: [^\n]*(?:\n|\Z))*")
_KANBAN_ARCHIVE = "\n***\n\n"


@dataclass(frozen=True)
class Branch:
    section: Section
    parent: "Branch | None"
    # What starts the heading's line, where it is an outliner's block: its indentation and bullet.
    bullet: str = ""

    @property
    def trail(self) -> list[str]:
        """Its title, after those of the headings that it lies under."""
        return [*(self.parent.trail if self.parent else ()), self.section.title]


def outline(page: Page) -> list[Branch]:
    markers = paired_markers(page.text, page.body_start, page.blocks)
    found = [(section, "") for section in _whole_sections(page)]
    found += _bulleted_sections(page, [section.start for section, _ in found])
    if page.timeline:
        found.append((page.timeline, ""))
    branches: list[Branch] = []
    for section, bullet in sorted(found, key=lambda each: each[0].start):
        parent = branches[-1] if branches else None
        while parent and section.start >= parent.section.end and not _is_title_of(page, parent.section, section):
            parent = parent.parent
        is_ours = section is page.timeline or (section.role and page.follows_schema)
        branches.append(Branch(section if is_ours else _within_markers(section, markers), parent, bullet))
    return branches


def _is_title_of(page: Page, title: Section, section: Section) -> bool:
    return page.title_heading is not None and title.start == page.title_heading.start and section.level > 1


def _whole_sections(page: Page) -> Iterator[Section]:
    """A `#` section holds its `##` sections, unless it is the page's title."""
    tops = [section.start for section in page.sections if section.level == 1]
    blocks = [heading for heading in page.blocks.bulleted_headings if heading.indent == 2] if page.is_outline else []
    for section in page.sections:
        end = section.end
        if section.level == 1 and (len(tops) > 1 or section is not page.title_heading):
            end = _first_after(
                tops, section.start, page.truth_end if section.start < page.truth_end else page.data_start
            )
        later = blocks[bisect_left(blocks, (section.start,)) : bisect_left(blocks, (end,))]
        end = next((heading.start for heading in later if heading.level <= section.level), end)
        if page.text.endswith(_KANBAN_ARCHIVE, 0, end) and page.frontmatter.spelling("kanban-plugin"):
            end -= len(_KANBAN_ARCHIVE) - 1
        start = _past_properties(page.text, section.content_start) if page.is_outline else section.content_start
        yield section._replace(content_start=min(start, end), end=end)


def _first_after(starts: list[int], offset: int, limit: int) -> int:
    index = bisect_right(starts, offset)
    return min([limit, *starts[index : index + 1]])


def _past_properties(text: str, offset: int) -> int:
    """Lines such as `id:: …` under a heading are the heading's own, and other pages refer to it by them."""
    lines = _BLOCK_PROPERTIES.match(text, offset)
    return lines.end() if lines else offset


def _bulleted_sections(page: Page, starts: list[int]) -> Iterator[tuple[Section, str]]:
    text = page.text
    for heading in page.blocks.bulleted_headings:
        if not page.in_timeline(heading.start):
            last = page.truth_end if heading.start < page.truth_end else page.data_start
            limit = _first_after(starts, heading.start, last)
            start = min(_past_properties(text, heading.end + 1), limit)
            section = Section(
                heading.title, heading.level, "", heading.start, start, _block_end(page, heading, start, limit)
            )
            yield section, text[heading.start : heading.start + heading.indent]


def _block_end(page: Page, heading: Heading, start: int, limit: int) -> int:
    """A block's section is its children. With none, it is the blocks beside it, up to the next such heading."""
    text = page.text
    line = text[heading.start : heading.end]
    depth = len(line) - len(line.lstrip())

    def first(pattern: str) -> int:
        lines = re.compile(pattern, re.MULTILINE).finditer(text, start, limit)
        return next((found.start() for found in lines if not covers(page.blocks.comments, found.start() - 1)), limit)

    if text[start : (end := first(rf"^[ \t]{{0,{depth}}}\S"))].strip():
        return end
    return first(rf"^(?![ \t]{{{depth}}})[ \t]*\S|^[ \t]{{{depth}}}(?:[-*+] #{{1,{heading.level}}} |[^-*+\s])")


def _within_markers(section: Section, markers: list[Marker]) -> Section:
    """End it before a marker whose partner is outside it, so that no edit parts the two."""
    inside = markers[bisect_left(markers, (section.content_start,)) : bisect_left(markers, (section.end,))]
    lone = (marker.start for marker in inside if not section.start <= marker.partner < section.end)
    return section._replace(end=next(lone, section.end))
