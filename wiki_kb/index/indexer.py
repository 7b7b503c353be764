"""Keeping the cache equal to the disk. File times are a hint, and content hashes the truth."""

import logging
import os
import stat
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from pathlib import Path

from wiki_kb.errors import WikiError
from wiki_kb.formats.encoding import content_hash, decode
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import is_source
from wiki_kb.index.cache import Cache, Database, larger_page_cache, transaction
from wiki_kb.index.tables import FILE_SCHEMA, Projection
from wiki_kb.index.vault_tables import refresh_other_files, store_vault, was_folder
from wiki_kb.storage.folder import Folder, is_settled, signature

# Raise this when the same file would now give other rows.
_PARSER_VERSION = "3"
# Small enough that a writer in another process is not kept waiting.
_BATCH = 500
_PROGRESS_SECONDS = 2
# A sweep only notes an attachment's name, which costs a fraction of checking a page.
_NAMES_PER_FILE = 4
progress = logging.getLogger("wiki_kb.progress")
progress.setLevel(logging.INFO)


class Indexer:
    def __init__(
        self,
        folder: Folder,
        path: Path,
        projections: Sequence[Projection],
        source_projections: Sequence[Projection] = (),
    ) -> None:
        self._folder = folder
        self._projections = projections
        self._source_projections = source_projections
        statements = (statement for each in (*projections, *source_projections) for statement in each.schema)
        self.cache = Cache(path, [*FILE_SCHEMA, *dict.fromkeys(statements)], _PARSER_VERSION)
        # Told of the paths that this process has just indexed. They must return at once.
        self.listeners: list[Callable[[list[str]], None]] = []
        self._sweeping = threading.Lock()
        self._filled_generation = -1
        self._sweep_started = 0.0
        self.sweep_seconds = 0.0
        self.file_count = 0

    @property
    def filled(self) -> bool:
        """Whether the whole folder has been compared with the present cache file."""
        return self._filled_generation == self.cache.generation

    @property
    def seconds_since_sweep(self) -> float:
        return time.monotonic() - self._sweep_started

    def invalidate(self) -> None:
        """Make the next call compare the whole folder again."""
        self._filled_generation = -1

    def sweep(self, db: Database) -> list[str]:
        """Compare the whole folder with the cache, and return the paths whose content had changed."""
        asked = time.monotonic()
        with self._sweeping:
            if self.filled and self._sweep_started > asked:
                return []  # A sweep that began while we waited has seen all that we could.
            generation, started = self.cache.generation, time.monotonic()
            known = dict(db.execute("SELECT path, signature FROM files").fetchall())
            count, others = len(known), set[str]()
            found = self._folder.scan(on_other=others.add)
            stale = [p for p, status in found if known.pop(_storable(p), None) != signature(status)]
            store_vault(db, self._folder.conventions.editor, others)
            self.file_count = count + len(others) // _NAMES_PER_FILE
            self.sweep_seconds = time.monotonic() - started
            with larger_page_cache(db) if len(stale) > _BATCH else nullcontext():
                changed = self.refresh(db, [*known, *sorted(stale)])
            self._filled_generation, self._sweep_started = generation, started
            return changed

    def follow(self, db: Database, paths: list[str]) -> list[str]:
        """Take in events about these paths. One about a folder says nothing of the files in it."""
        if any(os.path.isdir(self._folder.root / path) or was_folder(db, _storable(path)) for path in paths):
            return self.sweep(db)
        return self.refresh(db, paths)

    def refresh(self, db: Database, paths: Collection[str]) -> list[str]:
        """Read these files again, and return those whose content had changed."""
        refresh_other_files(db, self._folder, paths)
        listed = [path for path in paths if self._folder.is_indexed(path) or self._row(db, path)]
        changed, told = [], time.monotonic()
        for start in range(0, len(listed), _BATCH):
            # Reading inside the transaction means that, of two processes, the later one stores the later text.
            with transaction(db, write=True):
                changed += [path for path in listed[start : start + _BATCH] if self._refresh_file(db, path)]
            if time.monotonic() > told + _PROGRESS_SECONDS:
                told = time.monotonic()
                progress.info("Indexed %d of %d files.", min(start + _BATCH, len(listed)), len(listed))
        for listener in self.listeners if changed else ():
            listener(changed)
        return changed

    def is_current(self, db: Database, path: str, data: bytes | None) -> bool:
        """Whether the cache was made from exactly these bytes."""
        row = self._row(db, path)
        return not self._folder.is_indexed(path) or (row and row[1]) == (None if data is None else content_hash(data))

    def _row(self, db: Database, path: str) -> tuple[int, str, str] | None:
        row = db.execute("SELECT id, hash, problem FROM files WHERE path = ?", (_storable(path),)).fetchone()
        return (row["id"], row["hash"], row["problem"]) if row else None

    def _refresh_file(self, db: Database, path: str) -> bool:
        row = self._row(db, path)
        status = self._status(path)
        data, problem = self._read(path, status) if status else (None, "")
        digest = "" if data is None else content_hash(data)
        seen = signature(status) if status and is_settled(status) else ""
        if row and status and row[1] == digest and (digest or row[2] == problem):
            db.execute("UPDATE files SET signature = ?, changed = ? WHERE id = ?", (seen, _saved_at(status), row[0]))
            return False
        projections = self._source_projections if is_source(path) else self._projections
        if row:
            for projection in projections:
                projection.remove(db, row[0])
            db.execute("DELETE FROM files WHERE id = ?", (row[0],))
        if status is None:
            return row is not None
        page = None
        if data is not None:
            file = decode(data)
            page = Page(file.text, path)
            # Nobody is to mend a source.
            problem = "" if is_source(path) else "; ".join(filter(None, [file.note, *page.problems]))
        values = (row[0] if row else None, _storable(path), seen, digest, problem, _saved_at(status))
        doc = db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", values).lastrowid
        if page and doc:
            for projection in projections:
                projection.add(db, doc, page)
        return True

    def _status(self, path: str) -> os.stat_result | None:
        """The file's status, if a scan would find it."""
        status = self._folder.status(path)
        if status is None or not self._folder.is_indexed(path):
            return None
        if stat.S_ISDIR(status.st_mode):
            return status if path.endswith("/") and not os.access(self._folder.root / path, os.R_OK) else None
        is_linked_folder = stat.S_ISLNK(status.st_mode) and (self._folder.root / path).is_dir()
        return status if is_markdown(path) or is_linked_folder else None

    def _read(self, path: str, status: os.stat_result) -> tuple[bytes | None, str]:
        """A file's bytes, or why it is left out."""
        if _storable(path) != path:
            return None, "its name is not valid UTF-8; rename it"
        if stat.S_ISDIR(status.st_mode):
            return None, "this folder cannot be read; check its permissions"
        try:
            if stat.S_ISLNK(status.st_mode):
                self._folder.real_path(path)
                return None, ""  # Its target is in the wiki, and is indexed under its own path.
            return self._folder.read(path), ""
        except WikiError as error:
            return None, "it is a symlink that leaves the wiki" if stat.S_ISLNK(status.st_mode) else str(error)


def _saved_at(status: os.stat_result) -> str:
    """In local time, like the dates that people write in their notes."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(status.st_mtime))


def _storable(path: str) -> str:
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()
