"""What each file of one commit becomes when that commit is taken back."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from wiki_kb.errors import WikiError
from wiki_kb.formats import page_edit
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.merge import Conflicts, MergeConflictError, Strategy, merge_file
from wiki_kb.formats.merge.links import relinked_alike
from wiki_kb.formats.merge.page import says_the_same, without_additions
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.registry_edit import EditableRegistry
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.storage.blame import NAME
from wiki_kb.storage.change import Change
from wiki_kb.storage.history import Commit, History
from wiki_kb.storage.message import Action
from wiki_kb.storage.objects import Objects
from wiki_kb.storage.tracking import FileChange, TrackedFile, Tracker, former_paths


@dataclass(eq=False)
class Revert:
    change: FileChange
    # The file just after the commit, just before it, now, and once the commit is out. None where there is none.
    after: bytes | None
    before: bytes | None
    current: bytes | None
    data: bytes | None
    place: str
    destination: str
    conflicts: list[str] = field(default_factory=list)
    # Whether it stays as a whole, and its entity with it.
    held: bool = False
    # Whether `place` is that of the page into which the file has been merged.
    is_survivor: bool = False

    def hold(self, *what: str) -> None:
        self.data, self.destination, self.held, self.conflicts = self.current, self.place, True, list(what)

    def took_in(self, other: "Revert") -> bool:
        """Whether the commit merged the other page into this one, or took such a merge back."""
        paths = [former_paths(self.after), former_paths(self.before)]
        return (other.change.name in paths[0]) != (other.change.name in paths[1])


class Reverter:
    def __init__(self, history: History, objects: Objects, change: Change, tracker: Tracker) -> None:
        self._history = history
        self._objects = objects
        self._change = change
        self._tracker = tracker

    def versions(self, commit: Commit, change: FileChange) -> tuple[bytes | None, bytes | None]:
        """The file just after the commit, and just before it."""
        after = self._objects.file(commit.id, change.path) if change.path else None
        return after, self._objects.file(commit.parent, change.origin) if change.origin else None

    def places(self, change: FileChange) -> list[str]:
        """The files that taking this back may read."""
        return [change.place, *(survivor.place for survivor, _ in self._survivors(change.file) if survivor.place)]

    def revert(self, commit: Commit, changes: list[FileChange], *, amended: bool) -> list[Revert]:
        """Nothing is written. The pages come first, since the registry and the tree must agree with what they do."""
        reverts = [self._start(commit, change) for change in changes]
        pages = [revert for revert in reverts if revert.change.name not in (REGISTRY_PATH, TREE_PATH)]
        survivors: dict[str, Revert] = {}
        for revert in pages:
            if revert.after is not None and revert.current is None:
                self._revert_missing(commit, revert, survivors)
            else:
                self._revert_page(commit, revert, amended)
        blocked = self._hold_blocked(commit, pages)
        for revert in reverts:
            if revert.change.name == REGISTRY_PATH:
                self._revert_registry(revert, pages)
            elif revert.change.name == TREE_PATH and blocked:
                revert.hold()
            elif revert.change.name == TREE_PATH:
                self._merge(revert, revert.after, revert.before, revert.current)
        taken = {revert.place for revert in reverts if revert.current is not None}
        return reverts + [survivor for survivor in survivors.values() if survivor.place not in taken]

    def _start(self, commit: Commit, change: FileChange) -> Revert:
        # The file at a deleted one's path is another, which may be about to leave.
        current = self._change.read(change.place) if change.path and change.file.place else None
        if change.name in (REGISTRY_PATH, TREE_PATH):
            current = self._change.read(change.name)
        return Revert(change, *self.versions(commit, change), current, current, change.place, change.place)

    def _merge(
        self, revert: Revert, base: bytes | None, target: bytes | None, current: bytes | None, *held: str
    ) -> None:
        conflicts = Conflicts(Strategy.KEEP_CURRENT)
        try:
            revert.data = merge_file(revert.change.name, base, target, current, conflicts, held)
            revert.conflicts, revert.held = conflicts.found, False
        except MergeConflictError as conflict:
            revert.hold(str(conflict))

    def _revert_page(self, commit: Commit, revert: Revert, amended: bool) -> None:
        change = revert.change
        self._merge(revert, revert.after, revert.before, revert.current)
        if revert.conflicts:
            revert.after, revert.before = self._relinked(revert)
            self._merge(revert, revert.after, revert.before, revert.current)
        if revert.conflicts and _only_relinked(commit, revert):
            revert.data = relinked_alike(revert.current, revert.after, revert.before, exactly=True)
            revert.conflicts, revert.held = [], False
        if revert.held and revert.before is None and not amended and self._is_as_created(change.file):
            revert.data, revert.conflicts, revert.held = None, [], False
        elif revert.held and revert.before is None and not commit.message.undoes:
            _take_additions(revert)
        if revert.data is not None and not revert.held:
            revert.destination = change.destination
            if change.moved_twice:
                with suppress(WikiError):
                    revert.data = _still_resolving(revert.data, change)

    def _relinked(self, revert: Revert) -> tuple[bytes | None, bytes | None]:
        """Both versions with the links that later renames and merges rewrote, which is no change to what they say."""
        after, before = revert.after, revert.before
        for commit, origin, path in reversed(revert.change.file.later):
            message = commit.message
            if message.relinked(path) or (message.action is Action.MERGE and message.page == path):
                old, new = self._objects.file(commit.parent, origin), self._objects.file(commit.id, path)
                after, before = relinked_alike(after, old, new), relinked_alike(before, old, new)
        return after, before

    def _is_as_created(self, file: TrackedFile) -> bool:
        """Whether every later write has been undone. Undone out of order, they can leave an empty heading behind."""
        if any(not later.undone and not later.message.undoes for later, _, _ in file.later):
            return False
        if file.has_kept or self._tracker.passed_a_merge or not (place := file.place_on_disk):
            return False  # A merge lists no paths, and may hold a person's edit.
        on_disk, committed = self._change.before.get(place), self._objects.file(self._history.head(), place)
        return on_disk is not None and committed is not None and says_the_same(on_disk, committed)

    def _revert_missing(self, commit: Commit, revert: Revert, survivors: dict[str, Revert]) -> None:
        """The page has gone since. If another took it in, the commit's events and facts leave that one."""
        assert revert.after is not None
        chain = list(self._survivors(revert.change.file))
        place = chain[-1][0].place if chain else None
        if place and (current := self._change.read(place)) is not None and not commit.message.undoes:
            survivor = survivors.setdefault(place, Revert(revert.change, None, None, current, current, place, place))
            survivor.is_survivor = True
            with suppress(WikiError):
                own = (data for _, data in chain)
                survivor.data = without_additions(survivor.data or b"", revert.after, revert.before, *own)
                rest = without_additions(revert.after, revert.after, revert.before)
                if revert.before is not None and says_the_same(rest, revert.before):
                    return
            revert.hold("the page")
        elif revert.before is not None and not _only_relinked(commit, revert):
            revert.hold("the file")

    def _survivors(self, file: TrackedFile) -> Iterator[tuple[TrackedFile, bytes | None]]:
        """The page that a deleted one was merged into, and so on, each with its text before the merge."""
        while (deletion := file.deletion) and deletion.commit.message.action is not Action.IMPORT:
            commit, read = deletion.commit, self._objects.file
            paths = (path for path in file.changed_with if deletion.origin in former_paths(read(commit.id, path)))
            if (path := next(paths, None)) is None:
                return
            file = file.changed_with[path]
            yield file, read(commit.parent, path)

    def _hold_blocked(self, commit: Commit, pages: list[Revert]) -> bool:
        """Hold each page that cannot go back to its path, and what was changed along with it. Says if there was one."""
        for gone in [each for each in pages if each.held and each.current is None]:
            for other in pages:
                if other.data is None and other.current is not None and gone.took_in(other):
                    other.hold()  # Or the text of both would be gone.
        any_blocked = False
        while blocked := self._blocked(pages):
            any_blocked = True
            for revert in blocked:
                revert.hold(NAME if revert.change.path else "the file")
                if revert.change.path and not commit.message.undoes:
                    _take_additions(revert)
            deleted = [revert for revert in blocked if revert.current is None]
            for other in pages:
                if not other.held and (_only_relinked(commit, other) or any(map(other.took_in, deleted))):
                    other.hold()
        return any_blocked

    def _blocked(self, pages: list[Revert]) -> list[Revert]:
        present = [each for each in pages if each.current is not None]
        vacated = {each.place for each in present if each.data is None or each.destination != each.place}
        blocked, filled = [], set()
        for revert in pages:
            if revert.held or revert.data is None:
                continue
            there = None if revert.destination in vacated else self._change.read(revert.destination)
            if revert.current is None and there == revert.data:
                revert.current = there  # A person has put it back already.
            arrives = revert.current is None or revert.destination != revert.place
            if revert.change.renamed_twice or (arrives and (there is not None or revert.destination in filled)):
                blocked.append(revert)
            elif arrives:
                filled.add(revert.destination)
        return blocked

    def _revert_registry(self, revert: Revert, pages: list[Revert]) -> None:
        versions = [revert.after, revert.before, revert.current]
        if moved := [each.change for each in pages if each.change.moved_twice and not each.held]:
            try:
                versions = [_following(data, moved) for data in versions]
            except WikiError as error:
                return revert.hold(f"the file ({error})")
        # An entity stays with a page that stays. One whose page is gone is merged like any other.
        held = [each.change for each in pages if each.held and (each.current is not None or each.after is None)]
        paths = {path for change in held for path in (change.origin, change.path, change.place) if path}
        return self._merge(revert, versions[0], versions[1], versions[2], *paths)


