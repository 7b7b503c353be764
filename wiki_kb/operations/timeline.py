"""Events and dated notes across pages, by their own dates."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NotRequired, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.formats.evidence import evidence
from wiki_kb.formats.periods import Window
from wiki_kb.index.event_tables import WHOLE_NOTE
from wiki_kb.index.tables import LABEL_CHARS
from wiki_kb.search.analysis import spaced, terms
from wiki_kb.search.candidates import Filter
from wiki_kb.search.pool import RETIRED
from wiki_kb.search.query import Query
from wiki_kb.search.text_index import as_match

_FROM = "FROM events CROSS JOIN pages ON pages.doc = events.doc WHERE date BETWEEN ? AND ?"
_COLUMNS = f"""events.doc, position, date, path AS page_path, title,
    CASE WHEN position = {WHOLE_NOTE} AND event = '' THEN summary ELSE event END AS event, source, status"""
_NEWEST_FIRST = "ORDER BY date DESC, position DESC, events.doc DESC"


class Event(TypedDict):
    date: str
    page_path: str
    title: str
    # For a dated note, how it begins.
    event: str
    source: str
    # Only of a page that is archived, superseded or deprecated.
    status: NotRequired[str]


def only_page(only: Filter, path: str) -> Filter:
    return only & Filter("events.doc = (SELECT id FROM files WHERE path = ?)", (path,))


def count_events(call: Call, window: Window, only: Filter) -> int:
    query = f"SELECT count(*) {_FROM} AND {only.condition}"
    return int(call.db.execute(query, (*window.bounds, *only.parameters)).fetchone()[0])


def events_by_day(call: Call, window: Window, only: Filter) -> dict[str, int]:
    query = f"SELECT date, count(*) {_FROM} AND {only.condition} GROUP BY date"
    return dict(call.db.execute(query, (*window.bounds, *only.parameters)).fetchall())


def newest_events(call: Call, window: Window, only: Filter, count: int, offset: int = 0) -> list[Event]:
    return [event for _, _, event in _rows(call, window, only, f"LIMIT {count:d} OFFSET {offset:d}")]


def events_about(call: Call, window: Window, only: Filter, words: str) -> list[Event]:
    """Those with all the words, or else with as many as any has. A page's title counts for each of its events."""
    runs_by_doc: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for term in Query(call.db, words).terms:
        for (doc,) in call.db.execute("SELECT rowid FROM text WHERE text MATCH ?", (as_match(term.run),)):
            runs_by_doc[doc].append((term.typed, term.run))

    @cache
    def whole_events(path: str) -> dict[str, str]:
        """By their start, which is all that the cache keeps of a long one."""
        return {entry.event[:LABEL_CHARS]: entry.event for entry in evidence(call.page(path))}

    found: dict[int, list[Event]] = defaultdict(list)
    for doc, position, event in _rows(call, window, only):
        if runs := runs_by_doc.get(doc):
            text = event["event"]
            if len(text) > LABEL_CHARS:
                text = whole_events(event["page_path"]).get(text[:LABEL_CHARS], text)
            text = spaced(terms("\n".join([event["title"], text, event["source"]])))
            found[len({typed for typed, run in runs if position == WHOLE_NOTE or run in text})].append(event)
    return found[most] if (most := max(found, default=0)) else []


def _rows(call: Call, window: Window, only: Filter, limit: str = "") -> Iterator[tuple[int, int, Event]]:
    query = f"SELECT {_COLUMNS} {_FROM} AND {only.condition} {_NEWEST_FIRST} {limit}"
    rows = call.db.execute(query, (*window.bounds, *only.parameters))
    for doc, position, day, path, title, text, source, status in rows:
        event = Event(date=day, page_path=path, title=title, event=text, source=source)
        if status in RETIRED:
            event["status"] = status
        yield doc, position, event
