"""Keeping the cache equal to the disk: at once where little has changed, and otherwise in the background."""

import os
import threading
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from wiki_kb.errors import UnavailableError
from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.names import fold
from wiki_kb.index.backlog import Backlog
from wiki_kb.index.cache import Cache, Database, starting_with, transaction
from wiki_kb.index.storing import FileStorer, file_row, reserve_rows, storable
from wiki_kb.index.tables import FILE_SCHEMA, Projection
from wiki_kb.index.tasks import Progress, Task
from wiki_kb.index.vault_tables import refresh_other_files, store_vault, was_folder
from wiki_kb.storage.folder import Folder, signature

# Raise this when the same file would now give other rows or findings.
_PARSER_VERSION = "6"
# Small enough that a writer in another process is not kept waiting.
_BATCH = 250
# Work is counted in small pages, of which this many take about a second. More are left to the background.
_MOST_AT_ONCE = 1_000
_SMALL_PAGE_BYTES = 2_000
_LARGEST_SHARE = 50
# A file that the cache has is more often touched than changed, and then it only has to be hashed.
_TOUCHED_SHARE = 0.2
# A sweep only notes an attachment's name, which costs a fraction of checking a page.
_NAMES_PER_FILE = 4
# Without a watcher, calls sweep for themselves: always where that is cheap, and otherwise once a second.
FEW_FILES = 500
_STALE_SECONDS = 1.0


