"""The files in what a user names: files, folders and zips. Nothing is unpacked to disk, so no name chooses a path."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError, InvalidInputError, NotFoundError
from wiki_kb.formats.names import is_markdown

GIB = 1024 * limits.MIB
# What one zip, or one compressed file, may hold.
EXPANDED_BYTES = 16 * GIB
# Text shrinks some ten times, and a run of one byte a thousand.
EXPANSION = 500
_ALWAYS_SAFE_BYTES = 64 * limits.MIB
_MEMBERS = 500_000
# How reading fails, whether the file is plain, compressed, cut short or encrypted.
READ_ERRORS = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, DamagedFileError)
Skip = Callable[[str, str], None]


@dataclass(frozen=True)
class Input:
    # For messages. A zip is shown as a folder.
    name: str
    size: int
    modified: datetime
    open: Callable[[], IO[bytes]]
    # Whether the user named this very file, so that it is a fault if it cannot be used.
    is_named: bool = False

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.replace("\\", "/"))


def cause_of(error: Exception) -> str:
    return (error.strerror if isinstance(error, OSError) else "") or str(error).rstrip(".") or type(error).__name__


def files_at(path: Path, skip: Skip, wiki: Path) -> Iterator[Input]:
    """In a folder, hidden files and linked folders are passed over, and so are the `wiki` and its pages."""
    if not path.exists():
        raise NotFoundError(f"There is no file or folder {path}.")
    if not path.is_dir():
        if not path.is_file():
            raise InvalidInputError(f"{path} is not a regular file. Save its content to one first.")
        yield _on_disk(path, is_named=True)
        return
    for folder, folders, names in os.walk(path, onerror=lambda error: skip(error.filename, cause_of(error))):
        folders[:] = sorted(name for name in folders if _is_shown(name) and Path(folder, name).resolve() != wiki)
        in_wiki = Path(folder).resolve().is_relative_to(wiki)
        paths = (
            Path(folder, name) for name in sorted(names) if _is_shown(name) and not (in_wiki and is_markdown(name))
        )
        yield from (_on_disk(file) for file in paths if file.is_file())


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "~$")) and name not in ("__MACOSX", "node_modules")


def _on_disk(path: Path, *, is_named: bool = False) -> Input:
    status = path.stat()
    modified = datetime.fromtimestamp(status.st_mtime).astimezone()
    return Input(str(path), status.st_size, modified, lambda: path.open("rb"), is_named)


def unpacked(file: Input, skip: Skip, *, any_zip: bool, depth: int = 0) -> Iterator[tuple[Input, float]]:
    """The file, or those inside it, each with its share of the whole. Each must be read before the next is taken.

    With `any_zip`, a zip that the user named need not end in .zip. Documents cannot go by that, since some are zips.
    """
    suffix = file.path.suffix.lower()
    if suffix == ".gz":
        yield Input(file.name[:-3], file.size, file.modified, partial(_gunzipped, file), file.is_named), 1.0
    elif suffix != ".zip" and not (any_zip and file.is_named and zipfile.is_zipfile(file.name)):
        yield file, 1.0
    elif depth > 1:
        skip(file.name, "zips are opened only two deep")
    else:
        try:
            with file.open() as stream, open_zip(stream, EXPANDED_BYTES) as archive:
                members = [member for member in archive.infolist() if _is_content(member.filename)]
                total = sum(member.file_size for member in members) or 1
                for member in sorted(members, key=lambda member: member.filename):
                    inner = unpacked(_in_zip(file, archive, member), skip, any_zip=False, depth=depth + 1)
                    yield from ((each, share * member.file_size / total) for each, share in inner)
        except READ_ERRORS as error:
            skip(file.name, cause_of(error))


def _is_content(name: str) -> bool:
    *folders, last = name.replace("\\", "/").split("/")
    return bool(last) and _is_shown(last) and not {"__MACOSX", ".git"}.intersection(folders)


def open_zip(stream: IO[bytes], most: int) -> zipfile.ZipFile:
    """The sizes that a zip declares can be trusted, since zipfile reads no further than they say."""
    try:
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, ValueError):
        raise DamagedFileError("it is damaged, or its download was cut short") from None
    members = archive.infolist()
    size, packed = sum(member.file_size for member in members), stream.seek(0, os.SEEK_END)
    if size > most:
        raise DamagedFileError(f"it expands past the limit of {most / GIB:g} GiB")
    if size > max(packed * EXPANSION, _ALWAYS_SAFE_BYTES):
        raise DamagedFileError(f"it expands more than {EXPANSION} times, which is the limit")
    if len(members) > _MEMBERS:
        raise DamagedFileError(f"it holds more than {_MEMBERS:,} files")
    if any(member.flag_bits & 1 for member in members):
        raise DamagedFileError("it has a password; unpack it first")
    return archive


def _in_zip(file: Input, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Input:
    modified = file.modified
    with suppress(ValueError):
        modified = datetime(*member.date_time).astimezone() if member.date_time[0] > 1980 else modified
    return Input(f"{file.name}/{member.filename}", member.file_size, modified, partial(archive.open, member))


class _BoundedGzip(gzip.GzipFile):
    """A .gz file does not declare its size."""

    def __init__(self, file: Input) -> None:
        super().__init__(fileobj=(stream := file.open()))
        self.myfileobj = stream  # type: ignore[assignment]  # Which it then closes.
        self._most = min(max(file.size * EXPANSION, _ALWAYS_SAFE_BYTES), EXPANDED_BYTES)

    def read1(self, size: int = -1) -> bytes:
        if self.tell() > self._most:
            raise DamagedFileError(f"it expands more than {EXPANSION} times, or past {EXPANDED_BYTES // GIB} GiB")
        return super().read1(size)


def _gunzipped(file: Input) -> IO[bytes]:
    return cast(IO[bytes], _BoundedGzip(file))
