"""An Edit: a Call that changes the store."""

from datetime import date
from functools import cached_property
from typing import TypeVar

from wiki_kb import limits
from wiki_kb.core.call import Call, Caller, errors_about
from wiki_kb.core.store import Store
from wiki_kb.errors import DamagedFileError, InvalidInputError, ReadOnlyError
from wiki_kb.formats import page_edit
from wiki_kb.formats.encoding import TextFile, content_hash, decode
from wiki_kb.formats.evidence import with_coverage
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.tree import TREE_PATH, Node, Tree
from wiki_kb.index.cache import Database
from wiki_kb.index.mounts import Mounts
from wiki_kb.storage.change import Change
from wiki_kb.storage.folder import is_reachable, top_folder
from wiki_kb.storage.parsed_file import ParsedFile

T = TypeVar("T")


def too_large(page: Page) -> InvalidInputError:
    return InvalidInputError(f"{page.path} would pass {limits.PAGE_BYTES // limits.MIB} MiB. Start a new page.")


class Edit(Call):
    def __init__(self, store: Store, db: Database, caller: Caller, change: Change) -> None:
        super().__init__(store, db, caller)
        self.change = change
        self.today = date.today()

    @cached_property
    def registry(self) -> Registry:
        """This edit's own copy, which `finish` saves."""
        return self._as_read(self.store.registry_file).copy()

    @cached_property
    def tree(self) -> Tree:
        """Likewise."""
        return self._as_read(self.store.tree_file).copy()

    def _as_read(self, file: ParsedFile[T]) -> T:
        state = file.current()
        try:
            data = self.change.read(file.path)
            return state.value if data == state.data and not state.problem else file.parse(data)
        except DamagedFileError as error:
            raise DamagedFileError(
                f"Nothing was written. {state.problem or f'{file.path} is damaged: {error}.'}"
            ) from error

    @cached_property
    def _mounts(self) -> Mounts:
        return Mounts(self.tree)

    def mounts_of(self, path: str) -> list[Node]:
        """The nodes of this edit's tree that show a page."""
        return self._mounts.of_page(self.resolver, path) if self.store.folder.status(TREE_PATH) else []

    def read(self, path: str) -> bytes | None:
        with errors_about(path):
            return self.change.read(path)

    def hash_of(self, path: str) -> str:
        return content_hash(self.read(path) or b"")

    def refusal(self, path: str) -> str | None:
        """Why this caller may not change a path."""
        if top_folder(path) == "raw" and not self.caller.is_person:
            return f"{path} is in raw/, which holds source material and is read-only for agents."
        if top_folder(path) == "people" and not (self.caller.is_person or self.store.settings.people_writable):
            return (
                f"people/ is read-only for agents, so {path} cannot be written. Keep what you know on a page of type "
                "entity, or ask the owner to start the server with WIKI_PEOPLE_WRITABLE=true."
            )
        return None

    def require_writable(self, path: str) -> None:
        if refusal := self.refusal(path):
            raise ReadOnlyError(refusal)

    def locate_writable(self, page_id: str) -> str:
        path = self.locate(page_id)
        if path in (REGISTRY_PATH, TREE_PATH):
            raise InvalidInputError(f"{path} is not a page. Change it with the entity_* and kms_* tools.")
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
            page = with_coverage(page, None if old is None else Page(file.text, source))
            data = file.encode(page_edit.stamped(page, self.today).text)
        if len(data) > limits.PAGE_BYTES:
            raise too_large(page)
        if source == page.path:
            self.change.write(page.path, data)
        else:
            self.change.move(source, page.path, data)

    def finish(self) -> None:
        """Save the registry and the tree, and make sure that no tool has written where its caller may not."""
        if "registry" in self.__dict__ and self.registry.changed:
            with errors_about(REGISTRY_PATH):
                self.change.write(REGISTRY_PATH, data := self.registry.encode())
            self.store.registry_file.prime(data, self.registry.frozen())
        if "tree" in self.__dict__ and self.tree.changed:
            with errors_about(TREE_PATH):
                self.change.write(TREE_PATH, data := decode(self.read(TREE_PATH) or b"").encode(self.tree.text))
            self.store.tree_file.prime(data, self.tree)
        for path in self.change.files:
            if not is_reachable(path) or self.store.folder.real_path(path) != path:
                raise InvalidInputError(f"Invalid path: {path!r} is hidden, or behind a symlink.")
            self.require_writable(path)
