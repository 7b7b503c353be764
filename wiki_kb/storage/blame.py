"""Saying what an undo had to leave, and which later commit is the cause."""

import posixpath
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from wiki_kb.formats.merge import Conflicts, MergeConflictError, Strategy, merge_file
from wiki_kb.storage.history import Commit, History
from wiki_kb.storage.objects import Objects
from wiki_kb.storage.tracking import FileChange, LaterWrite

NAME = "the page's name"


@dataclass(frozen=True)
class Kept:
    """A part of a write that cannot come out."""

    commit: Commit
    # Empty where the whole write stays.
    path: str
    what: str
    # Why, unless it is that somebody changed it again. Finding who can take many merges, so it is done when asked.
    cause: str = ""
    find_later: Callable[[], Commit | None] = lambda: None

    @cached_property
    def later(self) -> Commit | None:
        return self.find_later()

    @property
    def reason(self) -> str:
        if self.cause:
            return self.cause
        if (later := self.later) is None:
            by = "by hand, and not yet committed"
        elif later.id == self.commit.id:
            by = "by a person who amended that commit"
        else:
            by = f"by commit {later.id} ({later.message.summary[:200]}, by {later.author[:100]})"
        part = self.path if self.what in ("the page", "the file") else f"{self.what} in {self.path}"
        return f"{part} was changed again {by}"


def conflicting_commit(
    history: History, objects: Objects, undone: Commit, written: Commit, change: FileChange, what: str
) -> Commit | None:
    """The commit since which `what` has stood in the way. `written` is `undone` as it was before any amend."""
    after = change.path and objects.file(written.id, change.path)
    before = change.origin and objects.file(written.parent, change.origin)

    def is_in_the_way(commit_id: str | None, path: str) -> bool:
        conflicts = Conflicts(Strategy.KEEP_CURRENT)
        try:
            merge_file(change.name, after or None, before or None, objects.file(commit_id, path), conflicts)
        except MergeConflictError:
            return True
        return what in conflicts.found

    def renames(write: LaterWrite) -> bool:
        return posixpath.basename(write.origin) != posixpath.basename(write.path)

    writes = [write for write in reversed(change.file.later) if not write.commit.undone]
    if what == NAME:
        return next((write.commit for write in reversed(writes) if renames(write)), None)
    if written is not undone and is_in_the_way(undone.id, change.name):
        return undone
    first = bisect_left(writes, True, key=lambda write: is_in_the_way(write.commit.id, write.path))
    if first < len(writes):
        return writes[first].commit
    if change.file.deletion:
        return change.file.deletion.commit
    if not is_in_the_way(history.head(), change.file.place_on_disk or change.place):
        return None
    # It came in with a merge, from a branch where it was written earlier.
    return next((commit for commit, _ in history.of_page(change.place) if commit.id != undone.id), None)
