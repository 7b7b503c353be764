"""The link graph. Links are stored as typed and resolved when asked for, so they follow pages that come and go."""

import json
import sqlite3
from dataclasses import dataclass

from wiki_kb.formats.links import link_key
from wiki_kb.formats.names import fold
from wiki_kb.formats.registry import Registry
from wiki_kb.index.names import Resolver

_LINKS = "SELECT path, position, target, wikilink, relation, in_timeline, context FROM links JOIN pages USING (doc)"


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
    rows = resolver.reader.rows(f"{_LINKS} WHERE path = ?", (path,), ["position"])
    return [_edge(resolver, row) for row in rows]


def incoming(resolver: Resolver, path: str) -> list[Edge]:
    return [edge for edge in _with_keys(resolver, resolver.link_keys(path)) if edge.page == path]


def sources_naming(resolver: Resolver, names: set[str]) -> list[str]:
    """The pages with a link that only an entity's name, one of these, makes good."""
    edges = _with_keys(resolver, set(map(link_key, names)))
    by_pages_alone = Resolver(resolver.reader, Registry())
    return [e.source for e in edges if fold(e.target) in names and not by_pages_alone.link(e.source, e.target, True)]


def _with_keys(resolver: Resolver, keys: set[str]) -> list[Edge]:
    query = f"{_LINKS} WHERE key IN (SELECT value FROM json_each(?))"
    return [
        _edge(resolver, row) for row in resolver.reader.rows(query, (json.dumps(list(keys)),), ["path", "position"])
    ]


def _edge(resolver: Resolver, row: sqlite3.Row) -> Edge:
    pages = tuple(resolver.link(row["path"], row["target"], row["wikilink"]))
    return Edge(row["path"], row["target"], pages, row["relation"], bool(row["in_timeline"]), row["context"])
