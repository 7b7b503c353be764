"""Questions that the cache answers about pages, for tools and doors."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import Any, NamedTuple, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.errors import WikiError
from wiki_kb.formats.names import stem_of
from wiki_kb.formats.page import Page
from wiki_kb.index.cache import starting_with
from wiki_kb.operations.property_queries import PropertyQueries
from wiki_kb.search.candidates import Filter


class PageRow(NamedTuple):
    path: str
    title: str
    type: str = ""
    status: str = ""
    updated: str = ""
    summary: str = ""


_COLUMNS = "path, title, type, status, updated, summary"
_ROWS = f"SELECT {_COLUMNS} FROM pages"
_SOURCES_AS_PAGES = """(
    SELECT doc, path, 'page' AS kind, title, 'source' AS type, '' AS status, date AS updated, summary FROM sources
) AS pages"""
_MOST_ROWS = 1_000


def list_pages(
    call: Call,
    only: Filter,
    offset: int,
    count: int,
    sort: str = "",
    fields: Sequence[str] = (),
    *,
    sources: bool = False,
) -> tuple[list[tuple[PageRow, dict[str, Any]]], int]:
    """Up to `count` pages from `offset` on, each with the values of `fields`, and how many there are in all."""
    db, properties = call.db, PropertyQueries(call)
    pages = _SOURCES_AS_PAGES if sources else "pages"
    only = Filter("pages.kind = 'page'") & only
    total = db.execute(f"SELECT count(*) FROM {pages} WHERE {only.condition}", only.parameters).fetchone()[0]
    if sort:
        ordered = properties.in_order(pages, only, sort)
    else:
        query = f"SELECT doc FROM {pages} WHERE {only.condition} ORDER BY path"
        ordered = (row[0] for row in db.execute(query, only.parameters))
    with closing(ordered):
        docs = list(islice(ordered, offset, offset + min(count, _MOST_ROWS)))
    values = properties.values(docs, fields)
    query = f"SELECT doc, {_COLUMNS} FROM {pages} WHERE doc IN (SELECT value FROM json_each(?))"
    rows = {doc: PageRow(*row) for doc, *row in db.execute(query, (json.dumps(docs),))}
    return [(rows[doc], values[doc]) for doc in docs if doc in rows], total


def documents(call: Call, offset: int, count: int) -> list[PageRow]:
    """Pages, facets and entries alike, in order of path."""
    return [PageRow(*row) for row in call.db.execute(f"{_ROWS} ORDER BY path LIMIT ? OFFSET ?", (count, offset))]


def unarchived_pages(call: Call) -> list[PageRow]:
    rows = call.db.execute(f"{_ROWS} WHERE kind = 'page' AND status != 'archived' ORDER BY path")
    return [PageRow(*row) for row in rows]


def readable_pages(call: Call, paths: Iterable[str]) -> Iterator[Page]:
    """Skips a file that cannot be read: it has just gone, or the health check names it."""
    for path in paths:
        with suppress(WikiError):
            yield call.page(path)


def page_row(call: Call, path: str) -> PageRow:
    """A page that the cache does not have goes by its file's name."""
    rows = call.reader.rows(f"{_ROWS} WHERE path = ?", (path,))
    rows = rows or call.reader.rows(f"SELECT {_COLUMNS} FROM {_SOURCES_AS_PAGES} WHERE path = ?", (path,))
    return PageRow(*rows[0]) if rows else PageRow(path, stem_of(path))


def is_empty(call: Call) -> bool:
    return not call.reader.any("SELECT path FROM pages")


def subfolders(call: Call, parent: str) -> Counter[str]:
    """The number of pages below each folder in `parent`, by its name."""
    prefix = f"{parent}/" if parent else ""
    paths = call.db.execute(
        "SELECT path FROM pages WHERE kind = 'page' AND path BETWEEN ? AND ?", starting_with(prefix)
    )
    return Counter(rest.partition("/")[0] for (path,) in paths if "/" in (rest := path[len(prefix) :]))


def page_hashes(call: Call) -> list[tuple[PageRow, str]]:
    """Every page, with the hash of its file."""
    query = f"SELECT listed.*, hash FROM ({_ROWS} WHERE kind = 'page') AS listed JOIN files USING (path) ORDER BY path"
    return [(PageRow(*row[:-1]), row["hash"]) for row in call.db.execute(query)]


def unread_files(call: Call) -> dict[str, str]:
    """The files and folders whose bytes the cache does not have, each with the reason."""
    return dict(call.db.execute("SELECT path, problem FROM files WHERE hash = ''").fetchall())


class Stats(TypedDict):
    total_pages: int
    pages_by_type: dict[str, int]
    pages_by_status: dict[str, int]
    total_facets: int
    total_entries: int
    total_entities: int
    total_aliases: int
    registry_version: object


def store_stats(call: Call) -> Stats:
    def count_by(column: str) -> dict[str, int]:
        query = f"SELECT {column}, count(*) FROM pages WHERE kind = 'page' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100"
        return dict(call.db.execute(query).fetchall())

    return {
        "total_pages": call.db.execute("SELECT count(*) FROM pages WHERE kind = 'page'").fetchone()[0],
        "pages_by_type": count_by("type"),
        "pages_by_status": count_by("status"),
        "total_facets": call.db.execute("SELECT count(*) FROM facets").fetchone()[0],
        "total_entries": call.db.execute("SELECT count(*) FROM entries").fetchone()[0],
        "total_entities": len(call.registry),
        "total_aliases": call.registry.alias_count,
        "registry_version": call.registry.version,
    }
