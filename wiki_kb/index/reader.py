"""Querying the cache, alone or together with the files that a write has changed and not yet committed."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from operator import itemgetter

from wiki_kb.formats.encoding import decode
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import is_source
from wiki_kb.index.cache import Database
from wiki_kb.index.projections import PROJECTIONS
from wiki_kb.index.source_tables import SourceTables
from wiki_kb.storage.change import Change
from wiki_kb.storage.folder import Folder


class Readiness:
    """Brings the cache up to date for a query, as far as that needs. This one is for a cache that already is."""

    def for_file_names(self) -> None:
        """The vault's editor, and the files that are known by their names alone."""

    def for_name(self, name: str) -> None:
        """Those, and the files that answer to this name."""

    def for_everything(self) -> None:
        """Every file. On a first start, this waits for the indexing."""


class Reader:
    """Runs queries whose rows each come from one file, and have that file's `path` as a column."""

    def __init__(self, db: Database, readiness: Readiness | None = None) -> None:
        self._db = db
        self._readiness = readiness or Readiness()

    @property
    def db(self) -> Database:
        self._readiness.for_everything()
        return self._db

    @property
    def file_names(self) -> Database:
        """For the tables of `vault_tables`, which are complete long before the others."""
        self._readiness.for_file_names()
        return self._db

    def rows(
        self, query: str, parameters: Sequence[object] = (), order: Sequence[str] = (), *, name: str | None = None
    ) -> list[sqlite3.Row]:
        """`order` names columns of the result, which must not be null.

        A query that can only find files that answer to one `name` says so, and then never waits for the others.
        """
        if name is None:
            self._readiness.for_everything()
        else:
            self._readiness.for_name(name)
        return self._db.execute(query + (f" ORDER BY {', '.join(order)}" if order else ""), parameters).fetchall()

    def any(self, query: str, parameters: Sequence[object] = ()) -> bool:
        return self.db.execute(query, parameters).fetchone() is not None


class ChangeReader(Reader):
    """Every row of the cache derives from one file, so a changed file's rows can come from another database.

    That one is in memory. Putting them in the cache, even in a transaction, would make other processes' reads wait.
    """

    def __init__(self, db: Database, folder: Folder, change: Change, readiness: Readiness | None = None) -> None:
        super().__init__(db, readiness)
        self._folder = folder
        self._change = change
        self._own: Database | None = None
        self._writes_seen = 0
        self._docs: dict[str, int] = {}

    def rows(
        self, query: str, parameters: Sequence[object] = (), order: Sequence[str] = (), *, name: str | None = None
    ) -> list[sqlite3.Row]:
        stored = super().rows(query, parameters, order, name=name)
        if (own := self._updated()) is None:
            return stored
        rows = [row for row in stored if row["path"] not in self._docs] + own.execute(query, parameters).fetchall()
        return sorted(rows, key=itemgetter(*order)) if order else rows

    def any(self, query: str, parameters: Sequence[object] = ()) -> bool:
        if (own := self._updated()) and own.execute(query, parameters).fetchone():
            return True
        with closing(self.db.execute(query, parameters)) as stored:
            return any(row["path"] not in self._docs for row in stored)

    def close(self) -> None:
        if self._own:
            self._own.close()

    def _updated(self) -> Database | None:
        """None until a page has changed. Most writes never ask after that, and so never pay for it."""
        paths, self._writes_seen = self._change.writes[self._writes_seen :], len(self._change.writes)
        for path in dict.fromkeys(path for path in paths if is_markdown(path) and self._folder.is_indexed(path)):
            own = self._own = self._own or _empty_database()
            doc = self._docs.setdefault(path, -1 - len(self._docs))  # Never an id that the cache has.
            projections = [SourceTables()] if is_source(path) else PROJECTIONS
            for projection in projections:
                projection.remove(own, doc)
            if (data := self._change.read(path)) is not None:
                page = Page(decode(data).text, path)
                for projection in projections:
                    projection.add(own, doc, page)
        return self._own


def _empty_database() -> Database:
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    for projection in (*PROJECTIONS, SourceTables()):
        for statement in projection.schema:
            db.execute(statement)
    return db
