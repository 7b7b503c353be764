"""Timeline entries: `- **date** | event`, with an optional `[Source: ...]` line."""

import re
from dataclasses import dataclass
from datetime import date

from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.markdown import LIST_ITEM, list_item
from wiki_kb.formats.names import one_line

STANDARD_ENTRY = re.compile(r"^- \*\*\d{4}-\d\d-\d\d\*\* \|", re.MULTILINE)
_SOURCE = re.compile(r"\[(?:source|来源|來源)[:：]", re.IGNORECASE)
_PARAGRAPH = re.compile(r"(?<=\])\n+(?=\S)")
_AFTER_DATE = re.compile(r"(?:[T ]\d\d?:\d\d[\d:.Z+]*)?[*_\]]*[^\S\n]*[|｜:：—–-]?[^\S\n]*")


@dataclass(frozen=True)
class TimelineEntry:
    start: int
    text: str
    date: date | None
    event: str
    source: str
    problem: str = ""


def timeline_entry(day: date, event: str, source: str = "") -> str:
    # Escaped, so that the event's own text cannot pass for its source.
    event = _SOURCE.sub(lambda opening: "\\" + opening[0], event) if event.endswith("]") else event
    lines = [f"**{day.isoformat()}** | {event}", *([f"[Source: {one_line(source)}]"] if source.strip() else [])]
    return list_item("\n".join(lines))


def read_entries(timeline: str) -> list[TimelineEntry]:
    """Every top-level list item is an entry, whether or not its date can be read."""
    items = list(LIST_ITEM.finditer(timeline))
    ends = [*(item.start() for item in items[1:]), len(timeline)]
    return [
        _read_entry(item.start(), timeline[item.start() : end].rstrip(" \t\n"), len(item[0]))
        for item, end in zip(items, ends, strict=False)
    ]


def _read_entry(start: int, text: str, marker_length: int) -> TimelineEntry:
    # A paragraph that a person has added below the item does not take its source away.
    ends_in_source = text.endswith("]") and _SOURCE.search(text, text.rfind("\n") + 1)
    item, *below = [text[marker_length:]] if ends_in_source else _PARAGRAPH.split(text[marker_length:], 1)
    event, source = item.replace("\n  ", "\n"), ""
    if event.endswith("]"):
        openings = _SOURCE.finditer(event, event.rfind("\n") + 1)
        if opening := next((match for match in openings if event[match.start() - 1 : match.start()] != "\\"), None):
            event, source = event[: opening.start()].rstrip(), event[opening.end() : -1].strip()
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
