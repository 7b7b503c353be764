"""git's index, which must take in each commit, or a person's next commit would take the write out again.

The usual formats are edited here, which saves a process for each write. git edits the others.
"""

import hashlib
import os
import re
import secrets
import shutil
import struct
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wiki_kb.storage import disk
from wiki_kb.storage.git import Git
from wiki_kb.storage.objects import TreeEntry

_STAGED = "wiki-kb-index-"
_HEADERS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")
# An entry has 40 bytes of file status, an object id, flags, perhaps more flags, and a name padded with NUL to a
# multiple of 8 bytes. So it ends with the first group of 8 whose last byte is a NUL of the name's.
_STATUS_BYTES = 40
_ENTRY = {
    20: re.compile(rb"(?s).{56}(?:.{4}[\x40-\x7f\xc0-\xff].{3})?(?>(?:.{7}[^\0])*).{8}"),
    32: re.compile(rb"(?s).{72}(?>(?:.{7}[^\0])*).{8}"),
}
_MORE_FLAGS, _STAGE = 0x40, 0x30
# git rebuilds the other optional extensions, which are caches that a changed entry would outdate.
_KEPT_EXTENSION = b"REUC"


@dataclass(frozen=True)
class _Contents:
    unmerged: frozenset[str]
    # None if the format is left to git.
    entries: list[bytes] | None = None
    header: bytes = b""
    extensions: bytes = b""


