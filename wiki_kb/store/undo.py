"""Taking commits back, while what came after them stays."""

from collections.abc import Callable
from datetime import datetime

from wiki_kb.errors import ConflictError, InvalidInputError, NotFoundError
from wiki_kb.formats.lines import MergeConflictError
from wiki_kb.formats.merge import merge_file
from wiki_kb.store.change import Change
from wiki_kb.store.history import Commit, History
from wiki_kb.store.objects import Objects


class Undo:
    """Choose commits with one of the `choose_` methods, then `apply` them to a change."""

    def __init__(self, history: History, objects: Objects) -> None:
        self._history = history
        self._objects = objects
        # Newest first: every commit back to the oldest chosen one.
        self._passed: list[Commit] = []
        self.chosen: list[Commit] = []

    def choose_latest(self, count: int | None, by: Callable[[Commit], bool], since: datetime | None) -> None:
        """Choose among our writes that still stand. Undos, people's commits and the original's are passed over."""
        for commit in self._history.walk():
            if commit.message.by_tool and not commit.message.change_id:
                break  # The original wiki-kb swept people's files into its commits.
            ours = commit.message.change_id
            if since and ours and commit.date < since:
                break
            self._passed.append(commit)
            if ours and not commit.undone and not commit.message.undoes and by(commit):
                self.chosen.append(commit)
                if len(self.chosen) == count:
                    break

    def choose_commit(self, name: str) -> None:
        wanted = self._history.find(name)
        if not wanted.message.by_tool:
            raise InvalidInputError(
                f"Commit {wanted.id} is a baseline or a person's own work, which undo never touches. "
                "Call wiki_log to see the agents' commits."
            )
        for commit in self._history.walk():
            self._passed.append(commit)
            if commit.id == wanted.id:
                if commit.undone:
                    undo = next((c for c in self._passed if not c.undone and commit.key in c.message.undoes), None)
                    redo = f" To bring it back, undo commit {undo.id}." if undo else ""
                    raise ConflictError(f"Commit {commit.id} is already undone.{redo}")
                self.chosen.append(commit)
                return
        raise NotFoundError(f"Commit {wanted.id} is no longer on the branch. Call wiki_log to see the commits.")

    def apply(self, change: Change) -> None:
        chosen = {commit.id for commit in self.chosen}
        # Where the files of the moment being undone are now.
        places: dict[str, str] = {}
        later: list[Commit] = []
        for commit in self._passed[: self._passed.index(self.chosen[-1]) + 1]:
            renames = self._history.renames(commit)
            if commit.id in chosen:
                self._take_back(commit, renames, places, later, change)
            else:
                places.update({old: places.pop(new, new) for old, new in renames.items()})
                later.append(commit)
        change.undoes = [commit.key for commit in self.chosen]

    def _take_back(
        self, commit: Commit, renames: dict[str, str], places: dict[str, str], later: list[Commit], change: Change
    ) -> None:
        origins = {new: old for old, new in renames.items()}
        for path in [path for path in commit.paths if path not in renames]:
            origin, place = origins.get(path, path), places.get(path, path)
            after, before = self._objects.file(commit.id, path), self._objects.file(commit.parent, origin)
            try:
                merged = merge_file(path, after, before, change.read(place))
                if origin == path or merged is None:
                    change.write(place, merged)
                elif place != path or change.read(origin) is not None:
                    raise MergeConflictError("the page's name")
                else:
                    change.move(place, origin, merged)
            except MergeConflictError as conflict:
                culprit = self._culprit(path, origin, after, before, later)
                raise ConflictError(
                    f"Nothing was undone. Commit {commit.id} ({commit.message.summary}) cannot come out, because "
                    f"{conflict} in {place} was changed again {_describe(culprit)}"
                ) from None

    def _culprit(
        self, path: str, origin: str, after: bytes | None, before: bytes | None, later: list[Commit]
    ) -> Commit | None:
        """The later commit since which the file has not allowed this undo."""
        culprit, moved = None, origin != path
        for commit in reversed(later):
            if moved and not commit.undone and (commit.paths.get(origin) == "A" or commit.paths.get(path) == "D"):
                return commit
            if path in commit.paths:
                path = self._history.renames(commit).get(path, path)
                try:
                    merge_file(path, after, before, self._objects.file(commit.id, path))
                    culprit = None
                except MergeConflictError:
                    culprit = culprit or commit
        return culprit


def _describe(culprit: Commit | None) -> str:
    if culprit is None:
        return "by hand, and not yet committed. Make the change yourself instead."
    advice = "Undo that commit first, or make" if culprit.message.by_tool else "Make"
    return (
        f"by commit {culprit.id} ({culprit.message.summary}, by {culprit.author}). "
        f"{advice} the change yourself instead."
    )
