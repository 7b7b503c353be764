"""The link graph. Links are stored as typed and resolved when asked for, so they follow pages that come and go."""

import json
import sqlite3
from dataclasses import dataclass

from wiki_kb.formats.citations import names_source
from wiki_kb.formats.editors import LOGSEQ
from wiki_kb.formats.link_syntax import is_attachment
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
    edges = ((row, _edge(resolver, row)) for row in sorted(rows, key=lambda row: row["position"] < 0))
    linked = [edge for row, edge in edges if edge.pages or _means_a_note(resolver, row)]
    if resolver.editor.name == LOGSEQ:
        linked += (edge for edge in _tagging(resolver, "path = ?", path) if edge.pages)
    return linked


def _means_a_note(resolver: Resolver, row: sqlite3.Row) -> bool:
    """Attachments are no part of the graph, and nor is a `source` value that may name a file outside the wiki."""
    target = row["target"]
    if is_attachment(target) or resolver.attachment(row["path"], target, row["wikilink"]):
        return False
    return row["position"] >= 0 or names_source(target)


def incoming(resolver: Resolver, path: str) -> list[Edge]:
    edges = _with_keys(resolver, resolver.link_keys(path))
    if resolver.editor.name == LOGSEQ:
        edges += _tagging(resolver, "tag IN (SELECT value FROM json_each(?))", json.dumps(list(resolver.names(path))))
    return [edge for edge in edges if edge.page == path]


def _tagging(resolver: Resolver, condition: str, value: str) -> list[Edge]:
    """In Logseq, a tag is a link to the page of that name."""
    query = f"SELECT path, tag FROM tags JOIN pages USING (doc) WHERE {condition}"
    rows = resolver.reader.rows(query, (value,), ["path", "tag"])
    return [Edge(path, tag, tuple(resolver.named(tag)), "", False, f"#{tag}") for path, tag in rows]


def links_named(resolver: Resolver, target: str) -> list[Edge]:
    """Those whose target ends in the same name, wherever they lead."""
    return _with_keys(resolver, {link_key(target)})


def sources_naming(resolver: Resolver, names: set[str]) -> list[str]:
    """The pages with a link that only an entity's name, one of these, makes good."""
    edges = _with_keys(resolver, set(map(link_key, names)))
    by_pages_alone = Resolver(resolver.reader, Registry())
    return [e.source for e in edges if fold(e.target) in names and not by_pages_alone.link(e.source, e.target, True)]


def cited_sources(resolver: Resolver) -> set[str]:
    """The sources that some page links to, or names in a `source` value."""
    query = """SELECT sources.path AS cited, pages.path, position, target, wikilink, relation, in_timeline, context
        FROM sources CROSS JOIN links USING (key) CROSS JOIN pages ON pages.doc = links.doc"""
    cited: set[str] = set()
    for row in resolver.db.execute(query).fetchall():
        path = row["cited"]
        if path not in cited and (path in (row["target"], row["target"] + ".md") or _edge(resolver, row).page == path):
            cited.add(path)
    return cited


def _with_keys(resolver: Resolver, keys: set[str]) -> list[Edge]:
    query = f"{_LINKS} WHERE key IN (SELECT value FROM json_each(?))"
    return [
        _edge(resolver, row) for row in resolver.reader.rows(query, (json.dumps(list(keys)),), ["path", "position"])
    ]


def _edge(resolver: Resolver, row: sqlite3.Row) -> Edge:
    follow = resolver.link if row["position"] >= 0 else resolver.source
    pages = tuple(follow(row["path"], row["target"], row["wikilink"]))
    return Edge(row["path"], row["target"], pages, row["relation"], bool(row["in_timeline"]), row["context"])
