"""What the cache holds about the names that lead to a page, and the links that lead from it."""

from collections.abc import Iterator
from enum import IntEnum

from wiki_kb.formats.link_syntax import is_attachment
from wiki_kb.formats.links import context_of, link_key
from wiki_kb.formats.names import fold, stem_of, without_extension
from wiki_kb.formats.page import Page
from wiki_kb.index.cache import Database
from wiki_kb.index.tables import LABEL_CHARS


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
    yield Tier.TITLE, page.title[:LABEL_CHARS]
    for alias in page.aliases:
        yield Tier.ALIAS, alias[:LABEL_CHARS]
    for path in page.former_paths:
        yield Tier.FORMER_PATH, without_extension(path)
        yield Tier.FORMER_STEM, stem_of(path)


class NameTables:
    def __init__(self) -> None:
        self.schema = [
            """CREATE TABLE names (
                doc INTEGER, tier INTEGER, key TEXT, name TEXT, PRIMARY KEY (doc, tier, key)) WITHOUT ROWID""",
            "CREATE INDEX names_by_key ON names (key)",
            """CREATE TABLE links (
                doc INTEGER, position INTEGER, key TEXT, target TEXT, wikilink INTEGER, relation TEXT,
                in_timeline INTEGER, context TEXT, PRIMARY KEY (doc, position)) WITHOUT ROWID""",
            "CREATE INDEX links_by_key ON links (key)",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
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
        for table in ("names", "links"):
            db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
