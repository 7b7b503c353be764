"""Backups: one archive of the whole store, history included."""

import gzip
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from wiki_kb.core.store import Store
from wiki_kb.errors import InvalidInputError, StorageError
from wiki_kb.exchange.archives import backup_folder, next_name, surplus
from wiki_kb.settings import Settings
from wiki_kb.storage import disk
from wiki_kb.storage.baseline import has_wiki
from wiki_kb.storage.folder import STATE_FOLDER, Folder
from wiki_kb.storage.git import Git

_ATTEMPTS = 3


@dataclass(frozen=True)
class Backup:
    archive: Path
    files: int
    pruned: list[Path]


def back_up(settings: Settings, warn: Callable[[str], None], *, dry_run: bool = False) -> Backup:
    root, folder = settings.root, backup_folder(settings)
    if not has_wiki(Folder(root)):
        raise InvalidInputError(f"There is no wiki at {root}. Mount its share, or pass --root, or set WIKI_ROOT.")
    if folder.is_relative_to(root):
        raise InvalidInputError(
            f"{folder} is inside the wiki, so each backup would hold the last. Pass another --dest."
        )
    try:
        if dry_run:
            files = sum(not path.is_dir() for path in _contents(root))
            with closing(Git(root)) as git:
                return Backup(next_name(folder), files, surplus(folder, settings.backups_kept - 1, git, warn))
        with closing(Store(settings.model_copy(update={"require_existing": True}))) as store:
            _check_history(store, warn)
            return _write(store, folder, warn)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise StorageError(f"The backup failed: {error.strerror or error}{place}.") from error


def _check_history(store: Store, warn: Callable[[str], None]) -> None:
    git = store.git
    borrows = (git.common_dir / "objects" / "info" / "alternates").exists()
    if borrows or not git.common_dir.resolve().is_relative_to(store.folder.root):
        raise InvalidInputError(f"The history of {git.root} is kept outside it. Back up the repository that holds it.")
    if git.query("log", "--all", "-1", "--format=%h", "--", ".env"):
        warn("A .env was once committed to this wiki, so its history, and this archive, hold it. Change those keys.")


def _write(store: Store, folder: Path, warn: Callable[[str], None]) -> Backup:
    disk.make_folder(folder)
    # Compressing is the slow part, so it waits until writers have the store back.
    with tempfile.TemporaryFile(dir=folder) as plain:
        with store.locked():
            files = _copy_with_retries(store.folder.root, store.git.head(), plain)
        plain.seek(0)
        descriptor, partial = tempfile.mkstemp(dir=folder, prefix=".wiki-", suffix=".partial")
        try:
            with open(descriptor, "wb") as output:
                with gzip.GzipFile("", "wb", 6, output) as compressed:
                    shutil.copyfileobj(plain, compressed)
                output.flush()
                os.fsync(descriptor)
            with store.locked():  # Or two backups in one second could choose one name.
                archive, pruned = next_name(folder), surplus(folder, store.settings.backups_kept - 1, store.git, warn)
                disk.replace(Path(partial), archive)
        finally:
            disk.remove(Path(partial))
    disk.sync([folder])
    for old in pruned:
        disk.remove(old)
    return Backup(archive, files, pruned)


def _copy_with_retries(root: Path, head: str | None, output: IO[bytes]) -> int:
    """The lock stops only our own writers. An editor or `git gc` may remove a file, and then the copy starts again."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return _copy(root, head, output)
        except FileNotFoundError:
            output.seek(0)
            output.truncate()
    return _copy(root, head, output)


def _copy(root: Path, head: str | None, output: IO[bytes]) -> int:
    files = 0
    # The commit goes where `git archive` puts it.
    with tarfile.open(fileobj=output, mode="w", pax_headers={"comment": head} if head else {}) as archive:
        for path in _contents(root):
            archive.add(path, Path(root.name or "wiki", path.relative_to(root)).as_posix(), recursive=False)
            files += not path.is_dir()
    return files


def _contents(folder: Path, in_git: bool = False) -> Iterator[Path]:
    yield folder
    # Objects go last, so that a person's commit made meanwhile cannot leave a branch pointing at nothing.
    for path in sorted(folder.iterdir(), key=lambda path: (path.name == "objects", path.name)):
        if _is_left_out(path.name, in_git):
            continue
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode):
            yield from _contents(path, in_git or path.name == ".git")
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            yield path


def _is_left_out(name: str, in_git: bool) -> bool:
    if in_git:
        return name.endswith(".lock")
    return name in (STATE_FOLDER, "lost+found", ".env") or (name.startswith(".env.") and name != ".env.example")
