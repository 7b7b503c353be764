"""The text of the sources, in a cache file of its own, so that it neither slows nor skews a search of the pages.

It has the main cache's tables, with each source in the place of a page, so the same queries run on both.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from wiki_kb.errors import StorageError
from wiki_kb.index.cache import Database, is_damage, larger_page_cache, transaction
from wiki_kb.index.indexer import Indexer
from wiki_kb.index.source_tables import SourceTables
from wiki_kb.index.tables import Projection
from wiki_kb.storage.folder import Folder

# What a caller that does not wait will still take in first, and how many go in between two reports of progress.
_FEW_FILES = 50


class SourceCache:
    """It follows the main cache, which knows the hash of every source, and is opened only when somebody asks."""

    def __init__(self, folder: Folder, path: Path, projections: Sequence[Projection]) -> None:
        self._index = Indexer(folder, path, [], source_projections=[*projections, SourceTables()])
        self.cache = self._index.cache
        self._catching_up = threading.Lock()
        # The file's generation and the main cache's revision when the two last agreed.
        self._agreed: tuple[int, int] | None = None

    @contextmanager
    def database(self, main: Database, *, wait: bool = True) -> Iterator[Database]:
        """Brought up to date with `main`. Without `wait`, one that is far behind is given as it is."""
        self.catch_up(main, wait=wait)
        with self._connection() as db:
            yield db

    def catch_up(
        self, main: Database, progress: Callable[[int, int], None] = lambda done, total: None, *, wait: bool = True
    ) -> None:
        if not self._catching_up.acquire(blocking=wait):
            return
        try:
            try:
                self._catch_up(main, progress, wait)
            except _DamagedCacheError:
                self._catch_up(main, progress, wait)
        finally:
            self._catching_up.release()

    def _catch_up(self, main: Database, progress: Callable[[int, int], None], wait: bool) -> None:
        revision = main.execute("SELECT revision FROM source_revision").fetchone()[0]
        with self._connection() as db:
            state = self.cache.generation, revision
            if state == self._agreed:
                return
            with transaction(db):
                held = dict(db.execute("SELECT path, hash FROM files").fetchall())
            wanted = main.execute("SELECT files.path, hash FROM files JOIN sources ON doc = id ORDER BY files.path")
            changed = [path for path, digest in wanted.fetchall() if held.pop(path, None) != digest]
            paths = [*held, *changed]
            if len(paths) > _FEW_FILES and not wait:
                return
            with larger_page_cache(db) if len(paths) > _FEW_FILES else nullcontext():
                for start in range(0, len(paths), _FEW_FILES):
                    self._index.refresh(db, paths[start : start + _FEW_FILES])
                    progress(min(start + _FEW_FILES, len(paths)), len(paths))
            self._agreed = state

    @contextmanager
    def _connection(self) -> Iterator[Database]:
        """This file's failures must not pass for the main cache's, which the store would then rebuild."""
        try:
            with self.cache.connection() as db:
                yield db
        except sqlite3.Error as error:
            if not is_damage(error):
                raise StorageError(f"{self.cache.path} failed ({error}). It is safe to delete.") from error
            self.cache.discard()
            raise _DamagedCacheError(f"{self.cache.path} was damaged, and will be rebuilt. Try again.") from error


class _DamagedCacheError(StorageError):
    pass
