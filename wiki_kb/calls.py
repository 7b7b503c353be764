"""What a tool works with: a Call to read the store, or an Edit to change it."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TypeVar

from wiki_kb import limits
from wiki_kb.errors import AmbiguousError, DamagedFileError, InvalidInputError, NotFoundError, ReadOnlyError
from wiki_kb.formats import page_edit
from wiki_kb.formats.encoding import TextFile, content_hash, decode
from wiki_kb.formats.evidence import with_coverage
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.tree import TREE_PATH, Node, Tree
from wiki_kb.index.cache import Database
from wiki_kb.index.mounts import Mounts
from wiki_kb.index.names import Resolver, did_you_mean
from wiki_kb.store.change import Change
from wiki_kb.store.folder import is_reachable, top_folder
from wiki_kb.store.parsed_file import ParsedFile
from wiki_kb.wiki import Store

T = TypeVar("T")
_CANDIDATES = 20


@dataclass(frozen=True)
class Caller:
    name: str
    is_person: bool = False


class VanishedError(NotFoundError):
    """The cache names a file that has just gone."""


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Say which file a parser's complaint is about."""
    try:
        yield
    except DamagedFileError as error:
        raise DamagedFileError(f"Cannot use {path}: {error}.") from error


class Call:
    def __init__(self, store: Store, db: Database, caller: Caller) -> None:
        self.store = store
        self.db = db
        self.caller = caller
        self.warnings: list[str] = []
        self._swept = False

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    @cached_property
    def resolver(self) -> Resolver:
        """Resolves against the store as it is on disk, without this call's own changes."""
        return Resolver(self.db, self.store.registry_file.current().value)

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

    def catch_up(self, *, surely: bool = False) -> None:
        """Take in the hand edits of a moment ago. Unless `surely`, a large store leaves that to its file events."""
        if not self._swept and (surely or not self.store.trusts_events):
            self.store.index.sweep(self.db)
            self._swept = True

    def read(self, path: str) -> bytes | None:
        with naming(path):
            return self.store.folder.read(path)

    def data(self, path: str) -> bytes:
        if (data := self.read(path)) is None:
            raise VanishedError(f"Page not found: {path}. It was moved or deleted a moment ago; call wiki_list.")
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
            if entity := self.resolver.registry.find(page_id):
                own = self.resolver.page(entity["canonical_name"])
                advice = (
                    f"entity_register ties it to {own[0]}"
                    if len(own) == 1
                    else "call wiki_create, or read its facets with kms_get_entity_knowledge"
                )
                raise NotFoundError(f"Page not found: {page_id}. The entity {entity['id']} has no page; {advice}.")
            near = did_you_mean(self.resolver.suggest(page_id))
            raise NotFoundError(
                f"Page not found: {page_id}.{near} Find pages with wiki_search, and knowledge with kms_search_subtree."
            )
        return paths[0]

    def matches(self, page_id: str) -> list[str]:
        """The pages that `page_id` fits. The cache is believed only for a single page whose bytes it has seen."""
        if page_id in (REGISTRY_PATH, f"./{REGISTRY_PATH}") and self.store.folder.status(REGISTRY_PATH):
            return [REGISTRY_PATH]
        paths = self.resolver.page(page_id)
        if len(paths) == 1 and self.store.index.is_current(self.db, paths[0], self._bytes_or_none(paths[0])):
            return paths
        self.catch_up(surely=True)
        return self.resolver.page(page_id) or self._unlisted(page_id)

    def _bytes_or_none(self, path: str) -> bytes | None:
        try:
            return self.store.folder.read(path)
        except (DamagedFileError, InvalidInputError):
            return None

    def _unlisted(self, page_id: str) -> list[str]:
        """A file that the cache leaves out is still reachable by its path."""
        typed = page_id.replace("\\", "/")
        path = self.store.folder.real_path(typed if is_markdown(typed) else f"{typed}.md")
        if is_reachable(path) and self.store.folder.status(path):
            return [path]
        unreadable = self.db.execute("SELECT path FROM files WHERE problem != '' AND hash = ''")
        return [row["path"] for row in unreadable if posixpath.basename(row["path"]) == path]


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
        with naming(path):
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
        with naming(source):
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
            with naming(REGISTRY_PATH):
                self.change.write(REGISTRY_PATH, data := self.registry.encode())
            self.store.registry_file.offer(data, self.registry.frozen())
        if "tree" in self.__dict__ and self.tree.changed:
            with naming(TREE_PATH):
                self.change.write(TREE_PATH, data := decode(self.read(TREE_PATH) or b"").encode(self.tree.text))
            self.store.tree_file.offer(data, self.tree)
        for path in self.change.files:
            if not is_reachable(path) or self.store.folder.real_path(path) != path:
                raise InvalidInputError(f"Invalid path: {path!r} is hidden, or behind a symlink.")
            self.require_writable(path)
