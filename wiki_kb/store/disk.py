"""Every change that we make to the store's files goes through here, so that tests can fail each step."""

import contextlib
import os
import stat
import sys
from pathlib import Path

_BINARY = getattr(os, "O_BINARY", 0)


def write(path: Path, data: bytes, *, mode: int = 0o666, like: Path | None = None, exclusive: bool = False) -> None:
    """Write and sync a file. With `like`, it takes that file's permissions and, where allowed, its owner."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | _BINARY | (os.O_EXCL if exclusive else os.O_TRUNC), mode)
    with open(descriptor, "wb") as file:
        if like is not None and sys.platform != "win32":
            # Some network mounts refuse both, and decide these for themselves.
            with contextlib.suppress(FileNotFoundError, PermissionError):
                original = like.stat()
                os.fchmod(descriptor, stat.S_IMODE(original.st_mode))
                os.fchown(descriptor, original.st_uid, original.st_gid)
        file.write(data)
        file.flush()
        os.fsync(descriptor)


def replace(source: Path, target: Path) -> None:
    os.replace(source, target)


def link(source: Path, target: Path) -> None:
    os.link(source, target)


def remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        path.unlink()


def sync_folder(path: Path) -> None:
    """Make the names in a folder survive a power cut. Windows has no such call."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        sync_folder(path.parent)
