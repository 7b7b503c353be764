"""The link graph. Links are stored as typed and resolved when asked for, so they follow pages that come and go."""

import json
import sqlite3
from dataclasses import dataclass

from wiki_kb.formats.links import link_key
from wiki_kb.index.names import Resolver

_LINKS = "SELECT path, target, wikilink, relation, in_timeline, context FROM links JOIN pages USING (doc)"


@dataclass(frozen=True)
class Edge:
    source: str
    # As typed, and the pages that it fits: none for a dangling link, several for an ambiguous one.
    target: str
    pages: tuple[str, ...]
    relation: str
    in_timeline: bool
    context: str

    @property
    def page(self) -> str | None:
        return self.pages[0] if len(self.pages) == 1 else None


def outgoing(resolver: Resolver, path: str) -> list[Edge]:
    rows = resolver.db.execute(f"{_LINKS} WHERE path = ? ORDER BY position", (path,))
    return [_edge(resolver, row) for row in rows.fetchall()]


def incoming(resolver: Resolver, path: str) -> list[Edge]:
    keys = json.dumps([key for name in resolver.names(path) for key in (link_key(name), link_key(name + ".md"))])
    query = f"{_LINKS} WHERE key IN (SELECT value FROM json_each(?)) ORDER BY path, position"
    edges = (_edge(resolver, row) for row in resolver.db.execute(query, (keys,)).fetchall())
    return [edge for edge in edges if edge.page == path]


def _edge(resolver: Resolver, row: sqlite3.Row) -> Edge:
    pages = tuple(resolver.link(row["path"], row["target"], row["wikilink"]))
    return Edge(row["path"], row["target"], pages, row["relation"], bool(row["in_timeline"]), row["context"])
