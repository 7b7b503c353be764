"""Following files back through history, where they are moved, deleted and brought back, and their paths are reused."""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wiki_kb.formats.encoding import decode
from wiki_kb.formats.page import Page
from wiki_kb.storage.history import Commit, History


class LaterWrite(NamedTuple):
    commit: Commit
    # The file's path before the commit, and after it.
    origin: str
    path: str


@dataclass(eq=False)
class TrackedFile:
    # Where it is now, as the undo has it so far. None if it is gone, and another file has had its path.
    place: str | None
    # Newest first: the commits that changed it and that stay.
    later: list[LaterWrite] = field(default_factory=list)
    # The commit that deleted it, its path then, and the files which that commit changed, by their paths then.
    deletion: LaterWrite | None = None
    changed_with: dict[str, "TrackedFile"] = field(default_factory=dict)
    # Whether a part of some chosen commit had to stay in it.
    has_kept: bool = False

    def __post_init__(self) -> None:
        self.place_on_disk = self.place


@dataclass(frozen=True, eq=False)
class FileChange:
    """What one commit did to one file."""

    # None before it was created, and after it was deleted.
    origin: str | None
    path: str | None
    file: TrackedFile

    @property
    def name(self) -> str:
        return self.path or self.origin or ""

    @property
    def place(self) -> str:
        return self.file.place or self.name

    @property
    def is_move(self) -> bool:
        return bool(self.origin and self.path and self.origin != self.path)

    @property
    def destination(self) -> str:
        """Where an undo puts the file. Its folder and its name each go back, unless they have been changed again."""
        paths = (self.origin or self.name, self.name, self.place)
        parts = zip(*map(posixpath.split, paths), strict=True)
        folder, name = (str(before if now == after else now) for before, after, now in parts)
        return posixpath.join(folder, name)

    @property
    def renamed_twice(self) -> bool:
        before, after, now = map(posixpath.basename, (self.origin or self.name, self.name, self.place))
        return before != after and now not in (before, after)

    @property
    def moved_twice(self) -> bool:
        return self.is_move and self.path != self.place


class Tracker:
    """Give it each commit in turn, newest first."""

    def __init__(self, history: History) -> None:
        self._history = history
        # The files as they are now, by path.
        self._present: dict[str, TrackedFile] = {}
        # For each commit that is yet to come: the paths at which it had other files, and at which step that was learnt.
        self._earlier: dict[str, dict[str, tuple[int, TrackedFile]]] = {}
        self._steps = 0
        # Files that an undo or a person added, and that may be older ones come back. With what the undo took back.
        self._returned: dict[str, tuple[TrackedFile, Collection[str]]] = {}
        # For each path, the last commit that put a file there.
        self.filled: dict[str, Commit] = {}
        self.passed_a_merge = False

    def step_back(self, commit: Commit, written: Commit | None = None) -> list[FileChange]:
        """`written` is for a commit that is being taken back: the one that has exactly its changes."""
        self._steps += 1
        self.passed_a_merge |= bool(commit.other_parents)
        files = self._earlier.pop(commit.id, {})

        def file_at(path: str) -> TrackedFile:
            return files[path][1] if path in files else self._present.setdefault(path, TrackedFile(path))

        pairs = file_pairs(self._history, written or commit)
        changes = [FileChange(old, new, file_at(new) if new else TrackedFile(old)) for old, new in pairs]
        edited = {change.path: change.file for change in changes if change.origin and change.path}
        for change in changes:
            if change.path and change.path != change.origin and not written:
                self.filled.setdefault(change.path, commit)
            if change.origin is None and (commit.message.undoes or not commit.message.by_tool):
                self._returned[change.name] = change.file, commit.message.undoes
        for change in changes:
            if change.origin:
                file = change.file if written else self._before(commit, change, edited)
                if change.origin != change.path or file is not change.file:
                    files[change.origin] = self._steps, file
        for number, parent in enumerate(filter(None, (commit.parent, *commit.other_parents)), 1):
            moved = {m.old: (self._steps, file_at(m.new)) for m in commit.message.moves if m.parent == number}
            self._hand_on(parent, files | moved if commit.other_parents else files)
        return changes

    def _hand_on(self, commit_id: str, files: dict[str, tuple[int, TrackedFile]]) -> None:
        """Where two branches part, what was learnt further back holds."""
        known = self._earlier.setdefault(commit_id, files)
        if known is not files:
            known.update({path: own for path, own in files.items() if path not in known or own[0] > known[path][0]})

    def _before(self, commit: Commit, change: FileChange, edited: dict[str, TrackedFile]) -> TrackedFile:
        """The file that had the path until this commit, which stays."""
        file, write = change.file, LaterWrite(commit, change.origin or "", change.name)
        returned, undoes = self._returned.get(write.origin, (None, ()))
        if returned and (not change.path or file.deletion) and (not undoes or commit.key in undoes):
            return self._returned.pop(write.origin)[0]
        if change.path:
            file.later.append(write)
        else:
            file.deletion, file.changed_with = write, edited
            file.place = None if write.origin in self.filled else file.place
        return file


def file_pairs(history: History, commit: Commit) -> Iterator[tuple[str | None, str | None]]:
    """Each file's path before the commit and after it. A path may lose one file and gain another in the same commit."""
    paths = commit.paths
    listed = history.renames(commit).items()
    renames = {old: new for old, new in listed if paths.get(old, "A") != "A" and paths.get(new, "D") != "D"}
    origins = {new: old for old, new in renames.items()}
    for path, how in paths.items():
        if how != "D":
            yield origins.get(path, None if how == "A" or path in renames else path), path
        if how != "A" and path not in renames and (how == "D" or path in origins):
            yield path, None


def former_paths(data: bytes | None) -> list[str]:
    """Most pages have none, and are not parsed. Without its NUL bytes, UTF-16 spells the key as UTF-8 does."""
    return Page(decode(data).text).former_paths if data and b"former_paths" in data.replace(b"\0", b"") else []
