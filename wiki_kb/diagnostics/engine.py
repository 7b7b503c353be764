"""Rerunning just the rules that a change can have affected, and telling what that changed."""

import zlib
from collections.abc import Callable, Mapping
from typing import Any

from wiki_kb.diagnostics.backlinks import record_links
from wiki_kb.diagnostics.context import ENTITY, FILE, GROUP, WORDS, RuleContext, similar_subjects, twin_entries
from wiki_kb.diagnostics.rule import RULES
from wiki_kb.diagnostics.stored import Delta, StoredFinding, fixes_as_json
from wiki_kb.diagnostics.subjects import Group, TreeSummary, exports_of, load
from wiki_kb.diagnostics.tables import TOUCH
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.tree import ROOT_TITLE, Node, Tree
from wiki_kb.index.cache import Database, transaction
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.parsed_file import Parsed, ParsedFile

# Small enough that whoever else wants to write to the cache is not kept waiting.
_BATCH = 200
_WAKE = "INSERT OR IGNORE INTO pending SELECT subject, 0 FROM depends WHERE key = ?"


class Engine:
    """Only the holder of the store's lock may `update`, so that each write gets the whole of its own delta."""

    def __init__(self, folder: Folder, registry_file: ParsedFile[Registry], tree_file: ParsedFile[Tree]) -> None:
        self._folder = folder
        self._registry_file = registry_file
        self._tree_file = tree_file
        self._outline = TreeSummary(Tree())
        # For each of the two files, the version that was last compared, and how to get its subjects' values.
        self._seen: dict[str, tuple[Parsed[Any], str, Callable[[], Mapping[str, Any]]]] = {}

    def is_current(self, db: Database) -> bool:
        files: tuple[ParsedFile[Any], ...] = (self._registry_file, self._tree_file)
        current = all(self._version(file, file.current()) == _stored_version(db, file.path) for file in files)
        return current and not db.execute("SELECT 1 FROM pending").fetchone()

    def update(self, db: Database, delta: Delta | None = None) -> None:
        registry, tree = self._registry_file.current(), self._tree_file.current()
        if tree.value is not self._outline.tree:
            self._outline = TreeSummary(tree.value)
        outline = self._outline
        self._compare(db, self._registry_file, registry, ENTITY, lambda: registry.value.states)
        self._compare(db, self._tree_file, tree, GROUP, lambda: outline.contents)
        loaded: dict[str, tuple[str, Any]] = {}

        def subject_value(subject: str) -> tuple[str, Any]:
            if len(loaded) > _BATCH:
                loaded.clear()
            if subject not in loaded:
                loaded[subject] = load(subject, self._folder, registry.value, outline)
            return loaded[subject]

        while db.execute("SELECT 1 FROM pending").fetchone():
            with transaction(db, write=True):
                # All exports come first, since rules look each other's names up in them.
                for subject in _pending(db, touched=True):
                    loaded.pop(subject, None)
                    _update_exports(db, subject, subject_value(subject)[1])
                if not db.execute("SELECT 1 FROM pending WHERE touched").fetchone():
                    for subject in _pending(db, touched=False):
                        _check(RuleContext(db, registry.value, outline.mounts), subject, *subject_value(subject), delta)

    def _version(self, file: ParsedFile[Any], parsed: Parsed[Any]) -> str:
        seen = self._seen.get(file.path)
        data = parsed.data or b""
        return seen[1] if seen and seen[0] is parsed else f"{len(data)}:{zlib.crc32(data)}:{zlib.adler32(data)}"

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
                    before = seen[2]()
                    touched = [
                        key for key, value in now.items() if before.get(key) is not value and before.get(key) != value
                    ]
                    touched += before.keys() - now.keys()
                else:
                    query = "SELECT subject FROM {} WHERE subject BETWEEN ?1 AND ?1 || char(1114111)"
                    rows = db.execute(" UNION ".join(map(query.format, ("exports", "findings", "depends"))), (family,))
                    touched = [*now, *(row[0].removeprefix(family) for row in rows)]
                db.executemany(TOUCH, ((family + key,) for key in touched))
                db.execute("INSERT OR REPLACE INTO versions VALUES (?, ?)", (file.path, version))
        self._seen[file.path] = parsed, version, values


