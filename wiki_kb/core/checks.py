"""When the diagnostics run: with each write, or in the background where there is much to check."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from wiki_kb.core.readiness import NamesOnly
from wiki_kb.diagnostics.checking import Findings, add_difference
from wiki_kb.diagnostics.engine import Engine
from wiki_kb.diagnostics.rule import Severity
from wiki_kb.diagnostics.stored import Delta, reportable
from wiki_kb.errors import UnavailableError
from wiki_kb.index.cache import Database
from wiki_kb.index.indexer import Indexer
from wiki_kb.index.tasks import Progress, Task

# About a second's work. More are left to the background.
_MOST_AT_ONCE = 1_000


class Checks:
    def __init__(
        self, engine: Engine, index: Indexer, enabled: set[str], locked: Callable[[], AbstractContextManager[None]]
    ) -> None:
        """`locked` holds the lock that a write has from its commit to its diagnostics."""
        self._engine = engine
        self._index = index
        self._enabled = enabled
        self._locked = locked
        self._task: Task | None = None
        self._is_closed = False

    @property
    def task(self) -> Task | None:
        task = self._task
        return task if task and not task.is_over else None

    def stop(self) -> None:
        """End the background work for good."""
        self._is_closed = True
        if self._task:
            self._task.stop()

    def update(self, db: Database, deadline: float | None = None) -> Progress | None:
        """Run the rules that hand edits have affected. If `deadline` passes first, say how far they have come."""
        if indexing := self._index.task:
            return indexing.progress
        while task := self.task or self._update_or_start(db):
            if self._is_closed:
                raise UnavailableError("The wiki was closed before its diagnostics were complete.")
            if not task.wait(deadline):
                return task.progress
        return None

    def before_write(self, db: Database, paths: list[str]) -> dict[str, Findings] | None:
        """Under the lock. What hand edits caused is not the write's doing, so it is worked out first.

        If that is much, only the findings of the write's own files are, and they are returned.
        """
        if self._index.task or self.task or self._engine.count_pending(db) > _MOST_AT_ONCE:
            return self._own_findings(db, paths)
        self._engine.update(db)
        return None

    def after_write(self, db: Database, paths: list[str], before: dict[str, Findings] | None) -> Delta:
        """Under the lock. Index the files that a write changed, and return what that did to the diagnostics."""
        delta, task = Delta(), self._index.task or self.task
        with task.paused() if task else nullcontext():
            self._index.refresh(db, paths)
        if before is None:
            self._engine.update(db, delta)
            return reportable(db, delta, self._enabled)
        after = self._own_findings(db, paths)
        for path, findings in after.items():
            add_difference(delta, before.get(path, {}), findings)
        delta = reportable(db, delta, self._enabled)
        own = [each.severity for found in after.values() for each in found.values() if each.code in self._enabled]
        delta.totals = {each.label: max(delta.totals[each.label], own.count(each)) for each in Severity}
        delta.is_complete = False
        return delta

    def _own_findings(self, db: Database, paths: list[str]) -> dict[str, Findings]:
        return self._engine.findings_of(db, paths, NamesOnly(self._index, db))

    def _update_or_start(self, db: Database) -> Task | None:
        if self._engine.is_current(db):
            return None
        with self._locked():
            if self.task:
                return self.task
            if (count := self._engine.count_pending(db)) <= _MOST_AT_ONCE:
                self._engine.update(db)
                return None
            progress = Progress("Checked", 0, count, "pages, entities and groups")
            self._task = Task(progress, self._index.cache.path.with_suffix(".lock"), self._check_in_bulk)
            return self._task

    def _check_in_bulk(self, task: Task) -> None:
        with self._index.cache.connection() as db:
            with self._locked():
                bulk = self._engine.claim(db, self._index.cache)
            bulk.run(db, task)
