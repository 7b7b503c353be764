"""Finding, reading and counting entries."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.formats.entry_paths import ROOT, category_name
from wiki_kb.formats.names import one_line
from wiki_kb.index.entries import (
    Entry,
    all_entries,
    category_counts,
    empty_category_note,
    entries_by_doc,
    entries_under,
    entries_version,
)
from wiki_kb.index.entry_search import matching_entries

_LISTED_FIELDS = 30
_LISTED_VALUES = 5
_LABEL_CHARS = 60
_FIELDS = "FROM entries CROSS JOIN entry_fields USING (doc) WHERE category = ?"
_COMMONEST = "ORDER BY 2 DESC, 1 LIMIT ?"


class ValueCount(TypedDict):
    value: str
    entries: int


class FieldCount(TypedDict):
    field: str
    entries: int
    top_values: list[ValueCount]


class Found(NamedTuple):
    """Entries by their ids in the cache, so that only those that are shown need be read."""

    docs: list[int]
    # Set where the category has no entries at all.
    note: str


def list_entries(call: Call, category: str, sub_path: str = "") -> Found:
    reader = call.reader_under(ROOT)
    return Found(entries_under(reader.db, category, sub_path), empty_category_note(reader, category))


def search_entries(call: Call, category: str, query: str) -> Found:
    reader = call.reader_under(ROOT)
    return Found(matching_entries(reader.db, category, query), empty_category_note(reader, category))


def load_entries(call: Call, docs: Iterable[int]) -> Iterator[Entry]:
    return entries_by_doc(call.reader_under(ROOT).db, docs)


def warn_if_empty(call: Call, category: str) -> None:
    if note := empty_category_note(call.reader, category):
        call.warn(note)


def category_sizes(call: Call, only: str = "") -> dict[str, int]:
    """The number of entries in each category, or in just one."""
    return {name: count for name, count in category_counts(call.db).items() if not only or name == category_name(only)}


def field_counts(call: Call, category: str) -> list[FieldCount]:
    query = f"SELECT name, count(*) {_FIELDS} GROUP BY name {_COMMONEST}"
    return [
        {"field": name[:_LABEL_CHARS], "entries": count, "top_values": value_counts(call, category, name)}
        for name, count in call.db.execute(query, (category, _LISTED_FIELDS)).fetchall()
    ]


def value_counts(call: Call, category: str, field: str, among: list[int] | None = None) -> list[ValueCount]:
    """A field's commonest values, in all of a category's entries or in some."""
    some, docs = ("", ()) if among is None else ("AND doc IN (SELECT value FROM json_each(?))", (json.dumps(among),))
    query = f"SELECT min(value), count(*) {_FIELDS} AND name = ? {some} GROUP BY key {_COMMONEST}"
    rows = call.db.execute(query, (category, field, *docs, _LISTED_VALUES))
    return [{"value": one_line(value)[:_LABEL_CHARS], "entries": count} for value, count in rows]


def every_entry(call: Call) -> list[Entry]:
    return all_entries(call.reader)


def entries_stamp(call: Call) -> object:
    """A cheap value that changes when any entry does, in whichever process."""
    return entries_version(call.db)
