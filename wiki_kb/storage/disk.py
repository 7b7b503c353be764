"""Every change that we make to the store's files goes through here, so that tests can fail each step."""

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_BINARY = getattr(os, "O_BINARY", 0)
_SYNC_THREADS = 8


def write(path: Path, data: bytes, *, mode: int = 0o666, like: Path | None = None, exclusive: bool = False) -> None:
    """Write a file, which then needs `sync`. With `like`, it takes that file's permissions and, if allowed, owner."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | _BINARY | (os.O_EXCL if exclusive else os.O_TRUNC), mode)
    with open(descriptor, "wb") as file:
        if like is not None and sys.platform != "win32":
            # Some network mounts refuse both, and decide these for themselves.
            with contextlib.suppress(FileNotFoundError, PermissionError):
                original = like.stat()
                os.fchmod(descriptor, stat.S_IMODE(original.st_mode))
                os.fchown(descriptor, original.st_uid, original.st_gid)
        file.write(data)


def replace(source: Path, target: Path) -> None:
    os.replace(source, target)


def link(source: Path, target: Path) -> None:
    os.link(source, target)


def remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        path.unlink()


def remove_empty_folders(folder: Path, below: Path) -> None:
    """Only tidying, so it is not synced, and stops at the first that will not go."""
    with contextlib.suppress(OSError):
        while below in folder.parents:
            folder.rmdir()
            folder = folder.parent


def make_folder(path: Path) -> list[Path]:
    """Returns the folders that gained a name, which then need `sync`."""
    if path.is_dir():
        return []
    changed = make_folder(path.parent)
    path.mkdir(exist_ok=True)
    return [*changed, path.parent]


def sync(paths: Iterable[Path]) -> None:
    """Make files, and the names in folders, survive a power cut. Asked together, a disk does them in one go."""
    distinct = list(dict.fromkeys(paths))
    waiting = [in_background(partial(_sync_one, path)) for path in distinct[1:]]
    for path in distinct[:1]:
        _sync_one(path)
    for job in waiting:
        job.result()


def in_background(work: Callable[[], T]) -> Future[T]:
    return _threads(os.getpid()).submit(work)


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_SYNC_THREADS, "wiki-kb-sync")


def _sync_one(path: Path) -> None:
    if sys.platform == "win32" and path.is_dir():
        return  # Windows has no such call for folders.
    try:
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    except FileNotFoundError:
        return  # A folder that git has just packed away.
    try:
        if sys.platform == "darwin":
            import fcntl

            with contextlib.suppress(OSError):  # Its fsync stops at the drive's cache, but not every mount has more.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
