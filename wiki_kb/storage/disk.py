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
_COMPARED_BYTES = 64 * 1024
_ACL = "system.posix_acl_access"


def write(path: Path, data: bytes, *, mode: int = 0o666, like: Path | None = None, exclusive: bool = False) -> None:
    """Write a file, which then needs `sync`. With `like`, it takes that file's permissions and, if allowed, owner."""
    original = None
    if like is not None and sys.platform != "win32":
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            original = status if stat.S_ISREG((status := like.lstat()).st_mode) else None
    flags = os.O_WRONLY | os.O_CREAT | _BINARY | (os.O_EXCL if exclusive else os.O_TRUNC)
    descriptor = os.open(path, flags, original.st_mode & 0o777 | stat.S_IWUSR if original else mode)
    with open(descriptor, "wb") as file:
        if like and original:
            _copy_permissions(like, original, descriptor)
        else:
            _give_to_folders_owner(path)
        file.write(data)


def _copy_permissions(like: Path, original: os.stat_result, descriptor: int) -> None:
    """Only what differs is set, since a chmod drops the ACL on some NAS systems. Some mounts refuse every step."""
    made = os.fstat(descriptor)
    if made.st_gid != original.st_gid:
        with contextlib.suppress(OSError):
            os.fchown(descriptor, -1, original.st_gid)
    if made.st_uid != original.st_uid:
        with contextlib.suppress(OSError):
            os.fchown(descriptor, original.st_uid, -1)
    with contextlib.suppress(OSError):
        if made.st_mode != original.st_mode:
            os.fchmod(descriptor, stat.S_IMODE(original.st_mode))
    if sys.platform == "linux":  # ACLs are among the extended attributes, and so are a desktop's tags.
        with contextlib.suppress(OSError):
            names = os.listxattr(like)
            if _ACL not in names and _ACL in os.listxattr(descriptor):
                os.removexattr(descriptor, _ACL)
            for name in names:
                with contextlib.suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(like, name))


def other_owner(folder: Path) -> tuple[int, int] | None:
    """If we are root and the folder is another user's: that user and its group."""
    if sys.platform == "win32" or os.geteuid():
        return None
    status = folder.stat()
    return (status.st_uid, status.st_gid) if status.st_uid else None


def _give_to_folders_owner(path: Path) -> None:
    with contextlib.suppress(OSError):  # Some mounts decide owners for themselves.
        if owner := other_owner(path.parent):
            os.chown(path, *owner, follow_symlinks=False)


def symlink(path: Path, destination: bytes) -> None:
    os.symlink(destination, path)
    _give_to_folders_owner(path)


def has_bytes(path: Path, data: bytes) -> bool:
    """Whether `path` is a plain file with this content. For a large one, that is far quicker than to read it whole."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size != len(data):
            return False
        with open(path, "rb", buffering=0) as file:
            at = 0
            while (chunk := file.read(_COMPARED_BYTES)) and data.startswith(chunk, at):
                at += len(chunk)
    except OSError:
        return False
    return at == len(data) and not chunk


def replace(source: Path, target: Path) -> None:
    os.replace(source, target)


def overwrite(path: Path, data: bytes, draft: Path) -> None:
    """Replace a file whole by way of `draft`, and keep its permissions. Its folder then needs `sync`."""
    write(draft, data, like=path)
    sync([draft])
    replace(draft, path)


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
    _give_to_folders_owner(path)
    return [*changed, path.parent]


def sync(paths: Iterable[Path], meanwhile: Callable[[], object] | None = None) -> None:
    """Make files, and the names in folders, survive a power cut. Asked together, a disk does them in one go."""
    jobs: list[Callable[[], object]] = [partial(_sync_one, path) for path in dict.fromkeys(paths)]
    own = meanwhile or (jobs.pop() if jobs else None)
    waiting = [in_background(job) for job in jobs]
    if own:
        own()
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
    except (FileNotFoundError, NotADirectoryError):
        return  # A folder that git has just packed away, or whose place a file has taken.
    try:
        if sys.platform == "darwin":
            import fcntl

            with contextlib.suppress(OSError):  # Its fsync stops at the drive's cache, but not every mount has more.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
