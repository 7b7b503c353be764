"""Keeping a second index in step with the cache: what the embeddings and OpenViking have in common.

Each has a ledger of the pages that it holds, in a file of its own, so it outlives the cache and any process.
What is left to do is always the difference between the two, so nothing is queued and nothing can be lost.
"""

import hashlib
import logging
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from filelock import FileLock, Timeout

from wiki_kb.errors import StorageError, WikiError
from wiki_kb.index.cache import Cache, Database, is_damage, transaction
from wiki_kb.search.passages import Field
from wiki_kb.search.similarity import Similar
from wiki_kb.search.text_index import stored_passages, totals

logger = logging.getLogger(__name__)
T = TypeVar("T")
Warn = Callable[[str], None]
Progress = Callable[[int, int], None]

_BATCH = 16
# How soon a change that another process indexed is noticed, and how soon a failure is first tried again.
_POLL_SECONDS = 5.0
_LONGEST_RETRY_SECONDS = 60.0
_SCHEMA = [
    "CREATE TABLE followed (path TEXT PRIMARY KEY, hash TEXT) WITHOUT ROWID",
    "CREATE TABLE chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT, path TEXT, first INTEGER, last INTEGER)",
    "CREATE INDEX chunks_by_key ON chunks (key)",
    "CREATE INDEX chunks_by_path ON chunks (path)",
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
]


class Read(Protocol):
    def __call__(self, work: Callable[[Database], T]) -> T: ...


class Chunk(NamedTuple):
    """The page's names and a run of its passages, from position `first` to `last`."""

    text: str
    first: int
    last: int


class Version(NamedTuple):
    path: str
    # None for a page that is gone.
    hash: str | None
    chunks: list[Chunk]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


