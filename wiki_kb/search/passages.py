"""A page as passages: the pieces that are scored, shown as snippets and handed out as context."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from wiki_kb.formats.citations import page_source
from wiki_kb.formats.conflict_record import CONFLICTS
from wiki_kb.formats.evidence import COVERS, is_bookkeeping, unchecked_events, uncovered_events
from wiki_kb.formats.link_syntax import with_links_as
from wiki_kb.formats.markdown import LIST_ITEM, TABLE_RULE, is_placeholder
from wiki_kb.formats.page import FACTS, SUMMARY, TIMELINE, Page, Section
from wiki_kb.formats.plugin_data import without_plugin_data
from wiki_kb.formats.source_lines import parts_by_source
from wiki_kb.formats.timeline import split_source, with_source
from wiki_kb.formats.turns import turns_of

# About a hundred English words. Bytes suit Chinese too, where a character says more and takes three.
PASSAGE_BYTES = 700
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)[ \t]+(?![a-z])|(?<=[。！？；])|\n")
_LABEL_CHARS = 200
_NOT_PROSE = re.compile(r"\[\[[^\[\]]*\]\]|\[[^\[\]]*\]\([^()]*\)|[\W\d]")
_LINK_LINE_BYTES = 10
# Frontmatter that is searched as a name or a summary, or that says nothing about the subject.
_OWN_KEYS = {
    "title",
    "type",
    "kind",
    "status",
    "created",
    "updated",
    "description",
    "tags",
    "alias",
    "aliases",
    "source",
    "date",
}
_BOOKKEEPING_KEYS = {"former_paths", "rejections", "content_hash", "id", "entity_id", "entities", "knowledge_type"}
_BOOKKEEPING_KEYS |= {COVERS, CONFLICTS, "source_chunk_idx"}
_MAY_BE_FILLER = re.compile(r"\n(?!\n|\Z|[^\W_]|[-*+] [^\W_])")


class Field(IntEnum):
    NAMES = 0
    SUMMARY = 1
    FACTS = 2
    BODY = 3
    TIMELINE = 4
    # The turns of a conversation.
    USER = 5
    ASSISTANT = 6
    PROPERTIES = 7
    # The tags, the source and the date, which find a page but answer nothing.
    LABELS = 8


class Coverage(IntEnum):
    """Whether the page's summary has taken an event in."""

    COVERED = 0
    UNCOVERED = 1
    # One of the latest events of a page that keeps no record of what its summary covers.
    UNKNOWN = 2


class Passage(NamedTuple):
    field: Field
    heading: str
    text: str
    date: str = ""
    source: str = ""
    coverage: int = Coverage.COVERED
    # How much of the text is in lines that are little else than links.
    link_share: float = 0.0


def readable(text: str) -> str:
    """Text with each Markdown link to a page reduced to its label."""
    if "](" not in text:
        return text
    return with_links_as(text, lambda link: None if link.wikilink or link.external else link.label or None)


def passages_of(page: Page) -> Iterator[Passage]:
    """Each fact, event and turn starts a passage, and text is cut between paragraphs or sentences."""
    page = without_plugin_data(page)
    source = page_source(page)[:_LABEL_CHARS]
    for field, heading, whole, day, own_source, coverage, _ in _with_turns(page):
        if not whole or whole.isspace():
            continue
        # The source of a page in our format is that of its creation, and knows nothing of later events.
        cited = own_source or ("" if field is Field.TIMELINE and page.follows_schema else source)
        listed = _link_lines(whole) if "[" in whole and field is Field.BODY else None
        for text in _pieces(readable(whole)):
            links = sum(len(line) + 1 for line in text.split("\n") if line.strip() in listed) if listed else 0
            yield Passage(field, heading[:_LABEL_CHARS], text, day, cited, coverage, links / (len(text) + 1))


def _link_lines(text: str) -> set[str]:
    """As they are read. Beside its links, such a line has a few words at most, as the type of a relation."""
    lines = (line for line in text.split("\n") if "[[" in line or "](" in line)
    return {readable(line).strip() for line in lines if len(_NOT_PROSE.sub("", line).encode()) <= _LINK_LINE_BYTES}


def _with_turns(page: Page) -> Iterator[Passage]:
    """The headings in a conversation are the speakers' own, and say nothing of the page's parts."""
    turns = turns_of(page)
    rest = Page(page.text[: turns[0].start] + page.text[turns[-1].end :], page.path) if turns else page
    yield from _parts(rest)
    for turn in turns:
        yield Passage(Field[turn.speaker.upper()], turn.speaker, page.text[turn.start : turn.end])
    yield Passage(Field.PROPERTIES, "", "\n".join(_properties(page)))
    # Most pages have these keys, so they go unnamed, or a search for "tags" or "source" would find them all.
    labels = [*(f"#{tag}" for tag in page.tags), page.frontmatter.text("source"), page.frontmatter.text("date")]
    yield Passage(Field.LABELS, "", " ".join(labels))


