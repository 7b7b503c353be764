"""What the cache holds about the names that lead to a page, and the links that lead from it."""

from collections.abc import Iterator
from enum import IntEnum

from wiki_kb.formats.citations import frontmatter_sources, paths_in
from wiki_kb.formats.links import context_of, link_key
from wiki_kb.formats.logseq import page_name
from wiki_kb.formats.names import fold, one_line, stem_of, without_extension
from wiki_kb.formats.page import Page
from wiki_kb.index.cache import Database
from wiki_kb.index.tables import LABEL_CHARS
from wiki_kb.index.vault_tables import VAULT_SCHEMA

# The relation of a page to a file that one of its `source` values names.
CITES = "source"
_CONTEXT_CHARS = 200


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
    yield from ((Tier.STEM, name) for name in _file_names(page.path))
    yield Tier.TITLE, page.title[:LABEL_CHARS]
    for alias in page.aliases:
        yield Tier.ALIAS, alias[:LABEL_CHARS]
    for path in page.former_paths:
        yield Tier.FORMER_PATH, without_extension(path)
        yield from ((Tier.FORMER_STEM, name) for name in _file_names(path))


def _file_names(path: str) -> list[str]:
    stem = stem_of(path)
    return [stem, page_name(stem)] if "___" in stem or "%" in stem else [stem]


def _cited(page: Page) -> dict[str, tuple[bool, str]]:
    """Each path in a `source` value, with whether the first such value is an event's, and what cites it."""
    values = [(value, False, f"{key}: {value}") for key, value in frontmatter_sources(page)]
    values += ((entry.source, True, entry.event) for entry in page.entries if entry.source)
    cited: dict[str, tuple[bool, str]] = {}
    for value, in_timeline, context in values:
        for citation in paths_in(value) if "/" in value or "." in value else ():
            cited.setdefault(citation.target, (in_timeline, one_line(context[:_CONTEXT_CHARS])))
    return cited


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
            *VAULT_SCHEMA,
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
                    *(doc, link.start, link_key(link.target), link.target, int(link.wikilink), page.relation(link)),
                    *(int(page.in_timeline(link.start)), context_of(page.text, link)),
                )
                for link in page.links
            ),
        )
        # A citation has no place among the links of the text, so its position is negative.
        db.executemany(
            "INSERT INTO links VALUES (?, ?, ?, ?, 1, ?, ?, ?)",
            (
                (doc, -number, link_key(target), target, CITES, *place)
                for number, (target, place) in enumerate(_cited(page).items(), 1)
            ),
        )

    def remove(self, db: Database, doc: int) -> None:
        for table in ("names", "links"):
            db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
