"""Reading and writing git's blobs, trees and commits.

A commit is built from HEAD's tree, not from git's index, so what a person has staged is never swept in.
Writing the loose objects here saves a process for each, and runs none of the user's filters.
"""

import hashlib
import os
import re
import time
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from wiki_kb.errors import InvalidInputError
from wiki_kb.store import disk
from wiki_kb.store.git import Git

_TREE, _FILE = b"40000", b"100644"


class TreeEntry(NamedTuple):
    mode: bytes
    object_id: str


class Author(NamedTuple):
    name: str
    email: str = "agent@wiki-kb.invalid"


def author_name(name: str) -> str:
    """A name as git can hold it."""
    printable = "".join(c if c.isprintable() and c not in "<>" else " " for c in name[:100])
    return " ".join(printable.split()) or "agent"


class Objects:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._entries = lru_cache(maxsize=8)(self._read_tree)

    def id_of(self, data: bytes, kind: str = "blob") -> str:
        return hashlib.new(self._git.hash_name, _framed(kind, data), usedforsecurity=False).hexdigest()

    def tree_of(self, commit: str | None) -> str | None:
        return self._git.content(commit).split(b"\n", 1)[0].split()[1].decode() if commit else None

    def entry(self, commit: str | None, path: str) -> TreeEntry | None:
        """The file at `path` in a commit."""
        tree = self.tree_of(commit)
        *folders, name = os.fsencode(path).split(b"/")
        for folder in folders:
            found = self._entries(tree).get(folder + b"/")
            tree = _parse_entry(found).object_id if found else None
        found = self._entries(tree).get(name)
        return _parse_entry(found) if found else None

    def file(self, commit: str | None, path: str) -> bytes | None:
        entry = self.entry(commit, path)
        return self._git.content(entry.object_id) if entry and entry.mode.startswith(b"100") else None

    def _read_tree(self, tree: str | None) -> dict[bytes, bytes]:
        """Each raw entry under the key by which git sorts it: its name, with a slash for a folder."""
        if tree is None:
            return {}
        entries = re.findall(rb"(?s)((\d+) ([^\0]+)\0.{%d})" % (len(tree) // 2), self._git.content(tree))
        return {name + b"/" if mode == _TREE else name: raw for raw, mode, name in entries}

    def write(self, kind: str, data: bytes) -> str:
        object_id = self.id_of(data, kind)
        folder = self._git.common_dir / "objects" / object_id[:2]
        disk.make_folder(folder)
        # git's own prefix, so that `git gc` sweeps up after a crash.
        partial = folder / f"tmp_obj_{os.urandom(6).hex()}"
        try:
            disk.write(partial, zlib.compress(_framed(kind, data), 1), mode=0o444 if os.name == "posix" else 0o666)
            if os.name != "posix" and (folder / object_id[2:]).exists():
                disk.remove(partial)  # Windows cannot replace the read-only copy that git wrote.
            else:
                disk.replace(partial, folder / object_id[2:])
        except OSError:
            disk.remove(partial)
            raise
        disk.sync_folder(folder)
        return object_id

    def commit(self, parent: str | None, files: Mapping[str, bytes | None], message: str, author: Author) -> str:
        """Write a commit that differs from `parent` in `files`, where None deletes. No branch moves."""
        blobs = {os.fsencode(path): None if data is None else self.write("blob", data) for path, data in files.items()}
        tree = self._edit_tree(self.tree_of(parent), blobs) or self.write("tree", b"")
        signature = f"{author_name(author.name)} <{author_name(author.email)}> {int(time.time())} {time.strftime('%z')}"
        headers = [
            f"tree {tree}",
            *([f"parent {parent}"] if parent else []),
            f"author {signature}",
            f"committer {signature}",
        ]
        return self.write("commit", "\n".join([*headers, "", message, ""]).encode())

    def _edit_tree(self, tree: str | None, blobs: Mapping[bytes, str | None]) -> str | None:
        entries = dict(self._entries(tree))
        folders: dict[bytes, dict[bytes, str | None]] = {}
        for path, blob in blobs.items():
            name, slash, rest = path.partition(b"/")
            if (name if slash else name + b"/") in entries:
                raise InvalidInputError(
                    f"git knows {os.fsdecode(name)!r} as a submodule, a symlink or another kind of thing, "
                    "so nothing can be committed there."
                )
            if slash:
                folders.setdefault(name, {})[rest] = blob
            else:
                executable = entries.get(name, b"").startswith(b"100755")
                _put(entries, name, b"100755" if executable else _FILE, blob)
        for name, inner in folders.items():
            old = entries.get(name + b"/")
            _put(entries, name + b"/", _TREE, self._edit_tree(_parse_entry(old).object_id if old else None, inner))
        return self.write("tree", b"".join(map(entries.__getitem__, sorted(entries)))) if entries else None


def _framed(kind: str, data: bytes) -> bytes:
    return b"%s %d\0%s" % (kind.encode(), len(data), data)


def _parse_entry(raw: bytes) -> TreeEntry:
    return TreeEntry(raw.partition(b" ")[0], raw.partition(b"\0")[2].hex())


def _put(entries: dict[bytes, bytes], key: bytes, mode: bytes, object_id: str | None) -> None:
    if object_id is None:
        entries.pop(key, None)
    else:
        entries[key] = b"%s %s\0%s" % (mode, key.removesuffix(b"/"), bytes.fromhex(object_id))
