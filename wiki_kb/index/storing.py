"""Putting files into the cache. File times are a hint, and content hashes the truth."""

import json
import os
import stat
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

from wiki_kb.errors import WikiError
from wiki_kb.formats.encoding import content_hash, decode
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import is_source
from wiki_kb.index.cache import Cache, Database, larger_page_cache, transaction
from wiki_kb.index.recording import Recording, WordList
from wiki_kb.index.tables import Projection
from wiki_kb.storage.folder import Folder, is_settled, signature

_SAVE = "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)"
_CONFIRM = "UPDATE files SET signature = ?, changed = ? WHERE id = ?"


class FileRow(NamedTuple):
    id: int
    # Empty for a file that could not be read, and for one that waits to be indexed.
    hash: str
    problem: str


class _OnDisk(NamedTuple):
    data: bytes | None
    hash: str
    problem: str
    signature: str
    changed: str

    def is_stored_in(self, row: FileRow | None) -> bool:
        return row is not None and row.hash == self.hash and bool(self.hash or row.problem == self.problem)


class FileStorer:
    def __init__(
        self, folder: Folder, cache: Cache, projections: Sequence[Projection], source_projections: Sequence[Projection]
    ) -> None:
        self._folder = folder
        self._cache = cache
        self._projections = projections
        self._source_projections = source_projections

    def store(self, db: Database, path: str) -> bool:
        """Say whether its content had changed. In a transaction, the later of two processes stores the later text."""
        row, file = file_row(db, path), self._read(path)
        if row and file and file.is_stored_in(row):
            db.execute(_CONFIRM, (file.signature, file.changed, row.id))
            return False
        if row and file and row.hash and file.hash:
            self._add(db, row.id, path, file, replacing=True)
            return True
        if row:
            self._remove(db, row.id, path)
            db.execute("DELETE FROM files WHERE id = ?", (row.id,))
        if file:
            doc = row.id if row else db.execute("SELECT coalesce(max(id), 0) + 1 FROM files").fetchone()[0]
            self._add(db, doc, path, file)
        return bool(row or file)

    def store_batch(self, stored_words: dict[WordList, set[str]], paths: list[str]) -> None:
        """Parse first and write afterwards, so that several processes can work at once. See `reserve_rows`.

        `stored_words` starts empty, and is passed to each batch of one filling of the cache.
        """
        with self._cache.connection() as db, larger_page_cache(db):
            before, recorded, replaced, others = _file_rows(db, paths), Recording(), [], []
            for path in paths:
                row, file = before.get(path), self._read(path)
                if not (row and file):
                    others.append(path)
                elif file.is_stored_in(row):
                    recorded.execute(_CONFIRM, (file.signature, file.changed, row.id))
                else:
                    self._add(cast(Database, recorded), row.id, path, file)
                    replaced.append(path)
            with transaction(db, write=True):
                now = _file_rows(db, paths)
                overtaken = [path for path in before if now.get(path) != before[path]]
                if any(path not in now or now[path].id != before[path].id for path in overtaken):
                    others, overtaken, replaced, recorded = paths, [], [], Recording()
                for path in replaced:
                    if now[path].hash:
                        self._remove(db, now[path].id, path)
                recorded.replay(db, stored_words)
                # Another process has stored these meanwhile, perhaps from a later text than ours.
                for path in (*overtaken, *others):
                    self.store(db, path)
            for table, words in recorded.words.items():
                stored_words.setdefault(table, set()).update(words)

    def _projections_for(self, path: str) -> Sequence[Projection]:
        return self._source_projections if is_source(path) else self._projections

    def _remove(self, db: Database, doc: int, path: str) -> None:
        for projection in self._projections_for(path):
            projection.remove(db, doc)

    def _add(self, db: Database, doc: int, path: str, file: _OnDisk, *, replacing: bool = False) -> None:
        page, problem = None, file.problem
        if file.data is not None:
            text = decode(file.data)
            page = Page(text.text, path)
            # Nobody is to mend a source.
            problem = "" if is_source(path) else "; ".join(filter(None, [text.note, *page.problems]))
        db.execute(_SAVE, (doc, storable(path), file.signature, file.hash, problem, file.changed))
        if page is None:
            return
        for projection in self._projections_for(path):
            if replacing and (replace := getattr(projection, "replace", None)):
                replace(db, doc, page)
                continue
            if replacing:
                projection.remove(db, doc)
            projection.add(db, doc, page)

    def _read(self, path: str) -> _OnDisk | None:
        if (status := self._status(path)) is None:
            return None
        data, problem = self._bytes(path, status)
        seen = signature(status) if is_settled(status) else ""
        # In local time, like the dates that people write in their notes.
        changed = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(status.st_mtime))
        return _OnDisk(data, "" if data is None else content_hash(data), problem, seen, changed)

    def _status(self, path: str) -> os.stat_result | None:
        """The file's status, if a scan would find it."""
        status = self._folder.status(path)
        if status is None or not self._folder.is_indexed(path):
            return None
        if stat.S_ISDIR(status.st_mode):
            return status if path.endswith("/") and not os.access(self._folder.root / path, os.R_OK) else None
        is_linked_folder = stat.S_ISLNK(status.st_mode) and (self._folder.root / path).is_dir()
        return status if is_markdown(path) or is_linked_folder else None

    def _bytes(self, path: str, status: os.stat_result) -> tuple[bytes | None, str]:
        """A file's bytes, or why it is left out."""
        if storable(path) != path:
            return None, "its name is not valid UTF-8; rename it"
        if stat.S_ISDIR(status.st_mode):
            return None, "this folder cannot be read; check its permissions"
        try:
            if stat.S_ISLNK(status.st_mode):
                self._folder.real_path(path)
                return None, ""  # Its target is in the wiki, and is indexed under its own path.
            return self._folder.read(path, status), ""
        except WikiError as error:
            return None, "it is a symlink that leaves the wiki" if stat.S_ISLNK(status.st_mode) else str(error)


def file_row(db: Database, path: str) -> FileRow | None:
    row = db.execute("SELECT id, hash, problem FROM files WHERE path = ?", (storable(path),)).fetchone()
    return FileRow(*row) if row else None


def _file_rows(db: Database, paths: list[str]) -> dict[str, FileRow]:
    query = "SELECT path, id, hash, problem FROM files WHERE path IN (SELECT value FROM json_each(?))"
    return {path: FileRow(*row) for path, *row in db.execute(query, (json.dumps(list(map(storable, paths))),))}


def reserve_rows(db: Database, paths: Iterable[str]) -> None:
    """Give each new file its id, which a projection needs before it can work out any row."""
    with transaction(db, write=True):
        db.executemany("INSERT OR IGNORE INTO files VALUES (NULL, ?, '', '', '', '')", zip(map(storable, paths)))


def storable(path: str) -> str:
    """SQLite cannot hold a name that is not valid UTF-8, so its bad bytes are escaped."""
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()
