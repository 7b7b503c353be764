"""Unpacking a backup into a folder that holds nothing."""

import gzip
import os
import shutil
import stat
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from wiki_kb.errors import DamagedFileError, InvalidInputError, StorageError
from wiki_kb.storage.git import Git, require_git

_SYSTEM_FILES = {"lost+found", ".DS_Store"}


def restore(archive: Path, root: Path, warn: Callable[[str], None]) -> None:
    require_git()
    if not archive.is_file():
        raise InvalidInputError(f"There is no archive at {archive}.")
    existed = root.exists()
    try:
        if existed and (not root.is_dir() or set(os.listdir(root)) - _SYSTEM_FILES):
            raise InvalidInputError(f"{root} is not empty, and a restore never overwrites. Pass another --root.")
        root.mkdir(parents=True, exist_ok=True)
        # Inside the root, since that may be a mount point, which nothing can be renamed onto.
        with tempfile.TemporaryDirectory(dir=root, prefix=".restoring-") as staging:
            _unpack(archive, Path(staging))
            _check_history(Path(staging), warn)
            for name in os.listdir(staging):
                os.rename(Path(staging, name), root / name)
            if not existed:
                shutil.copymode(staging, root)
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, KeyError) as error:
        raise DamagedFileError(f"Nothing was restored: {archive} is damaged, or is no backup ({error}).") from error
    except OSError as error:
        raise StorageError(f"The restore to {root} failed: {error.strerror or error}.") from error
    finally:
        if not existed:
            with suppress(OSError):
                root.rmdir()


def _unpack(archive: Path, folder: Path) -> None:
    """tarfile's own safe filter is missing from some Python 3.11 builds, and refuses a store's outward symlinks."""
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        links: list[tuple[Path, str]] = []
        tops = set()
        for member in tar:
            top, target = _place(member, folder)
            tops.add(top)
            if member.isdir():
                target.mkdir(parents=True, exist_ok=True)
                # It stays writable for us, and keeps the set-group bit on which a shared wiki depends.
                target.chmod(member.mode & (stat.S_ISGID | 0o777) | stat.S_IRWXU)
            elif member.issym():
                links.append((target, member.linkname))
            else:
                _write(tar, member, target)
        if len(tops) != 1:
            raise tarfile.TarError("it should hold exactly one folder")
        while stream.read(1 << 20):  # The checksum is at the very end.
            pass
    # Symlinks come last, so that nothing is written through one.
    for target, destination in links:
        if target.parent.resolve() != target.parent or target in (folder, folder / ".git"):
            raise tarfile.TarError(f"{target.name!r} is a symlink where none may be")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(destination)


def _place(member: tarfile.TarInfo, folder: Path) -> tuple[str, Path]:
    """The archive's top folder, and where this member goes."""
    top, *parts = PurePosixPath(member.name).parts or ("",)
    target = folder.joinpath(*parts)
    if top in ("/", "..") or ".." in target.parts or not target.is_relative_to(folder) or not (parts or member.isdir()):
        raise tarfile.TarError(f"{member.name!r} is outside the wiki's folder")
    return top, target


def _write(tar: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    if (source := tar.extractfile(member)) is None:
        raise tarfile.TarError(f"{member.name!r} is not an ordinary file")
    target.parent.mkdir(parents=True, exist_ok=True)
    with source, target.open("xb") as output:
        shutil.copyfileobj(source, output)
    target.chmod(member.mode & 0o777)
    os.utime(target, (member.mtime, member.mtime))


def _check_history(folder: Path, warn: Callable[[str], None]) -> None:
    if not (folder / ".git").is_dir():
        warn("This archive has no history. The wiki starts a new one when it is first opened.")
    elif Git(folder).query("fsck", "--connectivity-only", "--no-dangling") is None:
        warn("The files are restored, but git finds faults in their history. Run `git fsck` there.")
