"""The `[Source: ...]` lines above a timeline. An indented one speaks for its list item, any other for all above it."""

import re
from collections.abc import Iterator

from wiki_kb.formats.citations import page_source
from wiki_kb.formats.facts import facts_in
from wiki_kb.formats.markdown import LIST_ITEM
from wiki_kb.formats.page import FACTS, RELATIONS, SUMMARY, Page, Section
from wiki_kb.formats.splicing import spliced
from wiki_kb.formats.timeline import SOURCE, split_source, with_source

_SOURCE_LINE = re.compile(rf"\n( *){SOURCE.pattern}.*\]$", re.IGNORECASE | re.MULTILINE)


def parts_by_source(text: str) -> list[tuple[str, str]]:
    """The text without those lines, in parts that each have one source, or none."""
    parts: list[tuple[str, str]] = []
    start = cited = 0
    for line in _SOURCE_LINE.finditer(text):
        if line[1] and (items := [item.start() for item in LIST_ITEM.finditer(text, start, line.start())]):
            parts.append((text[start : items[-1]], ""))
            start = items[-1]
        parts.append(split_source(text[start : line.end()].strip()))
        if not line[1]:
            parts[cited:] = [(part, own or parts[-1][1]) for part, own in parts[cited:]]
            cited = len(parts)
        start = line.end()
    return [*parts, (text[start:].lstrip() if start else text, "")]


def with_changes_cited(before: Page, page: Page, source: str) -> Page | None:
    """Cite what `page` says under its headings and `before` did not. None if that cannot be told from the rest."""
    old_texts, texts = ({text for _, _, text in _own_texts(each)} for each in (before, page))
    replaced = {section.title: text for section, _, text in _own_texts(before) if text not in texts}
    splices = []
    for section, start, text in _own_texts(page):
        if text and text not in old_texts and section.role != RELATIONS:
            cited = _cited(text, replaced.get(section.title, ""), section.role, source, page_source(page))
            if cited is None:
                return None
            splices.append((start, start + len(text), cited))
    edited = Page(spliced(page.text, splices), page.path)
    # A source may hold a sign that opens a comment.
    return edited if splices and len(edited.blocks.comments) == len(page.blocks.comments) else None


def _own_texts(page: Page) -> Iterator[tuple[Section, int, str]]:
    """Each section's text up to its first subheading, and where that starts."""
    for section, following in zip(page.sections, [*page.sections[1:], None], strict=False):
        end = min(section.end, following.start if following else section.end)
        text = page.text[section.content_start : page.above_comments(section.content_start, end)].rstrip()
        yield section, section.content_start + len(text) - len(text.lstrip("\n")), text.lstrip("\n")


def _cited(text: str, old: str, role: str, source: str, usual_source: str) -> str | None:
    old_lines = set(_SOURCE_LINE.sub("", old).split("\n")) - {""}
    if role == SUMMARY or (role != FACTS and old_lines.isdisjoint(text.split("\n"))):
        return _ending_in(text, old, source, gap="\n")
    old_items, items = {item.text for item in facts_in(old)}, facts_in(text)
    prose = spliced(text, ((item.line_start, item.end, "") for item in items))
    # Code may hold lines that look like items.
    if set(_SOURCE_LINE.sub("", prose).split("\n")) <= old_lines | {""} and "```" not in text and "~~~" not in text:
        new_items = (item for item in items if item.text not in old_items)
        return spliced(
            text,
            (
                (start, end, _ending_in(text[start:end], old, source, indent=" " * (start - line_start)))
                for line_start, start, end, _ in new_items
            ),
        )
    if not text.startswith(f"{old}\n\n"):
        return None
    # The old text needs a line of its own, or the new one would speak for it too.
    closed = old if SOURCE.match(old.rpartition("\n")[2]) else with_source(f"{old}\n", usual_source or "unknown")
    return closed + _ending_in(text[len(old) :], "", source, gap="\n")


def _ending_in(text: str, old: str, source: str, gap: str = "", indent: str = "") -> str:
    """A source that the writer has typed stays, and one that is left from the old text goes."""
    stated, own = split_source(text)
    if own and own not in old:
        return text
    return f"{stated}{gap}\n{indent}{with_source('', source).lstrip()}"
