"""Checking many subjects in other processes, while writes go on.

A subject is claimed by a mark in `pending`. A write that changes or checks it meanwhile removes the mark, and the
result from here is then dropped. A subject that changes meanwhile stays pending until the bulk check ends, so the
subjects that were checked against its old state are then checked again.
"""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from wiki_kb.diagnostics.checking import check, store_checked, store_exports
from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.subjects import TreeSummary, exports_of, load
from wiki_kb.diagnostics.tables import CLAIMED_TO_CHECK, CLAIMED_TO_EXPORT
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.tree import Tree
from wiki_kb.index.cache import Cache, Database, larger_page_cache, transaction
from wiki_kb.index.tasks import Task
from wiki_kb.storage.folder import Folder

_BATCH = 250
# How much of a subject's work its exports are.
_EXPORTS_SHARE = 0.3


class BulkCheck:
    def __init__(self, folder: Folder, cache: Cache, registry: Registry, tree: Tree) -> None:
        self._folder = folder
        self._cache = cache
        self._registry = registry
        self._tree = tree

    def run(self, db: Database, task: Task) -> None:
        def advancing(share: float) -> Callable[[list[str]], None]:
            return lambda batch: task.advance(round(len(batch) * share))

        task.in_parallel(self.export, _marked(db, CLAIMED_TO_EXPORT), _BATCH, advancing(_EXPORTS_SHARE))
        db.execute("UPDATE pending SET touched = ? WHERE touched = 0", (CLAIMED_TO_CHECK,))
        task.in_parallel(self.check, _marked(db, CLAIMED_TO_CHECK), _BATCH, advancing(1 - _EXPORTS_SHARE))

    def export(self, subjects: list[str]) -> None:
        exports = {subject: exports_of(self._load(subject)[1]) for subject in subjects}
        with self._cache.connection() as db, larger_page_cache(db), transaction(db, write=True):
            was_checked = db.execute("SELECT 1 FROM depends").fetchone() is not None
            for subject in _marked(db, CLAIMED_TO_EXPORT, subjects):
                store_exports(db, subject, exports[subject], wake=was_checked)

    def check(self, subjects: list[str]) -> None:
        with self._cache.connection() as db, larger_page_cache(db):
            with transaction(db):
                vault, checked = _vault_state(db), {}
                for subject in subjects:
                    context = RuleContext(db, self._registry, self._tree_summary.mounts)
                    checked[subject] = check(context, subject, *self._load(subject))
            with transaction(db, write=True):
                for subject in _marked(db, CLAIMED_TO_CHECK, subjects) if _vault_state(db) == vault else ():
                    store_checked(db, checked[subject])

    @cached_property
    def _tree_summary(self) -> TreeSummary:
        return TreeSummary(self._tree)

    def _load(self, subject: str) -> tuple[str, Any]:
        return load(subject, self._folder, self._registry, self._tree_summary)


def _marked(db: Database, mark: int, among: list[str] | None = None) -> list[str]:
    if among is None:
        return [row[0] for row in db.execute("SELECT subject FROM pending WHERE touched = ?", (mark,))]
    query = "SELECT subject FROM json_each(?) CROSS JOIN pending ON subject = value WHERE touched = ?"
    return [row[0] for row in db.execute(query, (json.dumps(among), mark))]


def _vault_state(db: Database) -> tuple[Any, ...]:
    """Attachments and the editor's settings wake rules as they change, which misses those that are not stored yet."""
    query = "SELECT count(*), total(length(path)), (SELECT settings FROM editor) FROM other_files"
    return tuple(db.execute(query).fetchone())
