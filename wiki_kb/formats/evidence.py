"""How much of the timeline a summary has taken in.

`summary_covers: "3:9f2c01ab"` says that the summary with that hash was written when the timeline held three pieces
of evidence. A summary with another hash has been rewritten by hand, and counts as current.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import pairwise, takewhile

from wiki_kb.errors import DamagedFileError
from wiki_kb.formats import page_edit
from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import SUMMARY, Page
from wiki_kb.formats.timeline import TimelineEntry

COVERS = "summary_covers"
CREATED, PROMOTED = "Page created", "Page reviewed and promoted to active"
_MARK = re.compile(r"([0-9]{1,9}):(\w+)")
_UNCHECKED = 3


def is_bookkeeping(entry: TimelineEntry) -> bool:
    return entry.event in (CREATED, PROMOTED)


# A write asks for it of two or three versions of a page, several times each.
@lru_cache(maxsize=4)
def evidence(page: Page) -> Sequence[TimelineEntry]:
    """The timeline without our own bookkeeping. An event told again, as with its source, counts once."""
    told: dict[tuple[object, str], TimelineEntry] = {}
    for entry in page.entries:
        key = entry.date, fold(entry.event)
        if not is_bookkeeping(entry) and (key not in told or entry.source):
            told[key] = entry
    return tuple(told.values())


def uncovered(page: Page) -> int:
    """How many pieces of evidence have come since the summary was last rewritten."""
    covered = _covered(page)
    return 0 if covered is None else max(len(evidence(page)) - covered, 0)


def uncovered_events(page: Page) -> list[TimelineEntry]:
    """The evidence that the summary may not have taken in, newest first.

    We append, so that is the timeline's end. People also add at the top, which shows as a start that runs backwards.
    """
    if not (count := uncovered(page)):
        return []
    events = evidence(page)
    backwards = takewhile(lambda pair: _day(pair[0]) > _day(pair[1]), pairwise(events[: count + 1]))
    on_top = [first for first, _ in backwards if first.date]
    return sorted(dict.fromkeys([*reversed(events[-count:]), *on_top]), key=_day, reverse=True)


def unchecked_events(page: Page) -> list[TimelineEntry]:
    """The latest evidence, newest first, where no mark can say whether the text above has taken it in.

    That is so for a page that others wrote, and for events past the mark of a summary that was rewritten by hand.
    """
    if _covered(page) is not None:
        return []
    mark = _MARK.fullmatch(page.frontmatter.text(COVERS))
    events = evidence(page)
    latest = sorted(events, key=lambda entry: entry.date or date.min)[::-1]
    return latest[: min(max(len(events) - int(mark[1]), 0), _UNCHECKED) if mark else _UNCHECKED]


def _day(entry: TimelineEntry) -> date:
    return entry.date or date.max


def with_coverage(page: Page, old: Page | None) -> Page:
    """Keep the mark true across an edit. A page gains one when it is created, or when it first gains evidence."""
    if not page.follows_schema or page.section(SUMMARY) is None:
        return page
    count = len(evidence(page))
    if old is not None:
        before, old_mark = len(evidence(old)), old.frontmatter.get(COVERS)
        if page.frontmatter.get(COVERS) != old_mark or (old_mark is None and count == before):
            return page
        if _summary_hash(old) == _summary_hash(page):
            covered = _covered(old)
            count = before if covered is None else min(covered, before)
    if (mark := f"{count}:{_summary_hash(page)}") != page.frontmatter.text(COVERS):
        with suppress(DamagedFileError):
            return page_edit.with_key(page, COVERS, mark)
    return page


def _covered(page: Page) -> int | None:
    mark = _MARK.fullmatch(page.frontmatter.text(COVERS))
    return int(mark[1]) if mark and mark[2] == _summary_hash(page) else None


def _summary_hash(page: Page) -> str:
    # Without its links, since a rename that rewrites one has not rethought the summary. Pages store the hash, so
    # this pattern is part of the format, and must not follow changes to the link parser.
    prose = re.sub(r"\[\[[^\[\]\n]*\]\]|\]\([^()\n]*\)", "", page.part(SUMMARY))
    return content_hash(prose.encode())[:8]