class Indexer:
    def __init__(
        self,
        folder: Folder,
        path: Path,
        projections: Sequence[Projection],
        source_projections: Sequence[Projection] = (),
    ) -> None:
        self._folder = folder
        statements = (statement for each in (*projections, *source_projections) for statement in each.schema)
        self.cache = Cache(path, [*FILE_SCHEMA, *dict.fromkeys(statements)], _PARSER_VERSION)
        self._storer = FileStorer(folder, self.cache, projections, source_projections)
        # Told of the paths that this process has just indexed. They must return at once.
        self.listeners: list[Callable[[list[str]], None]] = []
        self._sweeping = threading.Lock()
        self._filled_generation = -1
        self._sweep_started = 0.0
        # With the generation of the cache file that it fills.
        self._filling: tuple[int, Backlog, Task] | None = None
        self._is_closed = False
        self.sweep_seconds = 0.0
        self.file_count = 0

    @property
    def filled(self) -> bool:
        """Whether the whole folder has been compared with the present cache file, and taken in."""
        return self._filled_generation == self.cache.generation

    @property
    def task(self) -> Task | None:
        """The work that the last survey has left. It starts when somebody waits for it."""
        filling = self._filling
        return filling[2] if filling and filling[0] == self.cache.generation and not filling[2].is_over else None

    @property
    def seconds_since_sweep(self) -> float:
        return time.monotonic() - self._sweep_started

    def needs_sweep(self, *, is_watched: bool) -> bool:
        is_due = self.file_count <= FEW_FILES or self.seconds_since_sweep > _STALE_SECONDS
        return not self.filled or (is_due and not is_watched)

    def invalidate(self) -> None:
        """Make the next call compare the whole folder again."""
        self._filled_generation = -1

    def stop(self) -> None:
        """End the background work for good."""
        self._is_closed = True
        if self._filling:
            self._filling[2].stop()

    def sweep(self, db: Database) -> list[str]:
        """Bring the cache up to date, and return the paths whose content had changed, if they were few."""
        changed = self.survey(db)
        self.wait(db)
        return changed

    def survey(self, db: Database, *, at_once: bool = False) -> list[str]:
        """Compare the whole folder with the cache. Take in and return a few changes, or else leave a `task`."""
        asked = time.monotonic()
        with self._sweeping:
            if self.task or (self.filled and self._sweep_started > asked):
                return []  # A sweep that began while we waited has seen all that we could.
            if self._filling:
                self._filling[2].stop()  # It has failed, or it is for a cache file that has gone.
                self._filling = None
            generation, started, others = self.cache.generation, time.monotonic(), set[str]()
            stale, work, count = self._compare(db, "", others.add)
            store_vault(db, self._folder.conventions.editor, others)
            self.file_count = count + len(others) // _NAMES_PER_FILE
            self.sweep_seconds = time.monotonic() - started
            if work > _MOST_AT_ONCE and not at_once:
                self._leave_for_later(db, stale, generation)
                return []
            changed = self.refresh(db, stale)
            self._filled_generation, self._sweep_started = generation, started
            return changed

    def survey_folder(self, db: Database, prefix: str) -> bool:
        """Bring one folder up to date, unless that is much work. It says which."""
        stale, work, _ = self._compare(db, prefix, lambda path: None)
        if work <= _MOST_AT_ONCE:
            self.refresh(db, stale)
        return work <= _MOST_AT_ONCE

    def wait(self, db: Database, deadline: float | None = None) -> Progress | None:
        """Wait for what a survey has left. If `time.monotonic` passes `deadline` first, say how far it has come."""
        while self._filling and not self.filled:
            if (task := self.task) and not self._is_closed and not task.wait(deadline):
                return task.progress
            if self._is_closed:
                raise UnavailableError("The wiki was closed before its index was complete.")
            # For what was saved meanwhile. Files dated in the future always look stale, and must not make this endless.
            self.survey(db, at_once=self.filled)
        return None

    def take_in_named(self, db: Database, name: str) -> None:
        """Index, ahead of their turn, the files on which a lookup of `name` depends."""
        if (filling := self._filling) and self.task:
            _, backlog, task = filling
            with task.paused():
                query = "SELECT path FROM names JOIN pages USING (doc) WHERE key = ?"
                had_it = [path for (path,) in db.execute(query, (fold(name),)) if path in backlog.paths]
                self.refresh(db, [*had_it, *backlog.named(name)])

    def follow(self, db: Database, paths: list[str]) -> list[str]:
        """Take in events about these paths. One about a folder says nothing of the files in it."""
        if len(paths) > _MOST_AT_ONCE or any(self._is_folder(db, path) for path in paths):
            return self.sweep(db)
        return self.refresh(db, paths)

    def refresh(self, db: Database, paths: Collection[str]) -> list[str]:
        """Read these files again, and return those whose content had changed."""
        refresh_other_files(db, self._folder, paths)
        listed = [path for path in paths if self._folder.is_indexed(path) or file_row(db, path)]
        changed = []
        for start in range(0, len(listed), _BATCH):
            with transaction(db, write=True):
                changed += [path for path in listed[start : start + _BATCH] if self._storer.store(db, path)]
        if filling := self._filling:
            filling[1].paths.difference_update(paths)
        self._announce(changed)
        return changed

    def is_current(self, db: Database, path: str, data: bytes | None) -> bool:
        """Whether the cache was made from exactly these bytes."""
        row, digest = file_row(db, path), None if data is None else content_hash(data)
        return not self._folder.is_indexed(path) or (row.hash if row else None) == digest

    def _is_folder(self, db: Database, path: str) -> bool:
        return os.path.isdir(self._folder.root / path) or was_folder(db, storable(path))

    def _compare(self, db: Database, prefix: str, on_other: Callable[[str], None]) -> tuple[list[str], float, int]:
        """The files under `prefix` that may have changed, how much work they are, and how many files there are."""
        # A file that was never read has no signature here, unlike one that was read too soon after a save.
        query = "SELECT path, iif(hash = '', nullif(signature, ''), signature) FROM files"
        rows = db.execute(f"{query} WHERE path BETWEEN ? AND ?", starting_with(prefix)) if prefix else db.execute(query)
        known, stale, work, count = dict(rows.fetchall()), [], 0.0, 0
        for path, status in self._folder.scan(on_other=on_other, under=prefix):
            count += 1
            if (seen := known.pop(storable(path), None)) != signature(status):
                stale.append(path)
                work += min(1 + status.st_size / _SMALL_PAGE_BYTES, _LARGEST_SHARE) if seen is None else _TOUCHED_SHARE
        return [*known, *sorted(stale)], work + len(known) * _TOUCHED_SHARE, count

    def _leave_for_later(self, db: Database, paths: list[str], generation: int) -> None:
        reserve_rows(db, paths)
        backlog = Backlog(self._folder, paths)

        def fill(task: Task) -> None:
            def note(batch: list[str]) -> None:
                backlog.paths.difference_update(batch)
                task.advance(len(batch))

            task.in_parallel(partial(self._storer.store_batch, {}), paths, _BATCH, note)
            with self._sweeping:
                if self.task is task:
                    self._filled_generation, self._filling = generation, None
            self._announce(paths)

        task = Task(Progress("Indexed", 0, len(paths), "files"), self.cache.path.with_suffix(".lock"), fill)
        self.invalidate()
        self._filling = generation, backlog, task

    def _announce(self, changed: list[str]) -> None:
        for listener in self.listeners if changed else ():
            listener(changed)
