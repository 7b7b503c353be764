"""Building the commit that merges the remote's history into ours. Nothing here changes a file or moves a branch."""

import os
import posixpath
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import count

from wiki_kb.errors import ConflictError, WikiError
from wiki_kb.formats.conflict_copies import copy_name
from wiki_kb.formats.merge import Conflicts, Strategy
from wiki_kb.formats.merge.entities import follow_pages, unify
from wiki_kb.formats.merge.page import under_names_of
from wiki_kb.formats.merge.registry import merge_registry
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.storage.folder import is_writable
from wiki_kb.storage.git import Git
from wiki_kb.storage.history import History
from wiki_kb.storage.message import Move, merge_message
from wiki_kb.storage.objects import SUBMODULE, Author, CommitBuilder, Objects, TreeEntry
from wiki_kb.storage.parsed_file import ParsedFile
from wiki_kb.storage.syncing.files import by_lines, by_meaning, is_entry
from wiki_kb.storage.syncing.sides import Side

# Most file systems allow a name 255 bytes, and a conflict copy's label takes about 40.
_NAME_BYTES = 210


@dataclass(eq=False)
class _File:
    """A file of the result."""

    path: str
    entry: TreeEntry
    # Once it has been merged: its bytes as on disk, in place of the entry's blob.
    data: bytes | None = None
    # The file that has taken it in.
    into: "_File | None" = None
    has_conflict: bool = False

    def is_same_as(self, other: "_File") -> bool:
        return (self.entry.object_id, self.data) == (other.entry.object_id, other.data)

    @property
    def final(self) -> "_File":
        return self.into.final if self.into else self


@dataclass(frozen=True)
class Repository:
    git: Git
    history: History
    objects: Objects
    registry: ParsedFile[Registry]


@dataclass(frozen=True)
class Merged:
    commit: str
    # The pages that hold both of two texts, and the copies that hold our version of a file.
    conflicts: list[str] = field(default_factory=list)


def build_merge(repository: Repository, head: str | None, theirs: str, name: str, author: Author) -> Merged:
    """`name` is the remote branch's. The commit is `head` or `theirs` where that one has all of the other."""
    git = repository.git
    base = head and git.query("merge-base", head, theirs)
    if head is None or base in (head, theirs):
        return Merged(head if head and base == theirs else theirs)
    if base is None and git.text("rev-parse", "--is-shallow-repository") == "true":
        raise ConflictError("This clone is too shallow to merge. Run `git fetch --unshallow` first.")
    merge = _Merge(repository, base, head, theirs)
    builder = CommitBuilder(repository.objects, head)
    files = merge.run()
    entries: dict[str, TreeEntry | None] = dict.fromkeys({*merge.ours.after, *merge.theirs.after})
    for file in files:
        blob = file.entry.object_id if file.data is None else builder.add_file(file.path, file.data).object_id
        entries[file.path] = TreeEntry(file.entry.mode, blob)
    changes = {path: entry for path, entry in entries.items() if entry != builder.entry(path)}
    commit = builder.commit(changes, merge_message(name, merge.moves()), author, also_parent=theirs)
    builder.write([])
    return Merged(commit, sorted(file.path for file in files if file.has_conflict))


