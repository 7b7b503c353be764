"""The plain questions that the cache answers about entries."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry_paths import category_name, category_of, logical_path, scope_of
from wiki_kb.index.cache import Database, starting_with
from wiki_kb.index.reader import Reader

_NAMED_CATEGORIES = 30


def in_category(category: str) -> tuple[str, list[Any]]:
    """A condition on `entries` and its parameters. No category means all."""
    return ("category = ?", [category_name(category)]) if category else ("1", [])


def category_counts(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT category, count(*) FROM entries GROUP BY 1 ORDER BY 1").fetchall())


def empty_category_note(reader: Reader, category: str) -> str:
    """What to tell a caller who named a category that has no entries, or "" if it has some."""
    condition, parameters = in_category(category)
    if not category or reader.any(f"SELECT path FROM entries WHERE {condition}", parameters):
        return ""
    known = ", ".join(list(category_counts(reader.db))[:_NAMED_CATEGORIES])
    return f"The category {category!r} has no entries yet." + (f" These have: {known}." if known else "")


def entries_under(db: Database, category: str, sub_path: str = "") -> list[int]:
    """The entries of a category, or of a folder or a name in it, in an order that no split changes."""
    if ".." in sub_path.replace("\\", "/").split("/"):
        raise InvalidInputError(f"Invalid path: {sub_path[:100]!r}. Name a folder in the category, such as docker.")
    whole = f"{category_name(category)}/"
    scopes = [whole + scope_of(sub_path)]
    if category_of(sub_path) == whole[:-1]:
        scopes.append(scope_of(logical_path(sub_path)))  # The path that a write returned.
    query = "SELECT doc FROM entries WHERE scope BETWEEN ? AND ? ORDER BY scope, path"
    found = ([doc for (doc,) in db.execute(query, starting_with(scope))] for scope in scopes)
    return next(filter(None, found), [])


def entries_version(db: Database) -> tuple[int, int]:
    """A cheap value that changes when any entry's text or logical path does."""
    count, total = db.execute("SELECT count(*), sum(checksum) FROM entries").fetchone()
    return count, total or 0


class Entry(NamedTuple):
    path: str
    category: str
    logical_path: str
    # Empty where it has none that can be read.
    date: str
    body: str


_ENTRIES = "SELECT path, category, logical, ifnull(date, '') AS day, body, scope FROM entries"


def all_entries(reader: Reader) -> list[Entry]:
    """In an order that no split changes."""
    return [Entry(*row[:-1]) for row in reader.rows(_ENTRIES, (), ["scope", "path"])]


def entries_by_doc(db: Database, docs: Iterable[int]) -> Iterator[Entry]:
    for doc in docs:
        if row := db.execute(f"{_ENTRIES} WHERE doc = ?", (doc,)).fetchone():
            yield Entry(*row[:-1])


def entries_before(reader: Reader, category: str, day: date) -> list[Entry]:
    """Oldest first, after those that have no date."""
    condition, parameters = in_category(category)
    rows = reader.rows(f"{_ENTRIES} WHERE {condition} AND day < ?", [*parameters, day.isoformat()], ["day", "path"])
    return [Entry(*row[:-1]) for row in rows]
