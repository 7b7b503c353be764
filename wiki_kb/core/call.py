"""A Call: one caller's view of the store, for the length of one request."""

import os
import posixpath
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import TypeVar

from wiki_kb.core.readiness import CallReadiness
from wiki_kb.core.store import Store
from wiki_kb.errors import AmbiguousError, DamagedFileError, InvalidInputError, NotFoundError
from wiki_kb.formats.encoding import TextFile, decode
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.suggestions import did_you_mean
from wiki_kb.formats.tree import Tree
from wiki_kb.index.cache import Database
from wiki_kb.index.names import Resolver
from wiki_kb.index.reader import Reader
from wiki_kb.index.tasks import Progress
from wiki_kb.next_steps import NextStep, Wording
from wiki_kb.storage.folder import is_reachable
from wiki_kb.storage.parsed_file import ParsedFile

T = TypeVar("T")
_CANDIDATES = 20


@dataclass(frozen=True)
class Caller:
    name: str
    is_person: bool = False
    # The tools that it may call, or None for all.
    tools: Collection[str] | None = None
    wording: Wording = field(default_factory=Wording)
    # Whether its replies are cut down for a model to read. Scripts get them in full.
    lean: bool = False
    # The most seconds that it waits for a first indexing, if not the store's.
    patience: float | None = None

    def may_call(self, tool: str) -> bool:
        return self.tools is None or tool in self.tools


class VanishedError(NotFoundError):
    """The cache names a file that has just gone."""


@contextmanager
def errors_about(path: str) -> Iterator[None]:
    """Say which file a parser's complaint is about."""
    try:
        yield
    except DamagedFileError as error:
        raise DamagedFileError(f"Cannot use {path}: {error.message}.", *error.steps) from error


