"""The text of the sources, in a cache file of its own, so that it neither slows nor skews a search of the pages.

It has the main cache's tables, with each source in the place of a page, so the same queries run on both.
"""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from wiki_kb.errors import StorageError
from wiki_kb.index.cache import Database, is_damage, larger_page_cache
from wiki_kb.index.indexer import Indexer
from wiki_kb.index.source_tables import SourceTables
from wiki_kb.index.tables import Projection
from wiki_kb.storage.folder import Folder

logger = logging.getLogger(__name__)
Progress = Callable[[int, int], None]
_BATCH = 50
# How long a caller that can do without will wait, once, for the work that it has started.
_PATIENCE_SECONDS = 2.0


class _Backlog(NamedTuple):
    paths: list[str]
    # The file's generation and the main cache's revision, which agree once these paths are in.
    state: tuple[int, int]


class SourceCache:
    """It follows the main cache, which knows the hash of every source, and is opened only when somebody asks."""

    def __init__(self, folder: Folder, path: Path, projections: Sequence[Projection]) -> None:
        self._index = Indexer(folder, path, [], source_projections=[*projections, SourceTables()])
        self.cache = self._index.cache
        self._catching_up = threading.Lock()
        self._agreed: tuple[int, int] | None = None
        self._thread: threading.Thread | None = None
        self._is_closed = False

    @contextmanager
    def database(self, main: Database, *, wait: bool = True) -> Iterator[Database]:
        """Brought up to date with `main`. Without `wait`, it may be behind while a thread catches up."""
        if wait:
            self.catch_up(main)
        else:
            self._start_catching_up(main)
        with self._connection() as db:
            yield db

    def catch_up(self, main: Database, progress: Progress = lambda done, total: None) -> None:
        with self._catching_up:
            try:
                self._take_in(self._backlog(main), progress)
            except _DamagedCacheError:
                self._take_in(self._backlog(main), progress)

    def close(self) -> None:
        self._is_closed = True
        if self._thread:
            self._thread.join()
        self.cache.close()

    def _start_catching_up(self, main: Database) -> None:
        def run(backlog: _Backlog, release: ExitStack) -> None:
            with release:
                try:
                    self._take_in(backlog, lambda done, total: None)
                except (StorageError, OSError) as error:
                    logger.warning("The sources could not be indexed: %s", error)

        with ExitStack() as held:
            if not self._catching_up.acquire(blocking=False):
                return
            held.callback(self._catching_up.release)
            if (backlog := self._backlog(main)).paths:
                self._thread = threading.Thread(target=run, args=(backlog, held.pop_all()), daemon=True)
                self._thread.start()
                self._thread.join(_PATIENCE_SECONDS)
            else:
                self._agreed = backlog.state

    def _backlog(self, main: Database) -> _Backlog:
        revision = main.execute("SELECT revision FROM source_revision").fetchone()[0]
        with self._connection() as db:
            if (state := (self.cache.generation, revision)) == self._agreed:
                return _Backlog([], state)
            held = dict(db.execute("SELECT path, hash FROM files").fetchall())
        wanted = main.execute("SELECT files.path, hash FROM files JOIN sources ON doc = id ORDER BY files.path")
        changed = [path for path, digest in wanted.fetchall() if held.pop(path, None) != digest]
        return _Backlog([*held, *changed], state)

    def _take_in(self, backlog: _Backlog, progress: Progress) -> None:
        paths = backlog.paths
        with self._connection() as db, larger_page_cache(db) if len(paths) > _BATCH else nullcontext():
            for start in range(0, len(paths), _BATCH):
                if self._is_closed:
                    return
                self._index.refresh(db, paths[start : start + _BATCH])
                progress(min(start + _BATCH, len(paths)), len(paths))
        self._agreed = backlog.state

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
