"""Bringing the cache as far up to date as one call needs, and no further."""

import time
from collections.abc import Callable

from wiki_kb.index.cache import Database
from wiki_kb.index.indexer import Indexer
from wiki_kb.index.reader import Readiness
from wiki_kb.index.tasks import Progress


class CallReadiness(Readiness):
    def __init__(
        self,
        index: Indexer,
        db: Database,
        patience: float | None,
        gave_up: Callable[[Progress], None],
        *,
        is_watched: bool,
    ) -> None:
        """`patience` is the most seconds that the call waits in all. After them, `gave_up` is told how far it got."""
        self._index = index
        self._db = db
        self._gave_up = gave_up
        self._is_watched = is_watched
        self._has_waited = False
        self._folders: set[str] = set()
        self.deadline = None if patience is None else time.monotonic() + patience
        self.has_surveyed = False

    def for_file_names(self) -> None:
        if not self.has_surveyed:
            self.has_surveyed = True
            if self._index.needs_sweep(is_watched=self._is_watched):
                self._index.survey(self._db)
            if self._is_watched and (task := self._index.task):
                task.start()  # Unlike a command, a server will be there to see it end.

    def for_name(self, name: str) -> None:
        if not self._has_waited:
            self.for_file_names()
            self._index.take_in_named(self._db, name)

    def for_folder(self, prefix: str) -> None:
        if prefix not in self._folders and (self._index.filled or not self._index.survey_folder(self._db, prefix)):
            self.for_everything()
        self._folders.add(prefix)

    def for_everything(self) -> None:
        if not self._has_waited:
            self.for_file_names()
            if progress := self._index.wait(self._db, self.deadline):
                self._gave_up(progress)
            self._has_waited = True


class NamesOnly(Readiness):
    """For the rules on an early write's own files. What else they ask is answered from the part that is indexed."""

    def __init__(self, index: Indexer, db: Database) -> None:
        self._index = index
        self._db = db

    def for_name(self, name: str) -> None:
        self._index.take_in_named(self._db, name)
