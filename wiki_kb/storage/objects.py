"""Reading and writing git's blobs, trees and commits.

A commit is built from HEAD's tree, not from git's index, so what a person has staged is never swept in.
Writing the loose objects here saves a process for each.
"""

import hashlib
import os
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from wiki_kb.errors import InvalidInputError
from wiki_kb.storage import disk
from wiki_kb.storage.attributes import Attributes
from wiki_kb.storage.compression import LARGE_BYTES, Compressor
from wiki_kb.storage.git import Git
from wiki_kb.storage.ownership import share

AGENT_ADDRESS = "agent@wiki-kb.invalid"
_TREE, FILE, EXECUTABLE, SYMLINK, SUBMODULE = b"40000", b"100644", b"100755", b"120000", b"160000"
_KEPT_TREES, _KEPT_ENTRIES = 16, 25_000


class TreeEntry(NamedTuple):
    mode: bytes
    object_id: str

    @property
    def is_regular_file(self) -> bool:
        return self.mode.startswith(b"100")


# By path. None stands for no file.
Entries = dict[str, TreeEntry | None]


class Author(NamedTuple):
    name: str
    email: str = AGENT_ADDRESS

    def signature(self) -> str:
        """As a commit that is made now holds it."""
        return f"{author_name(self.name)} <{author_name(self.email)}> {int(time.time())} {time.strftime('%z')}"


BASELINE_AUTHOR = Author("Wiki KB", "baseline@wiki-kb.invalid")


def author_name(name: str) -> str:
    """A name as git can hold it."""
    printable = "".join(c if c.isprintable() and c not in "<>" else " " for c in name[:100])
    return " ".join(printable.split()) or "agent"


