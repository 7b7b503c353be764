"""What the cache holds about each page. Every row derives from one file alone, so order of indexing never matters."""

from typing import Protocol

from wiki_kb.formats.names import fold, one_line
from wiki_kb.formats.page import SUMMARY, Page
from wiki_kb.index.cache import Database

_SUMMARY_CHARS = 200
LABEL_CHARS = 1_000

FILE_SCHEMA = [
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, signature TEXT NOT NULL, hash TEXT NOT NULL,
        problem TEXT NOT NULL, changed TEXT NOT NULL)""",
    "CREATE INDEX files_by_change ON files (changed)",
    "CREATE INDEX files_with_problems ON files (path) WHERE problem != ''",
]


class Projection(Protocol):
    """Tables that derive from pages. `doc` is the page's id in `files` and in `pages`.

    `add` only writes, and each row stands alone. It may run in another process, with its rows gathered for later.
    A page that has changed is removed and then added, unless the projection has a `replace` that does both.
    """

    schema: list[str]

    def add(self, db: Database, doc: int, page: Page) -> None: ...

    def remove(self, db: Database, doc: int) -> None: ...


def short_summary(page: Page) -> str:
    start = page.title_heading.content_start if page.title_heading else page.body_start
    text = page.part(SUMMARY) or page.description or page.text[start : page.truth_end]
    return one_line(text.lstrip()[: _SUMMARY_CHARS * 4])[:_SUMMARY_CHARS]


class PageTables:
    """Pages with their tags."""

    def __init__(self) -> None:
        self.schema = [
            """CREATE TABLE pages (
                doc INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, kind TEXT, title TEXT, type TEXT, status TEXT,
                updated TEXT, summary TEXT)""",
            "CREATE INDEX pages_by_type ON pages (type)",
            "CREATE INDEX pages_by_status ON pages (status)",
            "CREATE TABLE tags (doc INTEGER, tag TEXT, PRIMARY KEY (doc, tag)) WITHOUT ROWID",
            "CREATE INDEX tags_by_tag ON tags (tag)",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        labels = (page.title, page.type, page.status, page.frontmatter.text("updated"))
        db.execute(
            "INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (doc, page.path, page.kind, *(label[:LABEL_CHARS] for label in labels), short_summary(page)),
        )
        db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", ((doc, fold(tag)) for tag in page.tags))

    def remove(self, db: Database, doc: int) -> None:
        for table in ("pages", "tags"):
            db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
