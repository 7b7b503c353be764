"""An Edit: a Call that changes the store. All that it reads includes what it has written so far."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Generic, TypeVar

from wiki_kb import limits
from wiki_kb.core.call import Call, Caller, errors_about
from wiki_kb.core.store import Store
from wiki_kb.errors import DamagedFileError, InvalidInputError, ReadOnlyError, UnavailableError
from wiki_kb.formats import page_edit
from wiki_kb.formats.conflict_record import without_settled
from wiki_kb.formats.encoding import TextFile, content_hash, decode
from wiki_kb.formats.evidence import with_coverage
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.registry_edit import EditableRegistry
from wiki_kb.formats.tree import TREE_PATH, Node, Tree
from wiki_kb.index.cache import Database
from wiki_kb.index.mounts import Mounts
from wiki_kb.index.names import Resolver
from wiki_kb.index.reader import ChangeReader
from wiki_kb.index.tasks import Progress
from wiki_kb.storage.change import Change
from wiki_kb.storage.folder import is_writable, top_folder
from wiki_kb.storage.parsed_file import ParsedFile

T = TypeVar("T")


def too_large(page: Page) -> InvalidInputError:
    return InvalidInputError(f"{page.path} would pass {limits.PAGE_BYTES // limits.MIB} MiB. Start a new page.")


@dataclass(frozen=True)
class Plan(Generic[T]):
    """What a write would return, and what it would change."""

    value: T
    change: Change


class Edit(Call):
    def __init__(self, store: Store, db: Database, caller: Caller, change: Change) -> None:
        super().__init__(store, db, caller)
        self.change = change
        self.reader: ChangeReader = ChangeReader(db, store.folder, change, self.readiness)
        self.today = date.today()
        # The two things that an agent may do in raw/: add exactly these files, and take back such an addition.
        self.added_sources: dict[str, bytes] = {}
        self.undoable_sources: set[str] = set()
        # Warnings that depend on how a whole batch leaves the files.
        self.last_checks: list[Callable[[], None]] = []

    @property
    def _patience(self) -> float | None:
        return self.store.patience

    @staticmethod
    def _gave_up(warnings: list[str], progress: Progress) -> None:
        raise UnavailableError(
            f"Nothing was written: this needs the whole index. {progress} so far. Try again in a while."
        )

    def apply(self, work: Callable[["Edit"], T]) -> T:
        """Run `work` to its end, after which the change is ready to commit."""
        with closing(self.reader):
            value = work(self)
            for check in self.last_checks:
                check()
            self.finish()
        return value

    def plan(self, work: Callable[["Edit"], T]) -> Plan[T]:
        """Run `work` on top of this edit, with every check, and keep only its warnings."""
        self.save_copies()
        trial = Edit(self.store, self._db, self.caller, Change(self.store.folder, self.caller.name, self.change))
        trial.warnings = self.warnings
        return Plan(trial.apply(work), trial.change)

    def run(self, work: Callable[["Edit"], T], *, dry_run: bool) -> T:
        return self.plan(work).value if dry_run else work(self)

    @property
    def resolver(self) -> Resolver:
        is_own = "registry" in self.__dict__ or self.change.has_written(REGISTRY_PATH)
        return Resolver(self.reader, self.registry) if is_own else super().resolver

    @cached_property
    def registry(self) -> EditableRegistry:
        """This edit's own copy, which `finish` saves."""
        return EditableRegistry(self._as_read(self.store.registry_file))

    @cached_property
    def tree(self) -> Tree:
        """This edit's own copy, which `finish` saves."""
        return self._as_read(self.store.tree_file).copy()

    def _as_read(self, file: ParsedFile[T]) -> T:
        state = file.current()
        try:
            data = self.change.read(file.path)
            return file.value_of(data)
        except DamagedFileError as error:
            raise DamagedFileError(
                f"Nothing was written. {state.problem or f'{file.path} is damaged: {error}.'}"
            ) from error

    @cached_property
    def _mounts(self) -> Mounts:
        return Mounts(self.tree)

    def mounts_of(self, path: str) -> list[Node]:
        """The nodes of this edit's tree that show a page."""
        has_tree = "tree" in self.__dict__ or self.exists(TREE_PATH)
        return self._mounts.of_page(self.resolver, path) if has_tree else []

    def exists(self, path: str) -> bool:
        return self.read(path) is not None if self.change.has_written(path) else super().exists(path)

    def _is_indexed(self, path: str) -> bool:
        return self.change.has_written(path) or super()._is_indexed(path)

    def read(self, path: str) -> bytes | None:
        with errors_about(path):
            return self.change.read(path)

    def hash_of(self, path: str) -> str:
        return content_hash(self.read(path) or b"")

    def refusal(self, path: str) -> str | None:
        """Why this caller may not change a path."""
        if top_folder(path) == "raw" and not (self.caller.is_person or path in self.undoable_sources):
            return f"{path} is in raw/, which holds source material and is read-only for agents."
        if top_folder(path) == "people" and not (self.caller.is_person or self.store.settings.people_writable):
            return (
                f"people/ is read-only for agents, so {path} cannot be written. Keep what you know on a page of type "
                "entity, or ask the owner to start the server with WIKI_PEOPLE_WRITABLE=true."
            )
        return None

    def skips_ignored(self, path: str) -> bool:
        """Whether git ignores this file, which a write that was not aimed at it must leave alone. If so, it warns."""
        if ignored := self.store.committer.planner.is_ignored(path):
            self.warn(f"{path} is left as it is: git ignores it, and changing it would commit it.")
        return ignored

    def require_writable(self, path: str) -> None:
        if refusal := self.refusal(path):
            raise ReadOnlyError(refusal)

    def locate_writable(self, page_id: str) -> str:
        path = self.locate(page_id)
        if path in (REGISTRY_PATH, TREE_PATH):
            raise InvalidInputError(f"{path} is not a page. It has tools of its own.")
        self.require_writable(path)
        return path

    def open(self, page_id: str) -> Page:
        """The page that `page_id` names, if this caller may edit it and it can be edited without harm."""
        return self.editable(self.locate_writable(page_id))

    def editable(self, path: str) -> Page:
        file = self.file(path)
        page = Page(file.text, path)
        if file.problem or not page.frontmatter.editable:
            raise DamagedFileError(f"Cannot edit {path}: {file.problem or page.frontmatter.problem}.")
        for note in filter(None, (file.note, page.frontmatter.problem)):
            self.warn(f"{path}: {note}.")
        return page

    def save(self, page: Page, *, moved_from: str | None = None) -> None:
        """Write a page in its file's own encoding and line endings, unless nothing in it changed."""
        source = moved_from or page.path
        old = self.read(source)
        file = TextFile() if old is None else decode(old)
        if page.text == file.text and source == page.path:
            return
        with errors_about(source):
            page = with_coverage(without_settled(page), None if old is None else Page(file.text, source))
            data = file.encode(page_edit.stamped(page, self.today).text)
        if len(data) > limits.PAGE_BYTES:
            raise too_large(page)
        if source == page.path:
            self.change.write(page.path, data)
        else:
            self.change.move(source, page.path, data)

    def save_copies(self) -> None:
        """Put the registry and the tree into the change. Entities and nodes from before this are out of date."""
        registry, tree = (self.__dict__.pop(name, None) for name in ("registry", "tree"))
        self.__dict__.pop("_mounts", None)
        if registry is not None and registry.changed:
            with errors_about(REGISTRY_PATH):
                self.change.write(REGISTRY_PATH, data := registry.encode())
            self.store.registry_file.prime(data, registry.finished())
        if tree is not None and tree.changed:
            with errors_about(TREE_PATH):
                self.change.write(TREE_PATH, data := decode(self.read(TREE_PATH) or b"").encode(tree.text))
            tree.edited.clear()
            self.store.tree_file.prime(data, tree)

    def finish(self) -> None:
        """Save the registry and the tree, and make sure that no tool has written where its caller may not."""
        self.save_copies()
        self._spare_ignored()
        for path, data in self.change.files.items():
            if not is_writable(path) or self.store.folder.real_path(path) != path:
                raise InvalidInputError(f"Invalid path: {path!r} is hidden, or behind a symlink.")
            if (path, data) not in self.added_sources.items():
                self.require_writable(path)

    def _spare_ignored(self) -> None:
        """Rewritten links and undos reach files that the caller never named."""
        change = self.change
        for path in change.files.keys() - change.renames.keys() if change.undoes or change.relinks else ():
            is_side_effect = change.undoes or path in change.relinks
            if is_side_effect and change.before[path] is not None and self.skips_ignored(path):
                change.write(path, change.before[path])
