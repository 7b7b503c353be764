"""An open store: it wires the parts together, and owns the one write path."""

import logging
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

from wiki_kb import limits
from wiki_kb.core.checks import Checks
from wiki_kb.core.jobs import RunningJobs
from wiki_kb.diagnostics.checking import Findings
from wiki_kb.diagnostics.enabled import enabled_codes
from wiki_kb.diagnostics.engine import Engine
from wiki_kb.diagnostics.stored import Delta
from wiki_kb.diagnostics.tables import DiagnosticTables
from wiki_kb.errors import ConflictError, ReadOnlyError, StorageError, UnavailableError, WikiError
from wiki_kb.index.cache import Database, is_damage, is_unwritable
from wiki_kb.index.indexer import FEW_FILES, Indexer
from wiki_kb.index.projections import PROJECTIONS, SOURCE_PROJECTIONS
from wiki_kb.index.source_cache import SourceCache
from wiki_kb.index.watch import Watcher
from wiki_kb.search.engine import SearchEngine
from wiki_kb.settings import Settings
from wiki_kb.storage.baseline import create_repository, has_repository, has_wiki
from wiki_kb.storage.change import Change
from wiki_kb.storage.commit import Committer
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.git import Git, require_git
from wiki_kb.storage.git_locks import GitInUseError
from wiki_kb.storage.history import History
from wiki_kb.storage.lock import StoreLock
from wiki_kb.storage.objects import Objects
from wiki_kb.storage.ownership import Ownership
from wiki_kb.storage.packing import Packer
from wiki_kb.storage.parsed_file import registry_file, tree_file
from wiki_kb.storage.planning import FileChangedError
from wiki_kb.storage.presence import Presence

logger = logging.getLogger(__name__)
T = TypeVar("T")

_ATTEMPTS = 20


@dataclass(frozen=True)
class Written(Generic[T]):
    outcome: T
    commit: str | None
    diagnostics: Delta | None