class Objects:
    def __init__(self, git: Git) -> None:
        self._git = git
        self.attributes = Attributes(git)
        self._guard = threading.Lock()
        self._compressor = Compressor()
        # The next write of a large file starts by asking for the id of this one.
        self._last_large = b"", ""
        # The trees read or built most recently: each raw entry under the key by which git sorts it.
        self._trees: OrderedDict[str, dict[bytes, bytes]] = OrderedDict()

    def id_of(self, data: bytes, kind: str = "blob") -> str:
        is_large, (last, last_id) = kind == "blob" and len(data) >= LARGE_BYTES, self._last_large
        if is_large and data == last:
            return last_id
        digest = hashlib.new(self._git.hash_name, _header(kind, data), usedforsecurity=False)
        digest.update(data)
        if is_large:
            self._last_large = data, digest.hexdigest()
        return digest.hexdigest()

    def tree_of(self, commit: str | None) -> str | None:
        return self._git.content(commit).split(b"\n", 1)[0].split()[1].decode() if commit else None

    def file(self, commit: str | None, path: str) -> bytes | None:
        """A file at a commit, with the bytes that it would have on disk."""
        # git finds a path in a large folder sooner than we parse one. But it takes no line break in a name,
        # and answers alike for a file that never was and one that is damaged.
        if commit and path.isprintable() and (found := self._git.read(f"{commit}:{path}")):
            return self.attributes.to_disk(path, *found)
        entry = CommitBuilder(self, commit).entry(path)
        return self.on_disk(path, entry.object_id) if entry and entry.is_regular_file else None

    def changes(self, old: str | None, new: str) -> tuple[Entries, Entries]:
        """The files that differ between two commits, as the old one has them and as the new one does."""
        options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
        fields = self._git.run("diff-tree", *options, old or self.id_of(b"", "tree"), new, "--").split(b"\0")
        before, after = Entries(), Entries()
        for line, path in zip(fields[::2], map(os.fsdecode, fields[1::2]), strict=False):
            old_mode, new_mode, old_id, new_id, _ = line[1:].split()
            before[path] = TreeEntry(old_mode, old_id.decode()) if int(old_mode) else None
            after[path] = TreeEntry(new_mode, new_id.decode()) if int(new_mode) else None
        return before, after

    def stored(self, blob: str) -> bytes:
        return self._git.content(blob)

    def on_disk(self, path: str, blob: str) -> bytes:
        return self.attributes.to_disk(path, blob, self._git.content(blob))

    def holds(self, path: str, data: bytes | None, blob: str | None) -> bool:
        """Whether a file with these bytes is unchanged from a blob. None stands for no file."""
        if data is None or blob is None:
            return data is None and blob is None
        if self.id_of(data) == blob:
            return True
        conversion = self.attributes.of(path)
        if not (conversion.needs_git or conversion.line_endings):
            return False
        cleaned = self.attributes.to_git(path, data, lambda: self.stored(blob))
        # A filter that encrypts need not give the same bytes twice.
        return self.id_of(cleaned) == blob or self.on_disk(path, blob) == data

    def entries(self, tree: str | None) -> dict[bytes, bytes]:
        if tree is None:
            return {}
        if (entries := self._trees.get(tree)) is None:
            found = re.findall(rb"(?s)((\d+) ([^\0]+)\0.{%d})" % (len(tree) // 2), self._git.content(tree))
            entries = {name + b"/" if mode == _TREE else name: raw for raw, mode, name in found}
        self.remember(tree, entries)
        return entries

    def remember(self, tree: str, entries: dict[bytes, bytes]) -> None:
        with self._guard:
            self._trees[tree] = entries
            self._trees.move_to_end(tree)
            while len(self._trees) > _KEPT_TREES or (
                len(self._trees) > 2 and sum(map(len, self._trees.values())) > _KEPT_ENTRIES
            ):
                self._trees.popitem(last=False)

    def write(self, objects: Mapping[str, tuple[str, bytes]], also_sync: list[Path]) -> None:
        home = self._git.common_dir / "objects"
        # git's own prefix, so that `git gc` sweeps up after a crash.
        partials = {object_id: home / f"tmp_obj_{os.urandom(6).hex()}" for object_id in objects}
        try:
            for object_id, (kind, data) in objects.items():
                packed = self._compressor.compress(_header(kind, data), data, kind)
                disk.write(partials[object_id], packed, mode=0o444 if os.name == "posix" else 0o666)
            share(self._git, partials.values())
            disk.sync([*partials.values(), *also_sync])
            for object_id, partial in partials.items():
                _move(partial, home / object_id[:2] / object_id[2:])
        except OSError:
            for partial in partials.values():
                disk.remove(partial)
            raise
        folders = {home / object_id[:2] for object_id in objects}
        share(self._git, folders)
        disk.sync([home, *folders])


def _move(source: Path, target: Path) -> None:
    if os.name != "posix" and target.exists():
        return disk.remove(source)  # Windows cannot replace the read-only copy that git wrote.
    while True:
        disk.make_folder(target.parent)
        try:
            return disk.replace(source, target)
        except FileNotFoundError:  # Packing removes a folder whenever it is empty, even one made a moment ago.
            if not source.exists():
                raise


class CommitBuilder:
    """Commits on top of `head`, held in memory until `write`. No branch moves."""

    def __init__(self, objects: Objects, head: str | None) -> None:
        self._objects = objects
        self._unwritten: dict[str, tuple[str, bytes]] = {}
        self._trees: dict[str | None, dict[bytes, bytes]] = {}
        self._tree = objects.tree_of(head)
        self.tip = head

    def entry(self, path: str) -> TreeEntry | None:
        *folders, name = os.fsencode(path).split(b"/")
        tree = self._tree
        for folder in folders:
            tree = _subtree(self._entries(tree), folder)
        found = self._entries(tree).get(name)
        return _parse_entry(found) if found else None

    def blob_at(self, path: str) -> str | None:
        return entry.object_id if (entry := self.entry(path)) else None

    def add_file(self, path: str, data: bytes, origin: str | None = None) -> TreeEntry:
        """Store a file's bytes as `git add` would. One that has moved keeps the mode that it had at `origin`."""
        old = self.entry(origin or path)
        committed = old.object_id if old and old.mode != SUBMODULE else None
        stored = self._objects.attributes.to_git(path, data, lambda: self._content(committed) if committed else None)
        return TreeEntry(EXECUTABLE if old and old.mode == EXECUTABLE else FILE, self._add("blob", stored))

    def _content(self, blob: str) -> bytes:
        return self._unwritten[blob][1] if blob in self._unwritten else self._objects.stored(blob)

    def commit(
        self, files: Mapping[str, bytes | TreeEntry | None], message: str, author: Author, also_parent: str = ""
    ) -> str:
        """Add a commit that differs from the last in `files`. Bytes are as on disk, and None deletes."""
        blobs = {
            os.fsencode(path): self.add_file(path, file) if isinstance(file, bytes) else file
            for path, file in files.items()
        }
        self._tree = self._edit_tree(self._tree, blobs) or self._add_tree({})
        signature = author.signature()
        parents = [f"parent {parent}" for parent in (self.tip, also_parent) if parent]
        lines = [f"tree {self._tree}", *parents, f"author {signature}", f"committer {signature}", "", message, ""]
        # The message may name a file whose name is not UTF-8.
        self.tip = self._add("commit", "\n".join(lines).encode(errors="backslashreplace"))
        return self.tip

    def write(self, also_sync: list[Path]) -> None:
        """Store the objects for good. `also_sync` shares their trip to the disk."""
        self._objects.write(self._unwritten, also_sync)
        for object_id, (kind, _) in self._unwritten.items():
            if kind == "tree":
                self._objects.remember(object_id, self._trees[object_id])

    def _entries(self, tree: str | None) -> dict[bytes, bytes]:
        if tree not in self._trees:
            self._trees[tree] = self._objects.entries(tree)
        return self._trees[tree]

    def _add(self, kind: str, data: bytes) -> str:
        object_id = self._objects.id_of(data, kind)
        self._unwritten[object_id] = kind, data
        return object_id

    def _add_tree(self, entries: dict[bytes, bytes], *, in_order: bool = True) -> str:
        entries = entries if in_order else {key: entries[key] for key in sorted(entries)}
        tree = self._add("tree", b"".join(entries.values()))
        self._trees[tree] = entries
        return tree

    def _edit_tree(self, tree: str | None, blobs: Mapping[bytes, TreeEntry | None]) -> str | None:
        old = self._entries(tree)
        entries = dict(old)
        folders: dict[bytes, dict[bytes, TreeEntry | None]] = {}
        for path, blob in blobs.items():
            name, slash, rest = path.partition(b"/")
            if slash:
                folders.setdefault(name, {})[rest] = blob
            else:
                _put(entries, name, *(blob or (FILE, None)))
        for name, inner in folders.items():
            _put(entries, name + b"/", _TREE, self._edit_tree(_subtree(entries, name), inner))
        for name in (*folders, *blobs):
            if name in entries and name + b"/" in entries:
                raise InvalidInputError(
                    f"git knows {os.fsdecode(name)!r} as a submodule, a symlink or another kind of thing, "
                    "so nothing can be committed there."
                )
        # A new key is always the last, so if the last is an old one, the order still holds.
        return self._add_tree(entries, in_order=next(reversed(entries)) in old) if entries else None


def _subtree(entries: dict[bytes, bytes], name: bytes) -> str | None:
    return _parse_entry(found).object_id if (found := entries.get(name + b"/")) else None


def _header(kind: str, data: bytes) -> bytes:
    return b"%s %d\0" % (kind.encode(), len(data))


def _parse_entry(raw: bytes) -> TreeEntry:
    return TreeEntry(raw.partition(b" ")[0], raw.partition(b"\0")[2].hex())


def _put(entries: dict[bytes, bytes], key: bytes, mode: bytes, object_id: str | None) -> None:
    if object_id is None:
        entries.pop(key, None)
    else:
        entries[key] = b"%s %s\0%s" % (mode, key.removesuffix(b"/"), bytes.fromhex(object_id))
