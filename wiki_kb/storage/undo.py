"""Taking commits back, while what came after them stays."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from wiki_kb.errors import ConflictError, WikiError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.merge.timeline import appended_entry, without_entries
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.blame import NAME, Kept, conflicting_commit
from wiki_kb.storage.change import Change
from wiki_kb.storage.history import Commit, History
from wiki_kb.storage.message import Action
from wiki_kb.storage.objects import Objects
from wiki_kb.storage.provenance import Provenance, UnknownWriteError
from wiki_kb.storage.reverting import Revert, Reverter
from wiki_kb.storage.tracking import FileChange, Tracker
from wiki_kb.storage.undo_choice import Choice


@dataclass(frozen=True)
class UndoOptions:
    # Leave what cannot come out, rather than refuse.
    partial: bool = False
    # Why the caller may not change a path.
    refusal: Callable[[str], str | None] = lambda _: None
    # Where the page is that once had a path.
    successor: Callable[[str], str | None] = lambda _: None


@dataclass
class UndoReport:
    # Newest first: the commits that came out, in whole or in part.
    undone: list[Commit] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    # Files that would have been removed, but that are gone from the disk and not yet from git.
    vanished: list[str] = field(default_factory=list)


class Undo:
    def __init__(self, history: History, objects: Objects, change: Change, options: UndoOptions) -> None:
        self._history = history
        self._objects = objects
        self._change = change
        self._options = options
        self._tracker = Tracker(history)
        self._provenance = Provenance(history, objects)
        self._reverter = Reverter(history, objects, change, self._tracker)
        self._report = UndoReport()
        self._kept: dict[tuple[str, str], Kept] = {}
        # The ids of the commits of which something stays, and of those of which something came out.
        self._stayed: set[str] = set()
        self._went: set[str] = set()
        # Events wait to leave a page together, since each pass over a long timeline costs as much as all of them.
        self._events: dict[str, list[tuple[Commit, Commit, FileChange, str]]] = {}

    def apply(self, choice: Choice) -> UndoReport:
        waiting = {commit.id for commit in choice.chosen}
        for commit in choice.passed:
            if not waiting:
                break
            if commit.id in waiting:
                waiting.remove(commit.id)
                self._take_back(commit, named=choice.by_id)
            else:
                self._tracker.step_back(commit)
        for place in list(self._events):
            self._remove_events(place)
        report = self._report
        report.undone = [each for each in choice.chosen if each.id in self._went or each.id not in self._stayed]
        report.kept = list(self._kept.values())
        self._change.undoes += [commit.key for commit in report.undone]
        return report

    def _take_back(self, commit: Commit, *, named: bool) -> None:
        try:
            written = self._provenance.as_written(commit, named=named)
        except UnknownWriteError as error:
            self._keep(Kept(commit, "", "the whole write", str(error)))
            self._tracker.step_back(commit)
            return
        changes = self._tracker.step_back(commit, written)
        self._find_lost(written, changes)
        if refusal := self._refusal(changes):
            self._keep(Kept(commit, "", "the whole write", refusal))
            for change in changes:
                change.file.has_kept = True
            return
        if self._defer_event(commit, written, changes):
            return
        for change in changes:
            for place in self._reverter.places(change):
                self._remove_events(place)
        reverts = self._reverter.revert(written, changes, amended=written is not commit)
        for revert in reverts:
            for what in revert.conflicts:
                self._keep_part(commit, written, revert.change, what)
        self._write(commit, reverts)

    def _find_lost(self, commit: Commit, changes: list[FileChange]) -> None:
        """A merge can bring in a move that the walk has not met yet."""
        lost = [c for c in changes if c.path and not c.file.deletion and not self._exists(c.place)]
        moved = self._history.renames_since(commit) if lost else {}
        for change in lost:
            place = moved.get(change.name)
            if place is None and self._tracker.passed_a_merge and not change.is_move:
                place = self._options.successor(change.name)
            if place:
                change.file.place = change.file.place_on_disk = place
            elif change.origin is None and self._objects.file(self._history.head(), change.place):
                self._report.vanished.append(change.place)

    def _exists(self, path: str) -> bool:
        try:
            return self._change.read(path) is not None
        except WikiError:
            return True

    def _refusal(self, changes: list[FileChange]) -> str | None:
        """A file that cannot be read or written. Without `partial`, the error is raised where it is met."""
        for change in changes if self._options.partial else ():
            for path in (*self._reverter.places(change), change.destination):
                try:
                    self._change.read(path)
                except WikiError as error:
                    return f"{path} cannot be used: {error.message}"
                if refusal := self._options.refusal(path):
                    return refusal.removesuffix(".")
        return None

    def _defer_event(self, commit: Commit, written: Commit, changes: list[FileChange]) -> bool:
        if written.message.action is not Action.APPEND or len(changes) != 1 or not changes[0].file.place:
            return False
        (change,), current = changes, self._change.read(changes[0].place)
        after, before = self._reverter.versions(written, change)
        if not (after and before and current) or (current in (after, before) and change.place not in self._events):
            return False
        if entry := appended_entry(before, after):
            self._events.setdefault(change.place, []).append((commit, written, change, entry))
        return entry is not None

    def _remove_events(self, place: str) -> None:
        if not (events := self._events.pop(place, None)):
            return
        file = decode(self._change.read(place) or b"")
        page = Page(file.text, place)
        present = Counter(entry.text for entry in page.entries)
        try:
            self._change.write(place, file.encode(without_entries(page, (entry for *_, entry in events)).text))
            what = "that timeline entry"
        except WikiError as error:
            present, what = Counter(), f"the file ({error})"
        for commit, written, change, entry in events:
            present[entry] -= 1
            if present[entry] < 0:
                self._keep_part(commit, written, change, what)

    def _keep_part(self, commit: Commit, written: Commit, change: FileChange, what: str) -> None:
        change.file.has_kept = True
        find_later = partial(conflicting_commit, self._history, self._objects, commit, written, change, what)
        is_displaced = change.path is None or (what == NAME and not change.renamed_twice)
        if is_displaced and (taker := self._tracker.filled.get(change.destination)):
            self._keep(Kept(commit, change.place, what, find_later=lambda: taker))
        else:
            self._keep(Kept(commit, change.place, what, find_later=find_later))

    def _keep(self, kept: Kept) -> None:
        commit = kept.commit
        if not self._options.partial:
            raise ConflictError(
                f"Nothing was undone. Commit {commit.id} ({commit.message.summary}) cannot come out, because "
                f"{kept.reason}. To take back all that can go and leave the rest, pass `partial`.",
                *([NextStep("wiki_diff", "to see either commit")] if kept.later else []),
            )
        self._stayed.add(commit.id)
        self._kept.setdefault((kept.path or commit.id, kept.what), kept)

    def _write(self, commit: Commit, reverts: list[Revert]) -> None:
        """What goes makes room first, and the moves are made together, since one may take the place of another."""
        changing = [each for each in reverts if each.data != each.current or each.destination != each.place]
        if changing:
            self._went.add(commit.id)
        for revert in changing:
            if revert.data is None:
                self._change.write(revert.place, None)
        moving = [each for each in changing if each.data is not None and each.destination != each.place]
        self._change.move_all([(each.place, each.destination, each.data or b"") for each in moving])
        for revert in changing:
            if revert.data is not None and revert.destination == revert.place:
                self._change.write(revert.place, revert.data)
            if revert.place not in (REGISTRY_PATH, TREE_PATH) and commit.message.relinked(revert.change.name):
                self._change.relinks.add(revert.destination)
        for revert in reverts:
            if not revert.is_survivor:
                revert.change.file.place = None if revert.data is None else revert.destination