class GitIndex:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._path = git.git_dir / "index"
        self._known: tuple[object, _Contents] | None = None

    def unmerged(self) -> frozenset[str]:
        """The paths with a conflict that nobody has resolved."""
        return self._contents().unmerged

    def has(self, path: str) -> bool:
        return bool(self._git.run("ls-files", "--", path))

    def is_hidden(self, path: str) -> bool:
        """Whether a sparse checkout keeps this file off the disk."""
        return self._git.run("ls-files", "-t", "-z", "--", path).startswith(b"S ")

    def stage(self, head: str | None, changes: Mapping[str, TreeEntry | None]) -> Path:
        """Write a copy of the index with these changes, which then needs `sync` and `install`."""
        old = self._contents()
        if old.entries is None:
            staged, entries = self._stage_with_git(head, changes), None
        else:
            staged, entries = self._new_name(), self._edited(old.entries, changes)
            data = b"".join([old.header, struct.pack(">I", len(entries)), *entries, old.extensions])
            disk.write(staged, data + self._checksum(data), like=self._path)
        self._known = _version(staged), _Contents(old.unmerged - changes.keys(), entries, old.header, old.extensions)
        return staged

    def copy(self, head: str | None) -> Path:
        """For git to change, while we hold the lock on the index itself. Where there is none, it is that of `head`."""
        copy = self._new_name()
        try:
            disk.link(self._path, copy)  # git replaces an index whole, so a link is as good as a copy.
        except FileNotFoundError:
            self._git.run("read-tree", head or "--empty", env={"GIT_INDEX_FILE": str(copy)})
        except OSError:
            shutil.copy2(self._path, copy)
        return copy

    def install(self, staged: Path) -> None:
        disk.replace(staged, self._path)
        disk.remove(staged)  # Renaming one link of a file onto another leaves both.

    def clear_leftovers(self) -> None:
        for leftover in self._git.git_dir.glob(_STAGED + "*"):
            disk.remove(leftover)

    def _new_name(self) -> Path:
        return self._git.git_dir / (_STAGED + secrets.token_hex(4))

    def _contents(self) -> _Contents:
        version, known = _version(self._path), self._known
        if known is None or known[0] != version:
            self._known = known = version, (version and self._parse()) or self._ask_git()
        return known[1]

    def _ask_git(self) -> _Contents:
        lines = self._git.run("ls-files", "--unmerged", "-z").split(b"\0")[:-1]
        return _Contents(frozenset(os.fsdecode(line.partition(b"\t")[2]) for line in lines))

    def _parse(self) -> _Contents | None:
        with self._path.open("rb") as file:
            written, data = os.fstat(file.fileno()).st_mtime_ns, file.read()
        size = self._id_bytes
        data, checksum = data[:-size], data[-size:]
        if not data.startswith(_HEADERS) or checksum not in (self._checksum(data), bytes(size)):
            return None
        entries = [match[0] for match in islice(_ENTRY[size].finditer(data, 12), int.from_bytes(data[8:12]))]
        at, kept = 12 + sum(map(len, entries)), b""
        while at < len(data):
            end = at + 8 + int.from_bytes(data[at + 4 : at + 8])
            if not data[at : at + 1].isupper():
                return None  # A split or a sparse index.
            kept += data[at:end] if data.startswith(_KEPT_EXTENSION, at) else b""
            at = end
        if at != len(data):
            return None
        second = struct.pack(">I", written // 10**9 % 2**32)
        entries = [self._distrusted(entry, written) if entry[8:12] >= second else entry for entry in entries]
        unmerged = (os.fsdecode(self._name(entry)) for entry in entries if entry[_STATUS_BYTES + size] & _STAGE)
        return _Contents(frozenset(unmerged), entries, data[:8], kept)

    def _distrusted(self, entry: bytes, written: int) -> bytes:
        """git reads a file that is as new as the index, whatever its status says. A newer index would end that.

        So if it may have changed, its size becomes zero, which tells git the same.
        """
        seconds, nanoseconds = struct.unpack(">II", entry[8:16])
        try:
            saved = os.lstat(os.path.join(os.fsencode(self._git.root), self._name(entry))).st_mtime_ns
        except OSError:
            return entry
        return entry if saved == seconds * 10**9 + nanoseconds < written else entry[:36] + bytes(4) + entry[40:]

    def _edited(self, old: list[bytes], changes: Mapping[str, TreeEntry | None]) -> list[bytes]:
        entries = list(old)

        def between(low: bytes, high: bytes) -> slice:
            return slice(bisect_left(entries, low, key=self._name), bisect_left(entries, high, key=self._name))

        for path, entry in changes.items():
            name = os.fsencode(path)
            if entry:  # A file takes the place of a folder with its name, and of a file where it needs a folder.
                del entries[between(name + b"/", name + b"0")]
                for slash in re.finditer(b"/", name):
                    del entries[between(name[: slash.start()], name[: slash.start()] + b"\0")]
            entries[between(name, name + b"\0")] = [_new_entry(name, entry)] if entry else []
        return entries

    def _name(self, entry: bytes) -> bytes:
        flags = _STATUS_BYTES + self._id_bytes
        return entry[flags + (4 if entry[flags] & _MORE_FLAGS else 2) :].rstrip(b"\0")

    @property
    def _id_bytes(self) -> int:
        return 20 if self._git.hash_name == "sha1" else 32

    def _checksum(self, data: bytes) -> bytes:
        return hashlib.new(self._git.hash_name, data, usedforsecurity=False).digest()

    def _stage_with_git(self, head: str | None, changes: Mapping[str, TreeEntry | None]) -> Path:
        staged, lines = self.copy(head), []
        for path, entry in changes.items():
            mode, blob = entry or (b"0", "00" * self._id_bytes)
            lines.append(b"%s %s\t%s\0" % (mode, blob.encode(), os.fsencode(path)))
        self._git.run("update-index", "-z", "--index-info", stdin=b"".join(lines), env={"GIT_INDEX_FILE": str(staged)})
        return staged


def _new_entry(name: bytes, entry: TreeEntry) -> bytes:
    """With no file status, so git compares the content the first time that it looks."""
    status = struct.pack(">24xI12x", int(entry.mode, 8))
    data = status + bytes.fromhex(entry.object_id) + struct.pack(">H", min(len(name), 0xFFF)) + name
    return data + bytes(8 - len(data) % 8)


def _version(index: Path) -> tuple[object, ...] | None:
    """It ends with its own checksum. The rest of this is for where git is set to leave that out."""
    try:
        with index.open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            file.seek(max(status.st_size - 20, 0))
            return status.st_ino, status.st_size, status.st_mtime_ns, file.read(20)
    except FileNotFoundError:
        return None