def _parts(page: Page) -> Iterator[Passage]:
    # The summary is what gets rewritten, so it comes before the description.
    summary, description = page.section(SUMMARY), Passage(Field.SUMMARY, "", page.description)
    summary_text = page.content(summary)
    if not summary_text:
        yield description
    limits = [page.truth_end, len(page.text), *(section.start for section in page.sections)]
    yield Passage(Field.BODY, "", page.text[page.body_start : min(limits)])
    marked = [(summary, Field.SUMMARY), (page.section(FACTS), Field.FACTS)]
    for section, following in zip(page.sections, [*page.sections[1:], None], strict=False):
        text = page.text[section.content_start : min(section.end, following.start if following else section.end)]
        field = next((field for part, field in marked if part and part.start <= section.start < part.end), Field.BODY)
        yield from _section(page, section, field, text)
    if summary_text not in ("", page.description):
        yield description
    if page.timeline:
        yield Passage(Field.TIMELINE, TIMELINE, page.timeline_lead)
        coverage = _coverage(page)
        for entry in (entry for entry in page.entries if not is_bookkeeping(entry)):
            covered = coverage.get(entry.start, Coverage.COVERED)
            yield Passage(Field.TIMELINE, TIMELINE, entry.event, str(entry.date or ""), entry.source, covered)


def _coverage(page: Page) -> dict[int, Coverage]:
    """Of the events that are not known to be covered, by their start."""
    unchecked = {entry.start: Coverage.UNKNOWN for entry in unchecked_events(page)}
    return unchecked | {entry.start: Coverage.UNCOVERED for entry in uncovered_events(page)}


def _section(page: Page, section: Section, field: Field, text: str) -> Iterator[Passage]:
    heading = section.role or section.title
    if section is page.title_heading and heading == page.title:
        heading = ""
    if not text.strip() and not section.role:
        yield Passage(field, "", heading)
    if field is not Field.BODY:
        for part in LIST_ITEM.split(text) if field is Field.FACTS else [text]:
            *parts, (rest, _) = parts_by_source(part)
            for stated, source in [*parts, split_source(rest.rstrip())]:
                yield Passage(field, heading, stated, source=source)
    elif "\n\n[" in text and page.follows_schema:
        for stated, source in parts_by_source(text, lambda at: page.blocks.is_literal(section.content_start + at)):
            # The line stays in the text, so that its words are found like any others of the section.
            yield Passage(field, heading, with_source(stated, source), source=source)
    else:
        yield Passage(field, heading, text)


def _properties(page: Page) -> Iterator[str]:
    for key, value in page.frontmatter.values.items():
        if key not in _OWN_KEYS and key not in _BOOKKEEPING_KEYS and value not in (None, "", []):
            yield f"{key}: {', '.join(map(str, value)) if isinstance(value, list) else value}"


def _pieces(text: str) -> Iterator[str]:
    if _MAY_BE_FILLER.search(f"\n{text}\n"):
        lines = text.split("\n")
        text = "\n".join(line for line in lines if not line or not (is_placeholder(line) or TABLE_RULE.fullmatch(line)))
    if len(text.encode()) < PASSAGE_BYTES:
        yield from filter(None, [text.strip()])
        return
    for paragraphs in _packed(re.split(r"(?<=\n\n)", text)):
        for piece in _packed(_sentences(paragraphs), even=True):
            if piece := piece.strip():
                yield piece


def _sentences(text: str) -> list[str]:
    """Sentences with the spaces after them. One that is too long for a passage comes as its words."""
    if len(text.encode()) <= PASSAGE_BYTES:
        return [text]
    ends = [match.end() for match in SENTENCE_END.finditer(text)]
    parts: list[str] = []
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        sentence = text[start:end]
        too_long = len(sentence.encode()) > PASSAGE_BYTES
        parts += re.findall(r"[^\s，、]{1,200}[\s，、]?|[\s，、]", sentence) if too_long else [sentence]
    return parts


def _packed(parts: list[str], *, even: bool = False) -> Iterator[str]:
    """Join neighbours while they fit. With `even`, aim at equal sizes, so that the last is not a scrap."""
    sizes = [len(part.encode()) for part in parts]
    enough = sum(sizes) / (sum(sizes) // PASSAGE_BYTES + 1) if even else PASSAGE_BYTES
    start = filled = 0
    for number, size in enumerate(sizes):
        if filled and (filled >= enough or filled + size > PASSAGE_BYTES):
            yield "".join(parts[start:number])
            start, filled = number, 0
        filled += size
    yield "".join(parts[start:])
