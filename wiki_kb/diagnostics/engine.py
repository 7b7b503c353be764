"""Rerunning just the rules that a change can have affected, and telling what that changed."""

import zlib
from collections.abc import Callable, Mapping
from itertools import compress, islice
from operator import is_, is_not
from typing import Any

from wiki_kb.diagnostics.bulk import BulkCheck
from wiki_kb.diagnostics.checking import Findings, check, store_checked, store_exports
from wiki_kb.diagnostics.context import ENTITY, FILE, GROUP, RuleContext
from wiki_kb.diagnostics.stored import Delta
from wiki_kb.diagnostics.subjects import TreeSummary, exports_of, load
from wiki_kb.diagnostics.tables import CLAIMED_TO_CHECK, CLAIMED_TO_EXPORT, TOUCH
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.tree import Tree
from wiki_kb.index.cache import Cache, Database, starting_with, transaction
from wiki_kb.index.reader import Readiness
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.parsed_file import Parsed, ParsedFile

# Small enough that whoever else wants to write to the cache is not kept waiting.
_BATCH = 200


class Engine:
    """Only the holder of the store's lock may `update`, so that each write gets the whole of its own delta."""

    def __init__(self, folder: Folder, registry_file: ParsedFile[Registry], tree_file: ParsedFile[Tree]) -> None:
        self._folder = folder
        self._registry_file = registry_file
        self._tree_file = tree_file
        self._tree_summary = TreeSummary(Tree())
        # For each of the two files, the version that was last compared, and how to get its subjects' values.
        self._seen: dict[str, tuple[Parsed[Any], str, Callable[[], Mapping[str, Any]]]] = {}

    def is_current(self, db: Database) -> bool:
        files: tuple[ParsedFile[Any], ...] = (self._registry_file, self._tree_file)
        current = all(self._version(file, file.current()) == _stored_version(db, file.path) for file in files)
        return current and not db.execute("SELECT 1 FROM pending").fetchone()

    def count_pending(self, db: Database) -> int:
        self._notice_changes(db)
        count: int = db.execute("SELECT count(*) FROM pending").fetchone()[0]
        return count

    def claim(self, db: Database, cache: Cache) -> BulkCheck:
        """Hand all that is pending to other processes."""
        registry, summary = self._notice_changes(db)
        db.execute("UPDATE pending SET touched = ? WHERE touched = 1", (CLAIMED_TO_EXPORT,))
        return BulkCheck(self._folder, cache, registry, summary.tree)

    def findings_of(self, db: Database, paths: list[str], readiness: Readiness) -> dict[str, Findings]:
        """Of these files as they are on the disk. Nothing is stored."""
        registry, summary = self._registry_file.current().value, self._summarize(self._tree_file.current().value)
        found = {}
        for path in filter(is_markdown, paths):
            context = RuleContext(db, registry, summary.mounts, readiness)
            found[path] = check(context, FILE + path, *load(FILE + path, self._folder, registry, summary)).findings
        return found

    def update(self, db: Database, delta: Delta | None = None) -> None:
        registry, summary = self._notice_changes(db)
        loaded: dict[str, tuple[str, Any]] = {}

        def subject_value(subject: str) -> tuple[str, Any]:
            if len(loaded) > _BATCH:
                loaded.clear()
            if subject not in loaded:
                loaded[subject] = load(subject, self._folder, registry, summary)
            return loaded[subject]

        while db.execute("SELECT 1 FROM pending").fetchone():
            with transaction(db, write=True):
                for claimed, touched in ((CLAIMED_TO_EXPORT, 1), (CLAIMED_TO_CHECK, 0)):
                    db.execute("UPDATE pending SET touched = ? WHERE touched = ?", (touched, claimed))
                # All exports come first, since rules look each other's names up in them.
                for subject in _pending(db, touched=True):
                    loaded.pop(subject, None)
                    store_exports(db, subject, exports_of(subject_value(subject)[1]))
                if not db.execute("SELECT 1 FROM pending WHERE touched").fetchone():
                    for subject in _pending(db, touched=False):
                        context = RuleContext(db, registry, summary.mounts)
                        store_checked(db, check(context, subject, *subject_value(subject)), delta)

    def _summarize(self, tree: Tree) -> TreeSummary:
        if tree is not self._tree_summary.tree:
            self._tree_summary = TreeSummary(tree)
        return self._tree_summary

    def _notice_changes(self, db: Database) -> tuple[Registry, TreeSummary]:
        """Of the registry and the tree, which the index knows nothing about."""
        registry, tree = self._registry_file.current(), self._tree_file.current()
        summary = self._summarize(tree.value)
        self._compare(db, self._registry_file, registry, ENTITY, lambda: registry.value.states)
        self._compare(db, self._tree_file, tree, GROUP, lambda: summary.contents)
        return registry.value, summary

    def _version(self, file: ParsedFile[Any], parsed: Parsed[Any]) -> str:
        seen = self._seen.get(file.path)
        data = parsed.data or b""
        return seen[1] if seen and seen[0] is parsed else f"{len(data)}:{zlib.crc32(data)}"

    def _compare(
        self,
        db: Database,
        file: ParsedFile[Any],
        parsed: Parsed[Any],
        family: str,
        values: Callable[[], Mapping[str, Any]],
    ) -> None:
        """Touch the entities or groups that differ from the version that the cache last saw."""
        version, stored, seen = self._version(file, parsed), _stored_version(db, file.path), self._seen.get(file.path)
        if version != stored:
            now = values()
            with transaction(db, write=True):
                if seen and seen[1] == stored:
                    touched = _differing(seen[2](), now)
                else:
                    query = "SELECT subject FROM {} WHERE subject BETWEEN ?1 AND ?2"
                    union = " UNION ".join(map(query.format, ("exports", "findings", "depends")))
                    rows = db.execute(union, starting_with(family))
                    touched = [*now, *(row[0].removeprefix(family) for row in rows)]
                db.executemany(TOUCH, ((family + key,) for key in touched))
                db.execute("INSERT OR REPLACE INTO versions VALUES (?, ?)", (file.path, version))
        self._seen[file.path] = parsed, version, values


def _differing(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    if len(now) >= len(before) and all(map(is_, before, now)):  # Usually a write shares all but a few values.
        unshared = compress(now, map(is_not, before.values(), now.values()))
        return [*(key for key in unshared if before[key] != now[key]), *islice(now, len(before), None)]
    return [*(key for key, value in now.items() if before.get(key) != value), *(before.keys() - now.keys())]


def _stored_version(db: Database, path: str) -> str | None:
    row = db.execute("SELECT hash FROM versions WHERE path = ?", (path,)).fetchone()
    return str(row[0]) if row else None


def _pending(db: Database, *, touched: bool) -> list[str]:
    return [row[0] for row in db.execute("SELECT subject FROM pending WHERE touched = ? LIMIT ?", (touched, _BATCH))]