class Call:
    def __init__(self, store: Store, db: Database, caller: Caller) -> None:
        self.store = store
        self._db = db
        self.caller = caller
        self.warnings: list[str] = []
        # Not a bound method: that cycle would keep each write's copy of the registry until the next collection.
        gave_up = partial(self._gave_up, self.warnings)
        self.readiness = CallReadiness(store.index, db, self._patience, gave_up, is_watched=bool(store.watcher))
        self.reader = Reader(db, self.readiness)
        self._swept = False

    @property
    def db(self) -> Database:
        """The whole cache. On a first start, using it waits for the indexing."""
        return self.reader.db

    def reader_under(self, folder: str) -> Reader:
        """For queries about one folder's files, which need not wait for the others."""
        self.readiness.for_folder(f"{folder}/")
        return Reader(self._db)

    def update_diagnostics(self) -> None:
        if progress := self.store.checks.update(self.db, self.readiness.deadline):
            self._gave_up(self.warnings, progress)

    @property
    def _patience(self) -> float | None:
        return self.store.patience if self.caller.patience is None else self.caller.patience

    @staticmethod
    def _gave_up(warnings: list[str], progress: Progress) -> None:
        warning = f"{progress} so far, so this answer is not complete. The work goes on: ask again in a while."
        if warning not in warnings:
            warnings.append(warning)

    def warn(self, message: str, *steps: NextStep) -> None:
        if (warning := self.caller.wording.phrase(message, *steps)) not in self.warnings:
            self.warnings.append(warning)

    @property
    def resolver(self) -> Resolver:
        """Its registry is for lookups: it costs no copy, and a damaged file is no error."""
        return Resolver(self.reader, self._stored_registry)

    @cached_property
    def _stored_registry(self) -> Registry:
        return self.store.registry_file.current().value

    @cached_property
    def registry(self) -> Registry:
        return self._sound(self.store.registry_file)

    @cached_property
    def tree(self) -> Tree:
        return self._sound(self.store.tree_file)

    def _sound(self, file: ParsedFile[T]) -> T:
        state = file.current()
        if state.problem:
            self.warn(f"{state.problem} Until then, reads use its last sound version.")
        return state.value

    def catch_up(self, *, force: bool = False) -> None:
        """Take in the hand edits of a moment ago. Unless `force`, a large store leaves that to its file events."""
        if not self._swept and (force or not self.store.trusts_events):
            self.store.index.survey(self._db)
            self._swept = self.readiness.has_surveyed = True

    def read(self, path: str) -> bytes | None:
        with errors_about(path):
            return self.store.folder.read(path)

    def exists(self, path: str) -> bool:
        """Whether there is a file or a folder of any kind."""
        return self.store.folder.status(path) is not None

    def data(self, path: str) -> bytes:
        if (data := self.read(path)) is None:
            raise VanishedError(f"Page not found: {path}. It was moved or deleted a moment ago.", NextStep("wiki_list"))
        return data

    def file(self, path: str) -> TextFile:
        return decode(self.data(path))

    def page(self, path: str) -> Page:
        return Page(self.file(path).text, path)

    def locate(self, page_id: str) -> str:
        """The path of the one page that `page_id` names."""
        paths = self.matches(page_id)
        if len(paths) > 1:
            listed = ", ".join(paths[:_CANDIDATES]) + (", ..." if len(paths) > _CANDIDATES else "")
            raise AmbiguousError(f"{page_id!r} fits {len(paths)} pages: {listed}. Call again with one of these paths.")
        if not paths:
            raise self._not_found(page_id)
        return paths[0]

    def _not_found(self, page_id: str) -> NotFoundError:
        if (entity := self.resolver.registry.find(page_id)) is None:
            # Suggestions are not worth waiting for a first indexing.
            near = Resolver(Reader(self._db), self.resolver.registry) if self.store.index.task else self.resolver
            return NotFoundError(
                f"Page not found: {page_id}.{did_you_mean(near.suggest(page_id))}",
                NextStep("wiki_search", lead="Find pages with"),
                NextStep("kms_search_subtree", lead="Find facets with"),
            )
        message = f"Page not found: {page_id}. The entity {entity.id} has no page."
        if len(own := self.resolver.page(entity.name)) == 1:
            return NotFoundError(message, NextStep("entity_register", f"ties it to {own[0]}", lead="Calling"))
        return NotFoundError(
            message,
            NextStep("wiki_create", "to give it one"),
            NextStep("kms_get_entity_knowledge", lead="Read its facets with"),
        )

    def matches(self, page_id: str) -> list[str]:
        """The pages that `page_id` fits. The cache is believed only for a single page whose bytes it has seen."""
        if page_id in (REGISTRY_PATH, f"./{REGISTRY_PATH}") and self.exists(REGISTRY_PATH):
            return [REGISTRY_PATH]
        if not self.store.index.filled and (path := self._plain_path(page_id)):
            return [path]
        paths = self.resolver.page(page_id)
        if len(paths) == 1 and self._is_indexed(paths[0]):
            return paths
        self.catch_up(force=True)
        return self.resolver.page(page_id) or self._unlisted(page_id)

    def _plain_path(self, page_id: str) -> str | None:
        """The file that `page_id` spells out, for which nobody need wait for the cache."""
        path, folder = page_id if is_markdown(page_id) else f"{page_id}.md", self.store.folder
        if "/" not in page_id and path != page_id:
            return None  # A name, which other pages may have too.
        status = folder.status(path) if is_reachable(path) and folder.is_listed(path) else None
        if not status or not stat.S_ISREG(status.st_mode) or folder.real_path(path) != path:
            return None
        # A file system that ignores case also finds it under a spelling that is not its own.
        steps = [PurePosixPath(path), *PurePosixPath(path).parents[:-1]] if folder.status(path.swapcase()) else []
        is_exact = all(step.name in os.listdir(folder.root / step.parent) for step in steps)
        return path if is_exact and self.exists(path) else None

    def _is_indexed(self, path: str) -> bool:
        try:
            data = self.store.folder.read(path)
        except (DamagedFileError, InvalidInputError):
            data = None
        return self.store.index.is_current(self._db, path, data)

    def _unlisted(self, page_id: str) -> list[str]:
        """A file that the cache leaves out is still reachable by its path."""
        typed = page_id.replace("\\", "/")
        path = self.store.folder.real_path(typed if is_markdown(typed) else f"{typed}.md")
        if is_reachable(path) and self.exists(path):
            return [path]
        unreadable = self._db.execute("SELECT path FROM files WHERE problem != '' AND hash = ''")
        return [row["path"] for row in unreadable if posixpath.basename(row["path"]) == path]
