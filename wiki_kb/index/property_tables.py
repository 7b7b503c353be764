"""What the cache holds about each page's properties."""

import json
from collections.abc import Iterator
from typing import Any

from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.note_facts import note_date, open_tasks
from wiki_kb.formats.page import Page
from wiki_kb.formats.property_values import VALUE_CHARS, Comparable, comparables, properties_of
from wiki_kb.index.cache import Database

DATE, OPEN_TASKS = "file.date", "file.open_tasks"
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class PropertyTables:
    """A row for all that a property equals. The one at position 0 is to sort by, and has the typed value as JSON."""

    def __init__(self) -> None:
        self.schema = [
            # `value` has no type, so that numbers stay numbers.
            """CREATE TABLE properties (
                doc INTEGER, key TEXT, position INTEGER, value, typed TEXT,
                PRIMARY KEY (doc, key, position)) WITHOUT ROWID""",
            "CREATE INDEX properties_by_value ON properties (key, value)",
            # For `file.backlinks`. They depend on other pages, so the diagnostics engine fills them.
            "CREATE TABLE backlinks (source TEXT, target TEXT, PRIMARY KEY (source, target)) WITHOUT ROWID",
            "CREATE TABLE backlink_counts (target TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID",
            "CREATE INDEX backlink_counts_in_order ON backlink_counts (count)",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        db.executemany("INSERT INTO properties VALUES (?, ?, ?, ?, ?)", ((doc, *row) for row in _rows(page)))

    def remove(self, db: Database, doc: int) -> None:
        db.execute("DELETE FROM properties WHERE doc = ?", (doc,))


def _rows(page: Page) -> Iterator[tuple[str, int, Comparable, str | None]]:
    properties = properties_of(page)
    properties["title"] = page.title, comparables(page.title)
    properties[OPEN_TASKS] = (count := len(open_tasks(page))), [count]
    if day := note_date(page):
        properties[DATE] = day.isoformat(), [day.isoformat()]
    for key, (typed, values) in properties.items():
        for position, value in enumerate(values):
            yield key, position, value, None if position else _shown(typed)


def _shown(typed: Any) -> str:
    whole = str(typed) if type(typed) is int else _as_json(typed)
    return whole if len(whole) <= VALUE_CHARS else _as_json(as_text(typed)[:VALUE_CHARS] + "…")
