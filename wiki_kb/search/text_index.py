"""The full-text table."""

from wiki_kb.formats.page import Page
from wiki_kb.index.cache import Database
from wiki_kb.search.analysis import terms


class TextIndex:
    def __init__(self) -> None:
        self.schema = ["""CREATE VIRTUAL TABLE text USING fts5 (names, body, tokenize = "ascii tokenchars '+#'")"""]

    def add(self, db: Database, doc: int, page: Page) -> None:
        names, body = " ".join([page.title, *page.aliases]), " ".join([page.description, *page.tags, page.body])
        db.execute(
            "INSERT INTO text (rowid, names, body) VALUES (?, ?, ?)",
            (doc, *(" ".join(terms(t)) for t in (names, body))),
        )

    def remove(self, db: Database, doc: int) -> None:
        db.execute("DELETE FROM text WHERE rowid = ?", (doc,))