def _only_relinked(commit: Commit, revert: Revert) -> bool:
    change = revert.change
    if change.origin != change.path or not commit.message.relinked(change.name) or not (revert.after and revert.before):
        return False
    return says_the_same(relinked_alike(revert.after, revert.after, revert.before) or b"", revert.before)


def _take_additions(revert: Revert) -> None:
    """The page stays, less the events and facts that the commit gave it."""
    if revert.current is not None and revert.after is not None:
        with suppress(WikiError):
            revert.data = without_additions(revert.current, revert.after, revert.before)


def _following(data: bytes | None, moved: list[FileChange]) -> bytes | None:
    """A version of the registry with these pages where the undo leaves them, so that the versions agree on that."""
    registry = EditableRegistry(Registry(data))
    for change in moved:
        if known := next(filter(registry.of_page, (change.place, change.name, change.origin or "")), None):
            registry.move_page(known, change.destination)
    return registry.encode() if registry.changed else data


def _still_resolving(data: bytes, change: FileChange) -> bytes:
    """The undo points links at the page's first path, and later ones name its last. Both must lead to it."""
    file = decode(data)
    page = Page(file.text, change.destination)
    if page.kind == "entry":
        return data  # An entry is found by its earlier paths without a record of them.
    paths = dict.fromkeys([*page.former_paths, change.origin or page.path, change.place])
    return file.encode(page_edit.with_key(page, "former_paths", [path for path in paths if path != page.path]).text)
