"""What links depend on beside pages: the vault's editor, and the names of its other files.

The other files are attachments, notes that are not listed, and folders, whose paths end in a slash. None is read.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import astuple
from functools import lru_cache

from wiki_kb.formats.editors import Editor
from wiki_kb.formats.links import link_key
from wiki_kb.index.cache import Database, transaction
from wiki_kb.index.storing import storable
from wiki_kb.storage.folder import Folder

VAULT_SCHEMA = [
    "CREATE TABLE other_files (path TEXT PRIMARY KEY, key TEXT) WITHOUT ROWID",
    "CREATE INDEX other_files_by_key ON other_files (key)",
    "CREATE TABLE editor (settings TEXT)",
    "INSERT INTO editor VALUES ('[]')",
]


def stored_editor(db: Database) -> Editor:
    return _editor(db.execute("SELECT settings FROM editor").fetchone()[0])


@lru_cache(maxsize=8)
def _editor(settings: str) -> Editor:
    return Editor(*json.loads(settings))


def store_vault(db: Database, editor: Editor, other_files: set[str]) -> None:
    """Take in what a scan of the whole folder has found."""
    if editor != stored_editor(db):
        db.execute("UPDATE editor SET settings = ?", (json.dumps(astuple(editor)),))
    known = {row[0] for row in db.execute("SELECT path FROM other_files")}
    _store(db, list(filter(_is_storable, other_files - known)), known - other_files)


def canvases(db: Database) -> list[str]:
    return [row[0] for row in db.execute("SELECT path FROM other_files WHERE path LIKE '%.canvas'")]


def was_folder(db: Database, path: str) -> bool:
    query = "SELECT 1 FROM other_files WHERE path = ?"
    return db.execute(query, (f"{path}/",)).fetchone() is not None


def refresh_other_files(db: Database, folder: Folder, paths: Iterable[str]) -> None:
    others = [path for path in paths if folder.is_other_file(path) and _is_storable(path)]
    present = {path for path in others if folder.status(path)}
    _store(db, present, set(others) - present)


def _store(db: Database, added: Collection[str], removed: Collection[str]) -> None:
    if added or removed:
        with transaction(db, write=True):
            db.executemany("DELETE FROM other_files WHERE path = ?", ((path,) for path in removed))
            db.executemany("INSERT OR IGNORE INTO other_files VALUES (?, ?)", ((p, link_key(p)) for p in added))


def _is_storable(path: str) -> bool:
    """No link can spell a name that is not valid UTF-8."""
    return storable(path) == path
