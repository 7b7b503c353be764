"""Timeline entries: `- **date** | event`, with an optional `[Source: ...]` line."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.markdown import LIST_ITEM, list_item
from wiki_kb.formats.names import one_line

STANDARD_ENTRY = re.compile(r"^- \*\*\d{4}-\d\d-\d\d\*\* \|", re.MULTILINE)
# One line as we write it, which needs none of the care that others do.
_USUAL_ENTRY = re.compile(
    r"- \*\*([0-9]{4}-[0-9]{2}-[0-9]{2})\*\* \| (\S[^\n]*+)(?<![\s\]])(?:\n  \[Source: (\S[^\n]*)(?<=\S)\])?"
)
SOURCE = re.compile(r"\[(?:source|来源|來源)[:：]", re.IGNORECASE)
_PARAGRAPH = re.compile(r"(?<=\])\n+(?=\S)")
_AFTER_DATE = re.compile(r"(?:[T ]\d\d?:\d\d[\d:.Z+]*)?[*_\]]*[^\S\n]*[|｜:：—–-]?[^\S\n]*")


class TimelineEntry(NamedTuple):
    start: int
    text: str
    date: date | None
    event: str
    source: str
    problem: str = ""


_last_read: tuple[str, list[TimelineEntry]] = ("", [])


def timeline_entry(day: date, event: str, source: str = "") -> str:
    # Escaped, so that the event's own text cannot pass for its source.
    event = SOURCE.sub(lambda opening: "\\" + opening[0], event) if event.endswith("]") else event
    return list_item(with_source(f"**{day.isoformat()}** | {event}", source))


def with_source(text: str, source: str) -> str:
    return f"{text}\n[Source: {one_line(source)}]" if source.strip() else text


def split_source(text: str) -> tuple[str, str]:
    """An event, a fact or a summary without the `[Source: ...]` that ends it, and that source."""
    if text.endswith("]"):
        openings = SOURCE.finditer(text, text.rfind("\n") + 1)
        if opening := next((match for match in openings if text[match.start() - 1 : match.start()] != "\\"), None):
            return text[: opening.start()].rstrip(), text[opening.end() : -1].strip()
    return text, ""


def read_entries(timeline: str) -> list[TimelineEntry]:
    """Every top-level list item is an entry, even one with no date. The list is shared, so it must not be changed."""
    global _last_read
    known, entries = _last_read
    if timeline == known:
        return entries
    # A timeline only grows, so of one that was just read, only the last entry can have changed.
    kept = entries[:-2] if timeline.startswith(known) else []
    items = list(LIST_ITEM.finditer(timeline, entries[len(kept)].start if kept else 0))
    ends = [*(item.start() for item in items[1:]), len(timeline)]
    entries = kept + [
        _read_entry(item.start(), timeline[item.start() : end].rstrip(" \t\n"), len(item[0]))
        for item, end in zip(items, ends, strict=False)
    ]
    if entries:
        _last_read = timeline, entries
    return entries


def _read_entry(start: int, text: str, marker_length: int) -> TimelineEntry:
    if usual := _USUAL_ENTRY.fullmatch(text):
        with suppress(ValueError):
            return TimelineEntry(start, text, date.fromisoformat(usual[1]), usual[2], usual[3] or "")
    # A paragraph that a person has added below the item does not take its source away.
    ends_in_source = text.endswith("]") and SOURCE.search(text, text.rfind("\n") + 1)
    item, *below = [text[marker_length:]] if ends_in_source else _PARAGRAPH.split(text[marker_length:], 1)
    event, source = split_source(item.replace("\n  ", "\n"))
    event = "\n\n".join([event, *below])
    dated = event.lstrip("*_[")
    try:
        found = leading_date(dated)
    except ValueError as error:
        return TimelineEntry(start, text, None, event, source, str(error))
    if not found:
        return TimelineEntry(start, text, None, event, source)
    day, length = found
    separator = _AFTER_DATE.match(dated, length)
    return TimelineEntry(start, text, day, dated[separator.end() if separator else length :], source)
