"""The `[Source: ...]` lines above a timeline. Each speaks for the fact, or the text of its section, above it."""

import re
from collections.abc import Callable, Iterator

from wiki_kb.formats.facts import facts_in
from wiki_kb.formats.markdown import LIST_ITEM, trimmed_span
from wiki_kb.formats.page import Page, Section
from wiki_kb.formats.splicing import spliced
from wiki_kb.formats.timeline import SOURCE, split_source, with_source

# Its brackets must pair, or a sentence that starts with a source and ends with a link would pass for one.
_LINE = rf"{SOURCE.pattern}(?:[^\[\]\n]|\[\[?[^\[\]\n]*+\]\]?)*\]"
_SOURCE_LINE = re.compile(rf"\n[ \t]*+{_LINE}$", re.IGNORECASE | re.MULTILINE)
# Obsidian knows a block's id only at the block's end.
_BLOCK_ID = re.compile(r"\s\^[\w-]+\Z")


def parts_by_source(text: str, is_literal: Callable[[int], bool] = lambda _: False) -> Iterator[tuple[str, str]]:
    """The text between those lines, each part with its source. The last part has none."""
    start = 0
    for line in _SOURCE_LINE.finditer(text):
        if not is_literal(line.end() - 1):
            yield split_source(text[start : line.end()].strip())
            start = line.end()
    yield text[start:].lstrip() if start else text, ""


def split_source_line(text: str) -> tuple[str, str]:
    """The text less a source line that ends it, and that line with the breaks before it."""
    if not _SOURCE_LINE.fullmatch(text, start := max(text.rfind("\n"), 0)):
        return text, ""
    above = text[:start].rstrip("\n")
    return above, text[len(above) :]


def with_own_source_line(text: str, item: str) -> str:
    """A list item that occurs once in `text`, with the source line that is indented below it."""
    bare = item.rstrip("\n")
    line = _SOURCE_LINE.match(text, text.find(item) + len(bare))
    is_own = line and line[0][1] in " \t" and LIST_ITEM.match(bare.lstrip("\n"))
    return bare + line[0] + item[len(bare) :] if line and is_own else item


def with_facts_cited(page: Page, section: Section, source: str, old: str) -> Page | None:
    """Give each new or changed fact the source. None if one of them cannot have a line below it."""
    offset, end = trimmed_span(page.text, section.content_start, section.end)
    text, old_facts = page.text[offset:end], facts_in(old)
    stated = {fact.text for fact in old_facts}
    old_sources = {split_source(old[fact.start : fact.end])[1] for fact in old_facts}
    splices = []
    for fact in (fact for fact in facts_in(text) if fact.text not in stated):
        item, start = text[fact.start : fact.end], offset + fact.start
        if text[fact.line_start].isspace() or page.blocks.is_literal(start) or _BLOCK_ID.search(item):
            return None
        gap = "\n" + " " * (fact.start - fact.line_start)
        splices.append((start, start + len(item), _ending_in_source(item, gap, source, old_sources)))
    return _with_lines(page, splices)


def with_section_cited(page: Page, section: Section, source: str, old: str) -> Page | None:
    """End the section's text with the source, and that of each subsection. `old` is what it said before."""
    old_sources = {each for _, each in parts_by_source(old)}
    inside = [each for each in page.sections if section.start <= each.start < section.end]
    splices = []
    for each, end in zip(inside, [*(later.start for later in inside[1:]), section.end], strict=True):
        start, stop = trimmed_span(page.text, each.content_start, page.above_comments(each.content_start, end))
        if start < stop:
            splices.append((start, stop, _ending_in_source(page.text[start:stop], "\n\n", source, old_sources)))
    return _with_lines(page, splices)


def _ending_in_source(text: str, gap: str, source: str, old_sources: set[str]) -> str:
    """A source that the writer has just typed stays. A line that is left from the old text gives way."""
    if (own := split_source(text)[1]) and own not in old_sources:
        return text
    return split_source_line(text)[0] + gap + with_source("", source).lstrip()


def _with_lines(page: Page, splices: list[tuple[int, int, str]]) -> Page | None:
    """None if a sign in the source would open a comment."""
    edited = Page(spliced(page.text, splices), page.path)
    return edited if len(edited.blocks.comments) == len(page.blocks.comments) else None
