"""What the cache holds about time: each event by its own date, and each note that has a date."""

from wiki_kb.formats.entry import fields_of
from wiki_kb.formats.entry_paths import entry_subject
from wiki_kb.formats.evidence import evidence
from wiki_kb.formats.names import one_line
from wiki_kb.formats.note_facts import note_date
from wiki_kb.formats.page import Page
from wiki_kb.index.cache import Database
from wiki_kb.index.tables import LABEL_CHARS

# The `position` of the row that stands for a dated note as a whole. Events count from 1.
WHOLE_NOTE = 0


class EventTables:
    """A note's row has no text of its own unless it is an entry, since `pages` has its summary."""

    def __init__(self) -> None:
        self.schema = [
            """CREATE TABLE events (
                doc INTEGER, position INTEGER, date TEXT NOT NULL, event TEXT NOT NULL, source TEXT NOT NULL,
                PRIMARY KEY (doc, position)) WITHOUT ROWID""",
            "CREATE INDEX events_by_date ON events (date, position)",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        rows = [
            (doc, position, entry.date.isoformat(), _shortened(entry.event), _shortened(entry.source))
            for position, entry in enumerate(evidence(page), 1)
            if entry.date
        ]
        if day := note_date(page):
            subject = one_line(entry_subject(fields_of(page))) if page.kind == "entry" else ""
            rows.append((doc, WHOLE_NOTE, day.isoformat(), _shortened(subject), ""))
        db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)

    def remove(self, db: Database, doc: int) -> None:
        db.execute("DELETE FROM events WHERE doc = ?", (doc,))


def _shortened(text: str) -> str:
    return text if len(text) <= LABEL_CHARS else text[:LABEL_CHARS] + "…"
