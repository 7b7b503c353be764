"""Taking commits back, while what came after them stays."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from wiki_kb.errors import ConflictError, InvalidInputError, NotFoundError, WikiError
from wiki_kb.formats import page_edit
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.merge import MergeConflictError, merge_file
from wiki_kb.formats.merge.page import relinked_alike
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.registry_edit import EditableRegistry
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.change import Change
from wiki_kb.storage.history import SEE_COMMITS, Commit, History
from wiki_kb.storage.objects import Objects


@dataclass(frozen=True)
class _PathHistory:
    """A file's paths: before the commit being undone, just after it, and now."""

    origin: str
    path: str
    place: str

    @property
    def destination(self) -> str:
        """Its folder and its name each go back, unless they have been changed again."""
        parts = zip(*map(posixpath.split, (self.origin, self.path, self.place)), strict=True)
        folder, name = (str(before if now == after else now) for before, after, now in parts)
        return posixpath.join(folder, name)

    @property
    def renamed_twice(self) -> bool:
        before, after, now = map(posixpath.basename, (self.origin, self.path, self.place))
        return before != after and now not in (before, after)

    @property
    def moved_twice(self) -> bool:
        return self.origin != self.path != self.place


class Undo:
    """Choose commits with one of the `choose_` methods, then `apply` them to a change."""

    def __init__(self, history: History, objects: Objects) -> None:
        self._history = history
        self._objects = objects
        # Newest first: every commit back to the oldest chosen one.
        self.passed: list[Commit] = []
        self.chosen: list[Commit] = []
        self.met_original = False
        # Files that would have been removed, but that are gone from the disk and not yet from git.
        self.vanished: list[str] = []
        # While going back: the commits that stay, and where the files of the moment reached are now.
        self._later: list[Commit] = []
        self._places: dict[str, str] = {}

    def choose_latest(self, count: int | None, by: Callable[[Commit], bool], since: datetime | None) -> None:
        """Choose among our writes that still stand. Undos, people's commits and the original's are passed over."""
        for commit in self._history.walk():
            if commit.message.by_tool and not commit.message.change_id:
                self.met_original = True  # It swept people's files into its commits.
                break
            ours = commit.message.change_id
            if since and ours and commit.committed < since:
                break
            self.passed.append(commit)
            if since and commit.date < since:
                continue
            if ours and not commit.undone and not commit.message.undoes and by(commit):
                self.chosen.append(commit)
                if len(self.chosen) == count:
                    break

    def choose_commit(self, name: str) -> None:
        wanted = self._history.find(name)
        if not wanted.message.by_tool:
            raise InvalidInputError(
                f"Commit {wanted.id} is a baseline or a person's own work, which undo never touches.",
                NextStep("wiki_log", "to see the agents' commits"),
            )
        for commit in self._history.walk():
            self.passed.append(commit)
            if commit.id == wanted.id:
                if commit.undone:
                    undo = next((c for c in self.passed if not c.undone and commit.key in c.message.undoes), None)
                    redo = f" To bring it back, undo commit {undo.id}." if undo else ""
                    raise ConflictError(f"Commit {commit.id} is already undone.{redo}")
                self.chosen.append(commit)
                return
        raise NotFoundError(f"Commit {wanted.id} is no longer on the branch.", SEE_COMMITS)

    def apply(self, change: Change) -> None:
        chosen = {commit.id for commit in self.chosen}
        for commit in self.passed[: self.passed.index(self.chosen[-1]) + 1]:
            renames = self._history.renames(commit)
            if commit.id in chosen:
                trails = self._trails(commit, renames, change)
                moved = [trail for trail in trails if trail.moved_twice]
                for trail in trails:
                    self._take_back(commit, trail, moved, change)
                places = {trail.origin: trail.destination for trail in trails}
            else:
                places = {old: self._places.get(new, new) for old, new in renames.items()}
                self._later.append(commit)
            # Whatever had a path before a write that stays filled it was another file.
            stays = not (commit.id in chosen or commit.undone or commit.message.undoes)
            filled = [path for path, how in commit.paths.items() if stays and how == "A"]
            self._places.update(places)
            for path in {*filled, *renames.values()} - renames.keys():
                self._places.pop(path, None)
        change.undoes = [commit.key for commit in self.chosen]

    def _trails(self, commit: Commit, renames: dict[str, str], change: Change) -> list[_PathHistory]:
        origins = {new: old for old, new in renames.items()}
        places = {path: self._places.get(path, path) for path in commit.paths if path in origins or path not in renames}
        lost = [path for path, place in places.items() if commit.paths[path] != "D" and change.read(place) is None]
        if lost := [path for path in lost if not any(each.paths.get(places[path]) == "D" for each in self._later)]:
            # A merge can bring in a move that is older than this commit.
            moved = self._history.renames_since(commit)
            places |= {path: moved[path] for path in lost if path in moved}
        return [_PathHistory(origins.get(path, path), path, place) for path, place in places.items()]

    def _take_back(self, commit: Commit, trail: _PathHistory, moved: list[_PathHistory], change: Change) -> None:
        after, before = self._objects.file(commit.id, trail.path), self._objects.file(commit.parent, trail.origin)
        current, destination = change.read(trail.place), trail.destination
        if (
            before is None
            and change.before[trail.place] is None
            and self._objects.file(self._history.head(), trail.place)
        ):
            self.vanished.append(trail.place)
        try:
            if trail.path == REGISTRY_PATH and moved:
                after, before, current = (_following(data, moved) for data in (after, before, current))
            if trail.renamed_twice:
                raise MergeConflictError("the page's name")
            merged = self._merged(trail, after, before, current, change)
            if destination == trail.place or merged is None:
                change.write(trail.place, merged)
            elif change.read(destination) is not None:
                raise MergeConflictError("the page's name")
            else:
                change.move(trail.place, destination, merged)
        except MergeConflictError as conflict:
            conflicting = self._conflicting_commit(commit, trail, after, before)
            raise ConflictError(
                f"Nothing was undone. Commit {commit.id} ({commit.message.summary}) cannot come out, because "
                f"{conflict} in {trail.place} was changed again {_describe(conflicting)}",
                *([NextStep("wiki_diff", "to see either commit")] if conflicting else []),
            ) from None

    def _merged(
        self, trail: _PathHistory, after: bytes | None, before: bytes | None, current: bytes | None, change: Change
    ) -> bytes | None:
        try:
            merged = merge_file(trail.path, after, before, current)
        except MergeConflictError:
            if before is None and trail.path != REGISTRY_PATH and self._is_as_created(trail, change):
                return None
            merged = merge_file(trail.path, *self._relinked(trail.path, after, before), current)
        return _still_resolving(merged, trail) if merged and trail.moved_twice else merged

    def _relinked(self, path: str, after: bytes | None, before: bytes | None) -> tuple[bytes | None, bytes | None]:
        """Both versions with the links that later renames and merges rewrote, which is no change to what they say."""
        for commit, moved_to in self._later_writes(path):
            if is_markdown(path) and commit.message.relinked(moved_to):
                old, new = self._objects.file(commit.parent, path), self._objects.file(commit.id, moved_to)
                after, before = relinked_alike(after, old, new), relinked_alike(before, old, new)
            path = moved_to
        return after, before

    def _is_as_created(self, trail: _PathHistory, change: Change) -> bool:
        """Whether every later write has been undone. Undone out of order, they can leave an empty heading behind."""
        if any(not later.undone and not later.message.undoes for later, _ in self._later_writes(trail.path)):
            return False
        if any(not later.paths and not later.message.by_tool for later in self._later):
            return False  # A merge lists no paths, and may hold a person's edit.
        place = next((old for old, new in change.renames.items() if new == trail.place), trail.place)
        return change.before[place] == self._objects.file(self._history.head(), place)

    def _later_writes(self, path: str) -> Iterator[tuple[Commit, str]]:
        """The commits that stay and touched a file, oldest first, each with the file's path after it."""
        for commit in reversed(self._later):
            if path in commit.paths:
                path = self._history.renames(commit).get(path, path)
                yield commit, path

    def _conflicting_commit(
        self, undone: Commit, trail: _PathHistory, after: bytes | None, before: bytes | None
    ) -> Commit | None:
        """The commit since which the file has not allowed this undo."""

        def allows(commit_id: str | None, path: str) -> bool:
            try:
                merge_file(trail.path, after, before, self._objects.file(commit_id, path))
            except MergeConflictError:
                return False
            return True

        standing = (commit for commit in self._later if not commit.undone and trail.destination != trail.place)
        if taker := next((commit for commit in standing if commit.paths.get(trail.destination) == "A"), None):
            return taker
        if trail.renamed_twice:
            name = posixpath.basename(trail.path)
            renamers = (each for each, path in self._later_writes(trail.path) if posixpath.basename(path) != name)
            if renamer := next((each for each in renamers if not each.undone and not each.message.undoes), None):
                return renamer
        conflicting = None
        for commit, path in self._later_writes(trail.path):
            conflicting = None if allows(commit.id, path) else conflicting or commit
        if conflicting or allows(self._history.head(), trail.place):
            return conflicting
        # It came in with a merge, from a branch where it was written earlier.
        return next((commit for commit, _ in self._history.of_page(trail.place) if commit.id != undone.id), None)


