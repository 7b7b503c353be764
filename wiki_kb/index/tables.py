"""What the cache holds about each page. Every row derives from one file alone, so order of indexing never matters."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Protocol

from wiki_kb.formats.link_syntax import is_attachment
from wiki_kb.formats.links import context_of, link_key
from wiki_kb.formats.names import fold, one_line, stem_of, without_extension
from wiki_kb.formats.page import SUMMARY, Page
from wiki_kb.index.cache import Database

_SUMMARY_CHARS = 200
_LABEL_CHARS = 1_000

FILE_SCHEMA = [
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, signature TEXT NOT NULL, hash TEXT NOT NULL,
        problem TEXT NOT NULL)""",
    "CREATE INDEX files_with_problems ON files (path) WHERE problem != ''",
]


class Projection(Protocol):
    """Tables that derive from pages. `doc` is the page's id in `files` and in `pages`."""

    schema: list[str]

    def add(self, db: Database, doc: int, page: Page) -> None: ...

    def remove(self, db: Database, doc: int) -> None: ...


class Tier(IntEnum):
    """The kinds of name, from the one that wins."""

    PATH = 0
    STEM = 1
    TITLE = 2
    ALIAS = 3
    FORMER_PATH = 4
    FORMER_STEM = 5


def names_of(page: Page) -> Iterator[tuple[Tier, str]]:
    yield Tier.PATH, without_extension(page.path)
    yield Tier.STEM, stem_of(page.path)
    yield Tier.TITLE, page.title[:_LABEL_CHARS]
    for alias in page.aliases:
        yield Tier.ALIAS, alias[:_LABEL_CHARS]
    for path in page.former_paths:
        yield Tier.FORMER_PATH, without_extension(path)
        yield Tier.FORMER_STEM, stem_of(path)


def short_summary(page: Page) -> str:
    start = page.title_heading.content_start if page.title_heading else page.body_start
    text = page.part(SUMMARY) or page.description or page.text[start : page.truth_end]
    return one_line(text.lstrip()[: _SUMMARY_CHARS * 4])[:_SUMMARY_CHARS]


class PageTables:
    """Pages with their tags, names and links."""

    def __init__(self) -> None:
        self.schema = [
            """CREATE TABLE pages (
                doc INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, kind TEXT, title TEXT, type TEXT, status TEXT,
                updated TEXT, summary TEXT)""",
            "CREATE INDEX pages_by_type ON pages (type)",
            "CREATE INDEX pages_by_status ON pages (status)",
            "CREATE TABLE tags (doc INTEGER, tag TEXT, PRIMARY KEY (doc, tag)) WITHOUT ROWID",
            "CREATE INDEX tags_by_tag ON tags (tag)",
            """CREATE TABLE names (
                doc INTEGER, tier INTEGER, key TEXT, name TEXT, PRIMARY KEY (doc, tier, key)) WITHOUT ROWID""",
            "CREATE INDEX names_by_key ON names (key)",
            """CREATE TABLE links (
                doc INTEGER, position INTEGER, key TEXT, target TEXT, wikilink INTEGER, relation TEXT,
                in_timeline INTEGER, context TEXT, PRIMARY KEY (doc, position)) WITHOUT ROWID""",
            "CREATE INDEX links_by_key ON links (key)",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        labels = (page.title, page.type, page.status, page.frontmatter.text("updated"))
        db.execute(
            "INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (doc, page.path, page.kind, *(label[:_LABEL_CHARS] for label in labels), short_summary(page)),
        )
        db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", ((doc, fold(tag)) for tag in page.tags))
        db.executemany(
            "INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?)",
            ((doc, int(tier), fold(name), name) for tier, name in names_of(page)),
        )
        db.executemany(
            "INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    *(doc, link.start, link_key(link.target), link.target, link.wikilink, page.relation(link)),
                    *(page.in_timeline(link.start), context_of(page.text, link)),
                )
                for link in page.links
                if not is_attachment(link.target)
            ),
        )

    def remove(self, db: Database, doc: int) -> None:
        for table in ("pages", "tags", "names", "links"):
            db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
