"""Gathering the rows that projections add, so that a batch of pages is parsed first and written afterwards."""

from collections.abc import Callable, Iterable, Sequence, Set
from typing import Any, NamedTuple

from wiki_kb.index.cache import Database


class WordList(NamedTuple):
    """A table of single words that only grows."""

    insert: str
    takes: Callable[[str], bool]

    def add(self, db: "Database | Recording", words: Set[str]) -> None:
        if isinstance(db, Recording):
            db.words.setdefault(self, set()).update(words)
        else:
            db.executemany(self.insert, zip(sorted(filter(self.takes, words))))


class Recording:
    """Stands in for the database."""

    def __init__(self) -> None:
        self._rows: dict[str, list[Sequence[Any]]] = {}
        self.words: dict[WordList, set[str]] = {}

    def execute(self, statement: str, row: Sequence[Any] = ()) -> None:
        self._rows.setdefault(statement, []).append(row)

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        self._rows.setdefault(statement, []).extend(rows)

    def replay(self, db: Database, stored_words: dict[WordList, set[str]]) -> None:
        """Most words of a batch were in an earlier one, and are left out."""
        for statement, rows in self._rows.items():
            db.executemany(statement, dict.fromkeys(rows) if statement.startswith("INSERT OR IGNORE") else rows)
        for table, words in self.words.items():
            table.add(db, words - stored_words.get(table, set()))
