"""What the cache holds about entries."""

import json
import posixpath
import zlib
from collections.abc import Iterator

from wiki_kb.formats.entry import character_pairs, fields_of, nesting_values, recorded_date, word_set
from wiki_kb.formats.entry_paths import category_of, logical_path, paths_before_splits, scope_of
from wiki_kb.formats.names import fold, without_extension
from wiki_kb.formats.page import Page
from wiki_kb.index.cache import Database
from wiki_kb.index.name_tables import Tier


class EntryTables:
    def __init__(self) -> None:
        self.schema = [
            """CREATE TABLE entries (
                doc INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, folder TEXT, category TEXT, logical TEXT,
                scope TEXT, date TEXT, checksum INTEGER, nesting TEXT, words TEXT, folded TEXT, body TEXT)""",
            "CREATE INDEX entries_by_folder ON entries (folder)",
            "CREATE INDEX entries_by_category ON entries (category, checksum)",
            "CREATE INDEX entries_by_scope ON entries (scope, path)",
            """CREATE TABLE entry_fields (
                doc INTEGER, name TEXT, key TEXT, value TEXT, scope TEXT, PRIMARY KEY (doc, name)) WITHOUT ROWID""",
            "CREATE INDEX entry_fields_by_key ON entry_fields (name, key, scope)",
            """CREATE TABLE entry_words (
                category TEXT, word TEXT, size INTEGER, doc INTEGER,
                PRIMARY KEY (category, word, size, doc)) WITHOUT ROWID""",
            """CREATE VIRTUAL TABLE entry_trigrams USING fts5 (
                text, tokenize = 'trigram case_sensitive 1', content = '', detail = none, columnsize = 0)""",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        if page.kind != "entry" or not (category := category_of(page.path)):
            return
        fields, logical, day = fields_of(page), logical_path(page.path), recorded_date(page)
        words, folded = sorted(word_set(fields)), "\n".join(map(fold, fields.values()))
        scope = f"{category}/{scope_of(logical.partition('/')[2])}"
        place = (page.path, posixpath.dirname(page.path), category, logical, scope)
        checksum = zlib.crc32(f"{logical}\n{page.body}".encode())
        content = (checksum, json.dumps(nesting_values(fields)), " ".join(words), folded, page.body)
        db.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (doc, *place, day.isoformat() if day else None, *content),
        )
        db.executemany(
            "INSERT OR REPLACE INTO entry_fields VALUES (?, ?, ?, ?, ?)",
            ((doc, fold(name), fold(value), value, scope) for name, value in fields.items()),
        )
        db.executemany("INSERT INTO entry_words VALUES (?, ?, ?, ?)", _word_rows(category, words, doc))
        db.execute("INSERT INTO entry_trigrams (rowid, text) VALUES (?, ?)", (doc, _trigram_text(folded)))
        earlier = map(without_extension, paths_before_splits(page.path))
        db.executemany(
            "INSERT OR IGNORE INTO names (doc, tier, key, name) VALUES (?, ?, ?, ?)",
            ((doc, int(Tier.FORMER_PATH), fold(name), name) for name in earlier),
        )

    def remove(self, db: Database, doc: int) -> None:
        """The rows in `names` go with the page's own."""
        if not (row := db.execute("SELECT category, words, folded FROM entries WHERE doc = ?", (doc,)).fetchone()):
            return
        db.executemany(
            "DELETE FROM entry_words WHERE category = ? AND word = ? AND size = ? AND doc = ?",
            _word_rows(row["category"], row["words"].split(), doc),
        )
        db.execute(
            "INSERT INTO entry_trigrams (entry_trigrams, rowid, text) VALUES ('delete', ?, ?)",
            (doc, _trigram_text(row["folded"])),
        )
        for table in ("entries", "entry_fields"):
            db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))


def _word_rows(category: str, words: list[str], doc: int) -> Iterator[tuple[str, str, int, int]]:
    return ((category, word, len(words), doc) for word in words)


def _trigram_text(folded: str) -> str:
    """Most Chinese words have two characters. With a space after it, each pair is a trigram too."""
    return " ".join([folded, *character_pairs(folded), ""])