def _stored_version(db: Database, path: str) -> str | None:
    row = db.execute("SELECT hash FROM versions WHERE path = ?", (path,)).fetchone()
    return str(row[0]) if row else None


def _pending(db: Database, *, touched: bool) -> list[str]:
    return [row[0] for row in db.execute("SELECT subject FROM pending WHERE touched = ? LIMIT ?", (touched, _BATCH))]


def _update_exports(db: Database, subject: str, value: Any) -> None:
    old = {(row[0], row[1]) for row in db.execute("SELECT key, detail FROM exports WHERE subject = ?", (subject,))}
    new = exports_of(value)
    db.executemany(
        "DELETE FROM exports WHERE subject = ? AND key = ? AND detail = ?", ((subject, *o) for o in old - new)
    )
    db.executemany("INSERT INTO exports VALUES (?, ?, ?)", ((subject, *export) for export in new - old))
    db.execute("UPDATE pending SET touched = 0 WHERE subject = ?", (subject,))
    db.executemany(_WAKE, ((key,) for key in {key for key, _ in old ^ new}))
    family = ENTITY if subject.startswith(ENTITY) else FILE
    # Likeness is mutual, so whatever this subject is like now, or was, has to be checked again too.
    alike: set[str] = set()
    for name in {name for key, name in old ^ new if key.startswith(f"~{family}")}:
        alike.update(other for other, _ in similar_subjects(db, family, name))
    if any(key.startswith(WORDS) for key, _ in new - old):
        alike.update(FILE + path for path in twin_entries(db, value.path))
    db.executemany("INSERT OR IGNORE INTO pending VALUES (?, 0)", ((other,) for other in alike))


def _check(context: RuleContext, subject: str, kind: str, value: Any, delta: Delta | None) -> None:
    db = context.db
    found = [(rule, finding) for rule in RULES.values() if kind in rule.kinds for finding in rule.check(context, value)]
    location = _location(context, value) if found else ""
    new = {
        (rule.code, finding.key): StoredFinding(
            *(subject, rule.code, finding.key, int(rule.severity), _name(value), location, finding.message),
            *(fixes_as_json(finding.fixes), finding.cause, finding.wider_cause),
        )
        for rule, finding in found
    }
    rows = db.execute("SELECT * FROM findings WHERE subject = ?", (subject,))
    old = {(row["code"], row["key"]): StoredFinding(*row) for row in rows}
    if old != new:
        db.execute("DELETE FROM findings WHERE subject = ?", (subject,))
        db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", new.values())
    if delta:
        delta.new += (finding for identity, finding in new.items() if identity not in old)
        delta.resolved += (finding for identity, finding in old.items() if identity not in new)
    if subject.startswith(FILE):
        record_links(context, subject, value)
    depended = {row[0] for row in db.execute("SELECT key FROM depends WHERE subject = ?", (subject,))}
    db.executemany(
        "DELETE FROM depends WHERE subject = ? AND key = ?", ((subject, k) for k in depended - context.consulted)
    )
    db.executemany("INSERT INTO depends VALUES (?, ?)", ((subject, key) for key in context.consulted - depended))
    db.execute("DELETE FROM pending WHERE subject = ?", (subject,))


def _name(value: Page | Entity | Group) -> str:
    return value.node.title if isinstance(value, Group) else value.title if isinstance(value, Page) else value.id


def _location(context: RuleContext, value: Page | Entity | Group) -> str:
    if isinstance(value, Group):
        return trail(value.node)
    if not isinstance(value, Page):
        return value.name
    if value.kind != "facet":
        return value.path
    trails = [f"{trail(mount.parent or mount)} > {value.title}" for mount in context.mounts(value.path)]
    return f"{min(trails)} [knowledge]" if trails else f"(orphan) {value.title}"


def trail(node: Node) -> str:
    return " > ".join([ROOT_TITLE, *(step.title for step in node.lineage)])