class SemanticBackend(ABC):
    # In `backend` and wiki_health, and in messages.
    name: str
    label: str
    chunk_bytes: int

    def __init__(self, folder: Path, identity: str, read: Read, schema: Sequence[str] = ()) -> None:
        path = folder / f"{self.name}-{digest(identity)[:12]}.sqlite"
        self._ledger = Cache(path, [*_SCHEMA, *schema], "1")
        self._lock = FileLock(path.with_suffix(".lock"))
        self._read = read
        self._wake = threading.Event()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        # Why the last attempt to catch up failed.
        self.problem = ""

    @abstractmethod
    def similar(self, db: Database, query: str, warn: Warn) -> list[Similar] | None:
        """The pages near the query, or None if there is no answer. Raises WikiError with the reason for a failure."""

    @abstractmethod
    def check(self) -> None:
        """Raise WikiError if a search would fail now."""

    @abstractmethod
    def _prepare(self) -> None:
        """Get ready to index pages. It runs before every pass, so it is cheap once all is well."""

    @abstractmethod
    def _index(self, versions: list[Version]) -> None:
        """Bring these pages up to date, and `_record` them."""

    @abstractmethod
    def _finish(self) -> None:
        """Tidy up after a pass."""

    def start(self) -> None:
        self._thread = threading.Thread(target=self._run, name=f"wiki-kb-{self.name}", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._stop.set()
        self._wake.set()
        if self._thread:
            self._thread.join(2)  # It may be waiting for the network, and the ledger loses nothing if it is left.
        self._ledger.close()

    def catch_up(self, progress: Progress = lambda done, total: None, *, wait: bool = False) -> None:
        """Take in every page that has changed. One process does so at a time; without `wait`, the others return."""
        try:
            held = self._lock.acquire(blocking=wait)
        except Timeout:
            return
        with held:
            self._prepare()
            while True:
                revision, paths = self._read(lambda db: (totals(db).revision, self.waiting(db)))
                if not paths:
                    break
                for start in range(0, len(paths), _BATCH):
                    if self._stop.is_set():
                        return
                    self._index(self._read(partial(self._versions, paths[start : start + _BATCH])))
                    progress(min(start + _BATCH, len(paths)), len(paths))
            if self._saved("revision") != revision:
                self._finish()
                self._save(revision=revision)

    def redo(self, progress: Progress) -> None:
        """The work of `wiki-kb reindex`."""
        self.catch_up(progress, wait=True)

    def waiting(self, db: Database) -> list[str]:
        """The pages that are new, changed or gone, those indexed last coming first."""
        if self._is_current(db):
            return []
        with self._open() as ledger:
            held = dict(ledger.execute("SELECT path, hash FROM followed").fetchall())
        pages = db.execute("SELECT files.path, hash FROM files JOIN pages ON doc = id ORDER BY id DESC")
        changed = [path for path, current in pages if held.pop(path, None) != current]
        return [*held, *changed]

    def warn_if_behind(self, db: Database, warn: Warn) -> None:
        # A server does not count the pages, which takes time in a large store, on the path of a search.
        if not self._is_current(db) and (self._thread or self.waiting(db)):
            remedy = "It is catching up" if self._thread else "Run `wiki-kb reindex`"
            warn(f"{self.label} is behind, so some pages are found by their words only. {self.problem or remedy}.")

    def health(self, db: Database) -> tuple[str, str]:
        """Never an error, since the wiki works without it."""
        try:
            waiting, pages = len(self.waiting(db)), totals(db).pages
            message = f"{max(pages - waiting, 0):,} of {pages:,} pages are up to date"
            if waiting:
                remedy = "the rest are under way" if self._thread else "run `wiki-kb reindex`"
                message += f"; {self.problem or remedy}"
            self.check()
        except WikiError as error:
            return "warning", f"{error}. Search answers without it"
        return "warning" if waiting else "ok", message

    def _is_current(self, db: Database) -> bool:
        return bool(self._saved("revision") == totals(db).revision)

    def _run(self) -> None:
        delay = _POLL_SECONDS
        while not self._stop.is_set():
            self._wake.clear()
            try:
                self.catch_up()
            except Exception as error:
                if self.problem != (problem := str(error).rstrip(".")) and not self._stop.is_set():
                    logger.warning("%s cannot catch up: %s", self.label, problem)
                self.problem = problem
                self._stop.wait(delay)
                delay = min(delay * 2, _LONGEST_RETRY_SECONDS)
            else:
                self.problem, delay = "", _POLL_SECONDS
                self._wake.wait(_POLL_SECONDS)

    def _versions(self, paths: list[str], db: Database) -> list[Version]:
        query = "SELECT doc, hash FROM files JOIN pages ON doc = id WHERE files.path = ?"
        with transaction(db):
            rows = {path: db.execute(query, (path,)).fetchone() for path in paths}
            return [
                Version(path, row["hash"], list(self._chunks(db, row["doc"]))) if row else Version(path, None, [])
                for path, row in rows.items()
            ]

    def _chunks(self, db: Database, doc: int) -> Iterator[Chunk]:
        """Cut from the top down, so that a new event changes only the last one."""
        names, *passages = stored_passages(db, doc)
        title = names.text.replace("\n", ", ")[:200]
        lines: list[str] = []
        first, size, above = 1, 0, ""
        for position, passage in enumerate(passages, 1):
            heading = passage.heading if passage.field == Field.BODY and passage.heading != above else ""
            line = " ".join(filter(None, [heading and f"{heading}:", passage.date, passage.text]))
            opens_timeline = passage.field == Field.TIMELINE and passage.heading != above
            if lines and (opens_timeline or size + len(line.encode()) > self.chunk_bytes):
                yield Chunk("\n".join([title, *lines]), first, position - 1)
                lines, first, size = [], position, 0
            lines.append(line)
            size, above = size + len(line.encode()), passage.heading
        yield Chunk("\n".join([title, *lines]), first, len(passages))

    @contextmanager
    def _open(self) -> Iterator[Database]:
        """The ledger's failures must not pass for the cache's, which the store would then rebuild."""
        try:
            with self._ledger.connection() as ledger:
                yield ledger
        except sqlite3.Error as error:
            if is_damage(error):
                self._ledger.discard()
            raise StorageError(f"{self._ledger.path.name} failed ({error})") from error

    def _record(self, ledger: Database, version: Version, keys: list[str]) -> None:
        ledger.execute("DELETE FROM chunks WHERE path = ?", (version.path,))
        rows = ((key, version.path, chunk.first, chunk.last) for key, chunk in zip(keys, version.chunks, strict=True))
        ledger.executemany("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)", rows)
        ledger.execute("DELETE FROM followed WHERE path = ?", (version.path,))
        if version.hash is not None:
            ledger.execute("INSERT INTO followed VALUES (?, ?)", (version.path, version.hash))

    def _saved(self, name: str) -> Any:
        with self._open() as ledger:
            row = ledger.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def _save(self, **notes: Any) -> None:
        with self._open() as ledger, transaction(ledger, write=True):
            ledger.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", notes.items())