class Store:
    def __init__(self, settings: Settings) -> None:
        require_git()
        self.settings = settings
        self.enabled_rules = enabled_codes(settings)
        self.folder = Folder(settings.root, settings.exclude)
        # Held to update the diagnostics, and by a write only from its commit to its own diagnostics.
        self._commit_lock = StoreLock(self.folder, self.folder.state / "lock")
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        with _storage_errors(f"Cannot open the wiki at {settings.root}"):
            if settings.require_existing and not has_wiki(self.folder):
                raise UnavailableError(
                    f"There is no wiki at {settings.root}, and WIKI_REQUIRE_EXISTING forbids starting one. "
                    "If it is on a share or a disk, mount that first."
                )
            if settings.root.is_file():
                raise StorageError(
                    f"{settings.root} is a file. A wiki is a folder: name the one that holds your notes."
                )
            settings.root.mkdir(parents=True, exist_ok=True)
            cache_folder = self._prepare()
            self.git = Git(settings.root)
            self.presence = Presence(self.git, self._start_afresh)
        # The store's lock is in git's folder, since `git clean -x` would remove it from ours while it is held.
        self._lock = StoreLock(self.folder, self.git.git_dir / "wiki-kb-writer", self.folder.state / "queue")
        self._ownership = Ownership(self.git, self.folder.state)
        self.objects = Objects(self.git)
        self.history = History(self.git)
        self.committer = Committer(self.folder, self.git, self.objects)
        self._packer = Packer(self.folder, self.git, self._ownership.settle)
        self.registry_file = registry_file(self.folder, self.history, self.objects)
        self.tree_file = tree_file(self.folder, self.history, self.objects)
        self.search = SearchEngine(settings, cache_folder, self.read)
        searched, checked = [*PROJECTIONS, *self.search.projections], DiagnosticTables()
        self.index = Indexer(
            self.folder, cache_folder / "cache.sqlite", [*searched, checked], [*SOURCE_PROJECTIONS, checked]
        )
        engine = Engine(self.folder, self.registry_file, self.tree_file)
        self.checks = Checks(
            engine, self.index, self.enabled_rules, lambda: self._commit_lock.held(alone=self._scratch is not None)
        )
        # The most seconds that a call waits for a first indexing, or None for as long as it takes.
        self.patience: float | None = None
        self.sources = SourceCache(self.folder, cache_folder / "sources.sqlite", searched)
        self.index.listeners.append(self.search.pages_changed)
        self.watcher: Watcher | None = None
        self.jobs = RunningJobs()
        self._recover_if_idle()
        self._ownership.settle()

    def _prepare(self) -> Path:
        """Create what the store lacks, and return the cache's folder. A store that we may not write still opens."""
        with suppress(OSError):
            self.folder.prepare_state()
        if not os.access(self.folder.state, os.W_OK):
            return self._scratch_folder()
        if not has_repository(self.folder):
            with self._commit_lock.held():
                if not has_repository(self.folder):
                    create_repository(self.folder)
        return self.folder.state

    def _scratch_folder(self) -> Path:
        self._scratch = tempfile.TemporaryDirectory(prefix="wiki-kb-", ignore_cleanup_errors=True)
        return Path(self._scratch.name)

    def _start_afresh(self) -> None:
        """git's running processes and our cache know the folder as it was before it went."""
        self.git.close()
        self.index.invalidate()

    def watch(self) -> None:
        """Follow hand edits in the background, as a long-running process should."""
        self.watcher = Watcher(self.folder, self.index, self._with_database, self._start_checks)
        self.watcher.start()
        self.search.start()

    def _start_checks(self, db: Database) -> None:
        self.checks.update(db, deadline=0)

    @property
    def trusts_events(self) -> bool:
        return self.watcher is not None and not self.watcher.polling and self.index.file_count > FEW_FILES

    def close(self) -> None:
        self.index.stop()
        self.checks.stop()
        self.search.close()
        if self.watcher:
            self.watcher.stop()
        self._packer.close()
        self.index.cache.close()
        self.sources.close()
        self._ownership.settle()
        self.git.close()
        if self._scratch:
            self._scratch.cleanup()

    def read(self, work: Callable[[Database], T]) -> T:
        """Run `work` against a current cache. It never waits for the store's lock."""

        def swept_first(db: Database) -> T:
            if self.index.needs_sweep(is_watched=self.watcher is not None):
                self.index.sweep(db)
            return work(db)

        return self.read_as_it_is(swept_first)

    def read_as_it_is(self, work: Callable[[Database], T]) -> T:
        """For a Call, which brings the cache up to date as far as it turns out to need."""
        with _storage_errors("Cannot read the wiki"):
            self.presence.require()
            self._recover_if_idle()
            try:
                return self._with_database(work)
            finally:
                self.presence.require()  # If it went meanwhile, "nothing found" would be a lie.

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the files and the repository still, with no half-finished write on disk."""
        with _storage_errors("Cannot lock the wiki"), ExitStack() as held:
            self.presence.require()
            held.enter_context(self._packer.paused())
            self._when_git_allows(lambda: held.enter_context(self._writing()))
            yield
            self.presence.require()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.presence.require()
        with _storage_errors("Nothing was written"), self._lock.held():
            try:
                if self.committer.interrupted:
                    self._recover()
                yield
            finally:
                self._ownership.settle()

    def _when_git_allows(self, attempt: Callable[[], T]) -> T:
        """Waits for a person's git command with no lock held, so that nobody queues behind the wait."""
        deadline = None
        while True:
            with suppress(GitInUseError):
                return attempt()
            deadline = deadline or time.monotonic() + limits.GIT_WAIT_SECONDS
            with _storage_errors("Nothing was written"):
                self.committer.locks.wait(deadline)

    def _under_lock(self, write: Callable[[], T]) -> T:
        """Run `write` until no person's save or git command comes between its reading and its commit."""

        def attempt() -> T:
            with self._writing():
                if self.registry_file.current().value.is_newer_format:
                    raise ReadOnlyError("This store is in a newer format, so it is open read-only. Upgrade Wiki KB.")
                for _ in range(_ATTEMPTS):
                    try:
                        return write()
                    except FileChangedError as error:
                        path = str(error)
            if path:
                raise ConflictError(f"Nothing was written: {path} is not committed, and is in the way. Move it first.")
            raise ConflictError("Nothing was written: another program keeps rewriting the same files. Stop it first.")

        return self._when_git_allows(attempt)

    def write(self, author: str, work: Callable[[Database, Change], T], warn: Callable[[str], None]) -> Written[T]:
        """Run `work` under the lock, and commit what it changed.

        `work` runs again if a person saves one of its files before the commit, or if it had to wait for git.
        """

        def plan(db: Database) -> tuple[T, Change]:
            change = Change(self.folder, author)
            return work(db, change), change

        def write() -> Written[T]:
            result, change = self._with_database(plan)
            paths, commit = list(change.files), None
            with self._commit_lock.held():
                before = self._with_database(lambda db: self.checks.before_write(db, paths))
                indexed = cache(lambda: self._index_written(paths, before, warn))
                if paths or change.undoes:
                    commit = self.committer.commit(change, warn, indexed)
                    self._packer.pack_if_due()
                return Written(result, commit, indexed())

        return self._under_lock(write)

    def advance(self, build: Callable[[str | None], str | None], warn: Callable[[str], None]) -> str | None:
        """Move the branch, the files and the cache to the commit that `build` makes from the present one.

        `build` runs under our lock and git's. It gives None for nothing to do, and may run again, as in `write`.
        """

        def write() -> str | None:
            if not (moved := self.committer.advance(build, warn)):
                return None
            self._packer.pack_if_due()
            with self._commit_lock.held():
                self._index_written(moved[1], {} if self.index.task or self.checks.task else None, warn)
            return moved[0]

        return self._under_lock(write)

    def _index_written(
        self, paths: list[str], before: dict[str, Findings] | None, warn: Callable[[str], None]
    ) -> Delta | None:
        try:
            return self._with_database(lambda db: self.checks.after_write(db, paths, before))
        except (sqlite3.Error, OSError, UnavailableError) as error:
            self.index.invalidate()
            warn(f"The write is saved, but the cache and the diagnostics could not be updated yet: {error}.")
            return None

    def _with_database(self, work: Callable[[Database], T]) -> T:
        """A damaged cache is rebuilt, and one on a full disk moves aside, so that reads go on."""
        cache = self.index.cache
        self.presence.require()
        try:
            if self._scratch is None:
                self.folder.prepare_state()
            with cache.connection() as db:
                return work(db)
        except sqlite3.Error as error:
            if is_damage(error):
                logger.warning("The cache is damaged (%s), and will be rebuilt.", error)
                cache.discard()
            elif self._scratch is None and is_unwritable(error):
                logger.warning("The cache cannot be written (%s), so a temporary one is used.", error)
                cache.close()
                cache.path = self._scratch_folder() / cache.path.name
            else:
                raise
        with cache.connection() as db:
            return work(db)

    def _recover_if_idle(self) -> None:
        """Clean up after a process that died, unless the traces are those of a write that is still running."""
        with suppress(OSError, WikiError, GitInUseError):  # The next write meets the same failure, and reports it.
            if self.committer.interrupted and not self.committer.locks.obstacle():
                with self._lock.held_if_free() as free:
                    if free and self.committer.interrupted:
                        self._recover()

    def _recover(self) -> None:
        with self._commit_lock.held():
            self.committer.recover(logger.warning)
        self.index.invalidate()


@contextmanager
def _storage_errors(outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise StorageError(f"{outcome}: {error.strerror or error}{place}.") from error
    except UnicodeEncodeError as error:
        raise StorageError(
            f"{outcome}: {error.encoding} cannot hold {error.object!a:.200}. Set LANG=C.UTF-8."
        ) from error
    except sqlite3.Error as error:
        raise StorageError(
            f"{outcome}: the cache failed ({error}). It is safe to delete .wiki-kb/cache.sqlite."
        ) from error
