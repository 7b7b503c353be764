"""The SQLite file: shared by processes, and thrown away whenever it is damaged or out of date."""

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Database = sqlite3.Connection
# Another process may be indexing a large store for the first time.
_BUSY_SECONDS = 600
_LARGE_CACHE_KIB = 16_000
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")
_UNWRITABLE = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR")


def is_damage(error: sqlite3.Error) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    # SQLite has no code of its own for a lost table, or for text that is no longer UTF-8.
    return name.startswith(_DAMAGE) or str(error).startswith(
        ("no such table", "Could not decode", "vtable", "invalid fts5")
    )


def is_unwritable(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(_UNWRITABLE)


def starting_with(prefix: str) -> tuple[str, str]:
    """The bounds, for BETWEEN, of the texts that start with `prefix`."""
    return prefix, prefix + "\U0010ffff"


@contextmanager
def transaction(db: Database, *, write: bool = False) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        yield
        db.commit()
    finally:
        db.rollback()


@contextmanager
def larger_page_cache(db: Database) -> Iterator[None]:
    """Lend a connection more memory for one large job."""
    usual = db.execute("PRAGMA cache_size").fetchone()[0]
    db.execute(f"PRAGMA cache_size = -{_LARGE_CACHE_KIB}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA cache_size = {usual}")


class Cache:
    def __init__(self, path: Path, schema: list[str], version: str) -> None:
        self.path = path
        self._schema = schema
        self._version = version
        self._fingerprint = zlib.crc32("".join([version, *schema]).encode()) >> 1 or 1
        self._guard = threading.Lock()
        self._idle: list[Database] = []
        self._inode: int | None = None
        # Counts the files that this process has seen at `path`. A new one must be filled before it is believed.
        self.generation = 0

    def __reduce__(self) -> tuple[object, ...]:
        """A copy in another process has connections of its own."""
        return Cache, (self.path, self._schema, self._version)

    @contextmanager
    def connection(self) -> Iterator[Database]:
        with self._guard:
            if self._inode is None or self._inode != self._inode_on_disk():
                self._reopen()
            generation = self.generation
            db = self._idle.pop() if self._idle else self._connect()
        try:
            yield db
        finally:
            with self._guard:
                if generation == self.generation and self._inode is not None:
                    self._idle.append(db)
                else:
                    db.close()

    def discard(self) -> None:
        with self._guard:
            self._close_idle()
            self._delete_files()

    def close(self) -> None:
        with self._guard:
            self._close_idle()

    def _inode_on_disk(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except FileNotFoundError:
            return None

    def _close_idle(self) -> None:
        self._inode = None
        while self._idle:
            self._idle.pop().close()

    def _delete_files(self) -> None:
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.unlink(f"{self.path}{suffix}")

    def _connect(self) -> Database:
        db = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _reopen(self) -> None:
        was_open = self._inode is not None
        self._close_idle()
        if was_open and self._inode_on_disk() is None:
            self._delete_files()  # The log of a deleted database must not be replayed into a new one.
        self.generation += 1
        if not self._open_current():
            self._delete_files()
            self._open_current()
        self._inode = self._inode_on_disk()

    def _open_current(self) -> bool:
        """Open the file, creating its tables if it has none. False if another version made it."""
        db = self._connect()
        try:
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                _use_write_ahead_log(db)
                with transaction(db, write=True):
                    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                        for statement in self._schema:
                            db.execute(statement)
                        db.execute(f"PRAGMA user_version = {self._fingerprint}")
            if db.execute("PRAGMA user_version").fetchone()[0] == self._fingerprint:
                self._idle.append(db)
            return bool(self._idle)
        finally:
            if not self._idle:
                db.close()


def _use_write_ahead_log(db: Database) -> None:
    """Readers then never wait for a writer. Unlike other statements, this one does not wait its turn by itself."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