class _Merge:
    """Where one must come first, as of two new names for a page, it is theirs, which other machines may have."""

    def __init__(self, repository: Repository, base: str | None, head: str, theirs: str) -> None:
        self._repository = repository
        self._base = base
        git, history, objects = repository.git, repository.history, repository.objects
        self.theirs, self.ours = (Side(git, history, objects, base, tip) for tip in (theirs, head))
        # By side, and by its path there, each file that the side has added or changed.
        self._files = {
            side: {path: _File(path, entry) for path, entry in side.after.items() if entry}
            for side in (self.theirs, self.ours)
        }
        self._extra: list[_File] = []
        self._pages_clashed = False

    def run(self) -> list[_File]:
        """Every file of the result whose path either side has changed."""
        contested = [path for path, entry in self.ours.before.items() if entry and path in self.theirs.before]
        located = {
            path: (self.theirs.locate(path), self.ours.locate(path)) for path in contested if self._may_move(path)
        }
        for path, (there, here) in located.items():
            self._pages_clashed |= not (there and here and there.path == here.path == path)
            if there and here and not (there.merged or here.merged):
                self._join(path, self._files[self.theirs][there.path], self._files[self.ours][here.path])
        for path, (there, here) in located.items():
            if there and here and there.merged != here.merged:
                files = [self._files[self.theirs][there.path], self._files[self.ours][here.path]]
                self._take_in(path, *(files if there.merged else files[::-1]))
        for path in contested:
            if path not in located:
                self._join(path, self._files[self.theirs][path], self._files[self.ours][path])
        placed = self._place()
        self._merge_registry(placed)
        return list(placed.values())

    def moves(self) -> list[Move]:
        """The files that a side had changed, and that have ended at another path."""
        sides = enumerate((self.ours, self.theirs), 1)
        moves = (
            Move(number, path, file.final.path) for number, side in sides for path, file in self._files[side].items()
        )
        return [move for move in moves if move.old != move.new and is_writable(move.old)]

    def _may_move(self, path: str) -> bool:
        is_on_both = self.ours.after[path] and self.theirs.after[path]
        return not is_on_both or (is_markdown(path) and path != TREE_PATH)

    def _read(self, file: _File) -> bytes:
        return self._repository.objects.on_disk(file.path, file.entry.object_id) if file.data is None else file.data

    def _at_base(self, path: str) -> bytes | None:
        return self._repository.objects.file(self._base, path)

    def _join(self, origin: str | None, first: _File, second: _File) -> None:
        """Make one file of two versions. `origin` is its path in the common commit, if it was there."""
        first, second = first.final, second.final
        if first is second:
            return
        old = self.ours.before[origin] if origin else None
        mode = second.entry.mode if old and old.mode == first.entry.mode else first.entry.mode
        path = second.path if first.path == origin else first.path
        if second.data is None and old and second.entry.object_id == old.object_id:
            pass  # It was only moved.
        elif first.data is None and old and first.entry.object_id == old.object_id:
            first.entry, first.data = second.entry, second.data
        elif path == REGISTRY_PATH:
            return  # It waits for the pages.
        elif not (first.is_same_as(second) or self._merge_contents(origin, first, second)):
            first.path = second.path = path
            self._set_aside(second)
            return
        first.path, first.entry, second.into = path, first.entry._replace(mode=mode), first

    def _merge_contents(self, origin: str | None, first: _File, second: _File) -> bool:
        if not (first.entry.is_regular_file and second.entry.is_regular_file):
            return False
        base, other, current = self._at_base(origin) if origin else None, self._read(second), self._read(first)
        if origin not in (first.path, second.path) and first.path != second.path and is_markdown(first.path):
            with suppress(WikiError):
                other = under_names_of(other, second.path, current, first.path)
        if merged := by_meaning(first.path, base, other, current):
            first.data, first.has_conflict = merged[0], merged[1] or first.has_conflict or second.has_conflict
            return True
        data, is_clean = by_lines(self._repository.git, base, other, current)
        if is_clean:
            first.data = data
        return is_clean

    def _take_in(self, origin: str, host: _File, edited: _File) -> None:
        """One side merged a page into `host`, so the other's edits to that page go there."""
        host, edited = host.final, edited.final
        if host is edited:
            return
        with suppress(WikiError):
            base, current = self._at_base(origin) or b"", self._read(host)
            other = under_names_of(self._read(edited), edited.path, base, origin)
            if merged := by_meaning(host.path, base, other, current):
                host.data, host.has_conflict, edited.into = merged[0], merged[1] or host.has_conflict, host

    def _set_aside(self, file: _File) -> None:
        """Give a file a free name beside the one that it cannot have."""
        if file.entry.mode == SUBMODULE:
            raise ConflictError(f"Both sides have changed the submodule {file.path}. Merge that with `git pull`.")
        if file.entry.is_regular_file:
            file.data = self._read(file)
        stem, extension = posixpath.splitext(path := _shortened(file.path))
        is_own_entry = is_markdown(file.path) and is_entry(file.data or b"")
        for number in count(2):
            label = f"{date.today()} {self.ours.tip[:7]}{'' if number == 2 else f'-{number}'}"
            name = f"{stem}-{number}{extension}" if is_own_entry else copy_name(path, label)
            taken = (CommitBuilder(self._repository.objects, side.tip).entry(name) for side in self._files)
            if not any(taken) and all(other.path != name for other in self._extra):
                break
        file.path, file.has_conflict = name, not is_own_entry
        self._extra.append(file)

    def _place(self) -> dict[str, _File]:
        """Two files that want one path are the same page, started twice."""
        placed: dict[str, _File] = {}
        for file in [file for files in self._files.values() for file in files.values() if not file.into]:
            if (holder := placed.setdefault(file.path, file)) is not file and file.path != REGISTRY_PATH:
                self._pages_clashed = True
                self._join(None, holder, file)
                placed.setdefault(file.path, file)
        folders = {path[:end] for path in placed for end in range(len(path)) if path[end] == "/"}
        for path in sorted(folders & placed.keys()):
            self._set_aside(file := placed.pop(path))
            placed[file.path] = file
        return placed

    def _merge_registry(self, placed: dict[str, _File]) -> None:
        changed = [self._files[side].get(REGISTRY_PATH) for side in (self.theirs, self.ours)]
        if not any(changed) or not (self._pages_clashed or (changed[0] and changed[1] and not changed[1].into)):
            return
        objects, parse = self._repository.objects, self._repository.registry.value_of
        versions = [objects.file(commit, REGISTRY_PATH) for commit in (self._base, self.ours.tip, self.theirs.tip)]
        try:
            base = parse(versions[0])
        except WikiError:
            base = Registry()
        try:
            ours, theirs = (base if data == versions[0] else parse(data) for data in versions[1:])
        except WikiError as error:
            raise ConflictError(f"The remote's {REGISTRY_PATH} is damaged: {error}. Mend it there first.") from error
        registry = merge_registry(base, ours, theirs, Conflicts(Strategy.KEEP_BOTH))
        pages = [
            (known, path, file.final.path)
            for side, known in ((self.theirs, theirs), (self.ours, ours))
            for path, file in self._files[side].items()
            if file.final.path != path or self._is_contested(path, side)
        ]
        gone = {*self.ours.after, *self.theirs.after} - placed.keys()
        for path in gone:
            if not (ours.of_page(path) and theirs.of_page(path)):  # Or it was moved by hand, and is found by its title.
                registry.move_page(path, None)
        follow_pages(registry, pages, gone)
        unify(registry, ours, theirs)
        placed[REGISTRY_PATH].data = data = registry.encode()
        self._repository.registry.prime(data, registry.finished())

    def _is_contested(self, path: str, side: Side) -> bool:
        return path in (self.ours if side is self.theirs else self.theirs).after


def _shortened(path: str) -> str:
    """With room in the file's name for a label."""
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    while stem and len(os.fsencode(stem + extension)) > _NAME_BYTES:
        stem = stem[:-1]
    return posixpath.join(folder, stem + extension)
