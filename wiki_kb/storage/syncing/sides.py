"""One side of a merge: what it did to the files since the common commit, and where each of them has gone."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wiki_kb.formats.names import is_markdown
from wiki_kb.storage.git import Git
from wiki_kb.storage.history import History, similar_files
from wiki_kb.storage.objects import Objects, TreeEntry
from wiki_kb.storage.tracking import file_pairs, former_paths


class Location(NamedTuple):
    path: str
    # Whether the page at that path took the file in, rather than is it.
    merged: bool = False


@dataclass
class _Trace:
    path: str
    exists: bool = True
    # A tool says what it moves, so what it deleted was not moved.
    deleted_by_tool: bool = False
    # Whether another file has been given the path since.
    replaced: bool = False


class Side:
    def __init__(self, git: Git, history: History, objects: Objects, base: str | None, tip: str) -> None:
        self._git = git
        self._history = history
        self._objects = objects
        self._base = base
        self.tip = tip
        self.before, self.after = objects.changes(base, tip)

    def locate(self, path: str) -> Location | None:
        """Where this side has a file of the common commit, which it has changed. None if it has deleted it."""
        trace = self._traces.get(path) or _Trace(path)
        if trace.exists and self.after.get(trace.path):
            return Location(trace.path)
        if survivor := self._former_paths.get(trace.path) or self._former_paths.get(path):
            return Location(survivor, merged=trace.deleted_by_tool or self.before[survivor] is not None)
        if not trace.deleted_by_tool and (similar := self._similar.get(path)):
            return Location(similar)
        # A merge on this side has kept it, for the sake of an edit.
        return Location(trace.path) if self.after.get(trace.path) and not trace.replaced else None

    @cached_property
    def _traces(self) -> dict[str, _Trace]:
        """Follow each file forward through the commits, since a path may have been given to another."""
        traces = {path: _Trace(path) for path, entry in self.before.items() if entry}
        present, deleted = dict(traces), dict[str, _Trace]()
        for commit in reversed(self._history.between(self._base, self.tip)):
            pairs = [(old, new) for old, new in file_pairs(self._history, commit) if old != new]
            leaving = {old: present.pop(old) for old, _ in pairs if old in present}
            for old, new in pairs:
                if old and (trace := leaving.get(old)):
                    trace.path, trace.exists = new or old, bool(new)
                    trace.deleted_by_tool = not new and commit.message.by_tool
                    (present if new else deleted)[trace.path] = trace
            for old, new in pairs:
                if new and (trace := deleted.get(new)):
                    if old is None and (commit.message.undoes or not commit.message.by_tool) and new not in present:
                        trace.exists, trace.deleted_by_tool, present[new] = True, False, deleted.pop(new)
                    else:
                        trace.replaced = True
        return traces

    @cached_property
    def _former_paths(self) -> dict[str, str]:
        """By the former path that a page has gained, that page."""

        def listed(path: str, entry: TreeEntry | None) -> list[str]:
            return former_paths(self._objects.on_disk(path, entry.object_id)) if entry and entry.is_regular_file else []

        origins = {trace.path: path for path, trace in self._traces.items() if trace.exists}
        found: dict[str, str] = {}
        for path, entry in self.after.items():
            if is_markdown(path) and (paths := listed(path, entry)):
                origin = origins.get(path, path)
                found |= dict.fromkeys(set(paths).difference(listed(origin, self.before[origin])), path)
        return found

    @cached_property
    def _similar(self) -> dict[str, str]:
        return similar_files(self._git, self._base, self.tip) if self._base else {}
