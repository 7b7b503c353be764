"""Bringing Notion up to date. Its rows are the only record of what was sent, so any run can resume another."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TypeVar

from wiki_kb.core.call import Call, Caller
from wiki_kb.core.running import run_read
from wiki_kb.core.store import Store
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.exchange.notion.api import FREE_BLOCKS, Notion, NotionError
from wiki_kb.exchange.notion.blocks import Block, count_blocks, page_blocks
from wiki_kb.exchange.notion.content import append, replace_content
from wiki_kb.exchange.notion.database import Database, Row, database_id
from wiki_kb.formats.encoding import content_hash, decode
from wiki_kb.formats.link_syntax import Link
from wiki_kb.formats.page import FOLDERS, Page
from wiki_kb.operations.queries import page_hashes, unread_files
from wiki_kb.settings import Settings
from wiki_kb.storage.folder import top_folder

T = TypeVar("T")
_CALLER = Caller("cli")
_TYPES = {folder: kind for kind, folder in FOLDERS.items()}


@dataclass(frozen=True)
class Options:
    delete: bool = False
    dry_run: bool = False
    force: bool = False


@dataclass
class _Item:
    path: str
    title: str
    content_hash: str
    database: Database
    row: Row | None = None
    is_new: bool = False


def sync(settings: Settings, options: Options, say: Callable[[str], None]) -> Counter[str]:
    """Returns how many rows were created, updated, unchanged, removed, left over and failed."""
    given = {"entity": settings.notion_entity_database, "concept": settings.notion_concept_database}
    ids = {kind: database_id(f"NOTION_DB_{kind.upper()}", value) for kind, value in given.items() if value}
    if not ids:
        raise InvalidInputError("Set NOTION_DB_ENTITY, NOTION_DB_CONCEPT or both to the id of a Notion database.")
    if not settings.root.is_dir():
        raise InvalidInputError(f"There is no wiki at {settings.root}. Pass --root, or set WIKI_ROOT.")
    with closing(Notion(settings.notion_api_key.get_secret_value(), say)) as notion, closing(Store(settings)) as store:
        opened = {one: Database(notion, one, has_type=one == ids.get("entity")) for one in dict.fromkeys(ids.values())}
        return _Run(store, notion, options, say).over({kind: opened[one] for kind, one in ids.items()})


class _Run:
    def __init__(self, store: Store, notion: Notion, options: Options, say: Callable[[str], None]) -> None:
        self._store = store
        self._notion = notion
        self._options = options
        self._say = say
        self._counts: Counter[str] = Counter()
        self._items: dict[str, _Item] = {}
        self._unreadable: set[str] = set()

    def over(self, by_type: dict[str, Database]) -> Counter[str]:
        run_read(self._store, _CALLER, lambda call: self._list(call, by_type))
        if self._options.delete and not self._items:
            raise InvalidInputError(
                f"{self._store.folder.root} has no page to sync, so --delete would remove every row."
            )
        databases = list(dict.fromkeys(by_type.values()))
        left_over = [(database, row) for database in databases for row in self._match(database)]
        due = [item for item in self._items.values() if self._is_due(item)]
        self._warn_of_block_limit(due)
        for database in filter(lambda database: database.missing, databases):
            self._say(f"add properties: {', '.join(database.missing)}")
            if not self._options.dry_run:
                database.add_missing_properties()
        self._counts["unchanged"] = len(self._items) - len(due)
        # Every row exists before any content is sent, so that links have somewhere to lead.
        new = [item for item in due if item.row is None and not self._options.dry_run]
        for number, item in enumerate(new, 1):
            self._say(f"[{number}/{len(new)}] add row {item.path}")
            self._attempt(item.path, self._add_row, item)
        for number, item in enumerate(due, 1):
            outcome = "updated" if item.row and not item.is_new else "created"
            self._say(f"[{number}/{len(due)}] {outcome[:-1]} {item.path}")
            if self._options.dry_run or (item.row and self._attempt(item.path, self._send, item)):
                self._counts[outcome] += 1
        self._remove(left_over)
        return +self._counts

    def _list(self, call: Call, by_type: dict[str, Database]) -> None:
        call.catch_up()
        for page, digest in page_hashes(call):
            if database := by_type.get(_TYPES.get(top_folder(page.path), page.type)):
                self._items[page.path] = _Item(page.path, page.title, digest, database)
        for path, problem in unread_files(call).items():
            self._unreadable.add(path)
            if _TYPES.get(top_folder(path)) in by_type:
                self._fail(path, problem)

    def _match(self, database: Database) -> list[Row]:
        """Give each page its row, following renames, and return the rows of ours that are left."""
        by_path = defaultdict(list)
        for row in database.rows:
            by_path[row.path].append(row)
        items = [item for item in self._items.values() if item.database is database]
        for item in items:
            item.row = by_path[item.path].pop(0) if by_path[item.path] else None
        for item in items:
            if item.row is None and (former := next(filter(by_path.get, self._former_paths(item)), None)):
                item.row = by_path[former].pop(0)
        # A row with no file is a person's own, and a file that cannot be read is not gone.
        unreadable = tuple(self._unreadable)
        return [row for path, rows in by_path.items() if path and not path.startswith(unreadable) for row in rows]

    def _former_paths(self, item: _Item) -> list[str]:
        try:
            return self._page(item)[0].former_paths
        except DamagedFileError:
            return []  # Sending the page reports it.

    def _is_due(self, item: _Item) -> bool:
        row = item.row
        return self._options.force or row is None or (row.path, row.content_hash) != (item.path, item.content_hash)

    def _warn_of_block_limit(self, due: list[_Item]) -> None:
        """However few they are: nobody can tell us how many the workspace has left."""
        blocks = sum(item.row is None for item in due)
        for item in due:
            with suppress(DamagedFileError):  # Sending the page reports it.
                blocks += count_blocks(page_blocks(self._page(item)[0], lambda _: ""))
        if blocks:
            self._say(
                f"Warning: this sync adds up to {blocks:,} block(s). A free workspace with several members may create "
                f"only {FREE_BLOCKS:,} in its life, and deleting gives none back."
            )

    def _add_row(self, item: _Item) -> None:
        item.row, item.is_new = item.database.add_row(item.path, item.title), True

    def _send(self, item: _Item) -> None:
        assert item.row
        page, digest = self._page(item)
        blocks = run_read(self._store, _CALLER, lambda call: self._blocks(call, page)).value
        if item.is_new:
            append(self._notion, item.row.id, blocks)
        else:
            if item.row.content_hash:
                item.database.mark_unfinished(item.row)
            replace_content(self._notion, item.row.id, blocks)
        item.database.finish(item.row, page, digest, lambda warning: self._say(f"Warning: {item.path}: {warning}."))

    def _page(self, item: _Item) -> tuple[Page, str]:
        data = self._store.folder.read(item.path)
        if data is None or (file := decode(data)).problem:
            raise DamagedFileError("it was removed a moment ago" if data is None else file.problem)
        return Page(file.text, item.path), content_hash(data)

    def _blocks(self, call: Call, page: Page) -> list[Block]:
        def url_of(link: Link) -> str:
            paths = call.resolver.link(page.path, link.target, link.wikilink)
            target = self._items.get(paths[0]) if len(paths) == 1 else None
            return target.row.url if target and target.row else ""

        return page_blocks(page, url_of)

    def _remove(self, left_over: list[tuple[Database, Row]]) -> None:
        for database, row in left_over:
            if not self._options.delete:
                self._say(f"left over: {row.path} (--delete removes it)")
                self._counts["left over"] += 1
                continue
            self._say(f"remove {row.path}")
            if self._options.dry_run or self._attempt(row.path, database.remove, row):
                self._counts["removed"] += 1

    def _attempt(self, path: str, step: Callable[[T], None], subject: T) -> bool:
        """One page's failure does not stop the rest."""
        try:
            step(subject)
        except (NotionError, DamagedFileError) as error:
            self._fail(path, str(error))
            return False
        return True

    def _fail(self, path: str, reason: str) -> None:
        self._say(f"Failed: {path}: {reason}.")
        self._counts["failed"] += 1
