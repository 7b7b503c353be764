"""Leaving nothing of a page's earlier text in the embeddings or in OpenViking."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from wiki_kb.errors import WikiError
from wiki_kb.index.cache import Database, transaction
from wiki_kb.search.backend import Read, SemanticBackend
from wiki_kb.search.openviking import OpenViking
from wiki_kb.search.semantic import Semantic


def purge(backends: list[SemanticBackend], folder: Path, read: Read) -> list[str]:
    """Returns what may still hold such text. It goes by the ledgers on disk, since a server may have other settings."""
    left = []
    for backend in backends:
        try:
            if isinstance(backend, OpenViking):
                backend.catch_up(wait=True)
        except WikiError as error:
            left.append(f"{error}, so it may still hold it. Run this command again when it answers.")
    hashes = read(lambda db: dict(db.execute("SELECT files.path, hash FROM files JOIN pages ON doc = id").fetchall()))
    for path in sorted([*folder.glob(f"{Semantic.name}-*.sqlite"), *folder.glob(f"{OpenViking.name}-*.sqlite")]):
        try:
            with (
                FileLock(path.with_suffix(".lock")),
                closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as ledger,
            ):
                held = ledger.execute("SELECT path, hash FROM followed").fetchall()
                outdated = [page for page, digest in held if hashes.get(page) != digest]
                if path.name.startswith(Semantic.name):
                    _drop_vectors(ledger, outdated)
                elif outdated and not left:
                    left.append(
                        "An OpenViking server that is not configured here may still hold it. "
                        "Run this command again with the OPENVIKING_ settings of the wiki's server."
                    )
                # Deleted rows stay in the file's free pages, and in its log.
                ledger.execute("VACUUM")
                ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.Error as error:
            left.append(f"{path} could not be cleared ({error}). Delete it.")
    return left


def _drop_vectors(ledger: Database, pages: list[str]) -> None:
    """The next pass embeds these pages again."""
    with transaction(ledger, write=True):
        for table in ("followed", "chunks"):
            ledger.executemany(f"DELETE FROM {table} WHERE path = ?", zip(pages))
        ledger.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM chunks)")
        if pages:
            ledger.execute("DELETE FROM notes WHERE name = 'revision'")