def _following(data: bytes | None, moved: list[_PathHistory]) -> bytes | None:
    """A version of the registry with these pages where the undo leaves them, so that the versions agree on that."""
    try:
        registry = EditableRegistry(Registry(data))
    except WikiError as error:
        raise MergeConflictError(f"the file ({error})") from error
    for trail in moved:
        if known := next(filter(registry.of_page, (trail.place, trail.path, trail.origin)), None):
            registry.move_page(known, trail.destination)
    return registry.encode() if registry.changed else data


def _still_resolving(data: bytes, trail: _PathHistory) -> bytes:
    """The undo points links at the page's first path, and later ones name its last. Both must lead to it."""
    file = decode(data)
    page = Page(file.text, trail.destination)
    if page.kind == "entry":
        return data  # An entry is found by its earlier paths without a record of them.
    paths = dict.fromkeys([*page.former_paths, trail.origin, trail.place])
    return file.encode(page_edit.with_key(page, "former_paths", [path for path in paths if path != page.path]).text)


def _describe(conflicting: Commit | None) -> str:
    if conflicting is None:
        return "by hand, and not yet committed. Make the change yourself instead."
    advice = "Undo that commit first, or make" if conflicting.message.by_tool else "Make"
    return (
        f"by commit {conflicting.id} ({conflicting.message.summary}, by {conflicting.author}). "
        f"{advice} the change yourself instead."
    )
