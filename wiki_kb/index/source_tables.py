"""What the cache holds about each source: enough to list it and to link to it, and none of its text."""

import secrets

from wiki_kb.formats.links import link_key
from wiki_kb.formats.note_facts import note_date
from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import text_digest
from wiki_kb.index.cache import Database
from wiki_kb.index.tables import LABEL_CHARS, short_summary


class SourceTables:
    def __init__(self) -> None:
        self.schema = [
            """CREATE TABLE sources (
                doc INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, key TEXT, title TEXT, date TEXT, url TEXT,
                summary TEXT, digest TEXT, origin TEXT, revision TEXT)""",
            "CREATE INDEX sources_by_digest ON sources (digest)",
            "CREATE INDEX sources_by_key ON sources (key)",
            "CREATE TABLE source_headings (doc INTEGER, heading TEXT, PRIMARY KEY (doc, heading)) WITHOUT ROWID",
            # Differs after any change to any source, by any process.
            "CREATE TABLE source_revision (revision INTEGER)",
            "INSERT INTO source_revision VALUES (0)",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        labels = (page.title[:LABEL_CHARS], str(note_date(page) or ""), page.frontmatter.text("url")[:LABEL_CHARS])
        imported = (page.frontmatter.text(key)[:LABEL_CHARS] for key in ("origin", "revision"))
        digest = text_digest(page.text[page.body_start :])
        db.execute(
            "INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (doc, page.path, link_key(page.path), *labels, short_summary(page), digest, *imported),
        )
        headings = ((doc, heading.title[:LABEL_CHARS]) for heading in page.blocks.headings())
        db.executemany("INSERT OR IGNORE INTO source_headings VALUES (?, ?)", headings)
        _revise(db)

    def remove(self, db: Database, doc: int) -> None:
        for table in ("sources", "source_headings"):
            db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
        _revise(db)


def _revise(db: Database) -> None:
    db.execute("UPDATE source_revision SET revision = ? WHERE rowid = 1", (secrets.randbits(63),))
