"""The store as one rule run sees it. It notes each name that the rules look up, so that we know when to rerun them."""

import json
import sqlite3
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from wiki_kb.diagnostics.similar import is_similar, lookup_keys
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.link_syntax import is_media
from wiki_kb.formats.links import link_key
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.tree import Node
from wiki_kb.index.cache import Database
from wiki_kb.index.entry_duplicates import near_duplicates
from wiki_kb.index.mounts import Mounts
from wiki_kb.index.names import Resolver
from wiki_kb.index.reader import Reader, Readiness

FILE, ENTITY, GROUP = "file:", "entity:", "group:"
MOUNTED, WORDS, LENGTH = "mounted:", "words:", "length:"
# Stands for the name of every file that is no page.
ANY_FILE = "any file:"
# A key shared by more names than this says nothing about any two of them.
_MOST_SHARED = 200
_TWINS = 20


class Namesake(NamedTuple):
    # A path or an entity id.
    id: str
    name: str


class RuleContext(Resolver):
    def __init__(self, db: Database, registry: Registry, mounts: Mounts, readiness: Readiness | None = None) -> None:
        super().__init__(Reader(db, readiness), registry)
        self._mounts = mounts
        self.consulted: set[str] = set()
        self._links: dict[tuple[str, str, bool], list[str]] = {}

    def link(self, source: str, target: str, wikilink: bool) -> list[str]:
        """Several rules follow the same links."""
        if (link := (source, target, wikilink)) not in self._links:
            self._links[link] = super().link(*link)
        return self._links[link]

    def entity(self, name: str) -> Entity | None:
        self.consulted.add(link_key(name))
        return super().entity(name)

    def named_rows(self, name: str) -> list[sqlite3.Row]:
        self.consulted.add(link_key(name))
        return super().named_rows(name)

    def sources(self, name: str) -> list[str]:
        self.consulted.add(link_key(name))
        return super().sources(name)

    def other_files(self, name: str) -> list[str]:
        self.consulted.add(link_key(name))
        return super().other_files(name)

    @cached_property
    def has_media(self) -> bool:
        self.consulted.add(ANY_FILE)
        with closing(self.db.execute("SELECT path FROM other_files")) as rows:
            return any(is_media(path) for (path,) in rows)

    def source_headings(self, path: str) -> list[str]:
        self.consulted.add(link_key(path))
        query = "SELECT heading FROM source_headings JOIN sources USING (doc) WHERE path = ?"
        return [row["heading"] for row in self.db.execute(query, (path,))]

    def kind(self, path: str) -> str:
        self.consulted.add(link_key(path))
        row = self.db.execute("SELECT kind FROM pages WHERE path = ?", (path,)).fetchone()
        return str(row["kind"]) if row else ""

    def length(self, path: str) -> int:
        """Of what a page in our schema says above its timeline."""
        self.consulted.add(LENGTH + path)
        row = self.db.execute("SELECT detail FROM exports WHERE key = ?", (LENGTH + path,)).fetchone()
        return int(row["detail"]) if row else 0

    def mounts(self, path: str) -> list[Node]:
        self.consulted.update(MOUNTED + key for key in self.link_keys(path))
        return self._mounts.of_page(self, path)

    def twin_entry(self, path: str) -> str | None:
        twin = min(twin_entries(self.db, path), default=None)
        self.consulted.update([WORDS + twin] if twin else [])
        return twin

    def namesakes(self, family: str, name: str) -> list[Namesake]:
        """The files, or the entities, with a similar name. The engine reruns both sides when either changes."""
        found = {(subject.removeprefix(family), other) for subject, other in similar_subjects(self.db, family, name)}
        return sorted(Namesake(*pair) for pair in found)


def twin_entries(db: Database, path: str) -> list[str]:
    return [duplicate.path for duplicate in near_duplicates(db, path, _TWINS)]


def similar_subjects(db: Database, family: str, name: str) -> set[tuple[str, str]]:
    query = """SELECT (SELECT json_group_array(json_array(subject, detail))
                       FROM (SELECT subject, detail FROM exports WHERE key = wanted.value LIMIT ?))
               FROM json_each(?) AS wanted"""
    keys = json.dumps([f"~{family}{key}" for key in lookup_keys(name)])
    blocks = (json.loads(row[0]) for row in db.execute(query, (_MOST_SHARED + 1, keys)))
    return {
        (subject, other)
        for block in blocks
        if len(block) <= _MOST_SHARED
        for subject, other in block
        if is_similar(name, other)
    }
