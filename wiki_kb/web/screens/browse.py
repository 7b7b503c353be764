"""Screens for finding things: search, the pages, the tree, categories and entities."""

import re
from collections import Counter
from typing import Any

from wiki_kb.core.call import Call
from wiki_kb.formats.entry import fields_of
from wiki_kb.formats.names import fold
from wiki_kb.formats.tree import Node
from wiki_kb.index.cache import starting_with
from wiki_kb.index.entries import category_counts, entries_under
from wiki_kb.index.entry_search import matching_entries
from wiki_kb.index.facets import facets_about
from wiki_kb.index.mounts import mounted_page
from wiki_kb.tools.entities import find_entity
from wiki_kb.tools.tree_paths import node_at
from wiki_kb.web.markdown import Renderer
from wiki_kb.web.view import Parameters, View, check, listed, sliced, use

_HITS = 20
_FOLDERS = 40
_ENTRIES = 20
_GRANDCHILDREN = 8
_FILTER_CHARS = 40


def search(call: Call, asked: Parameters) -> View:
    hits = listed(call, "wiki_search", asked, _HITS, query=asked["q"]) if asked["q"] else None
    return View("search", {"hits": hits})


def pages(call: Call, asked: Parameters) -> View:
    listing = listed(call, "wiki_list", asked, **asked.only("type", "status", "tag", "path"))
    rows = listing.each(lambda row: _page(call, row["page_path"]))
    return View("pages", {"pages": rows, "folders": _folders(call, asked["path"].strip("/"))})


def _folders(call: Call, parent: str) -> list[tuple[str, str, int]]:
    """The name, path and number of pages of each folder just below `parent`."""
    prefix = f"{parent}/" if parent else ""
    paths = call.db.execute(
        "SELECT path FROM pages WHERE kind = 'page' AND path BETWEEN ? AND ?", starting_with(prefix)
    )
    counts = Counter(rest.partition("/")[0] for (path,) in paths if "/" in (rest := path[len(prefix) :]))
    return sorted((name, prefix + name, count) for name, count in counts.most_common(_FOLDERS))


def _page(call: Call, path: str) -> dict[str, Any]:
    row = call.db.execute("SELECT path, title, status, summary FROM pages WHERE path = ?", (path,)).fetchone()
    return dict(row) if row else {"path": path, "title": path, "status": "", "summary": ""}


def tree(call: Call, asked: Parameters) -> View:
    def branch(path: str, node: Node, deeper: bool = True) -> dict[str, Any]:
        below = list(node.named_children(path))[:_GRANDCHILDREN] if deeper else []
        return {
            "path": path,
            "node": node,
            "page": mounted_page(call.resolver, node),
            "mounts": sum(bool(each.target) for each in node.walk()),
            "children": [branch(*child, deeper=False) for child in below],
        }

    check("kms_navigate", target=asked["path"] or "/")
    top = node_at(call.tree, asked["path"] or "/")
    children = sliced(list(top.named_children(top.path)), asked)
    return View("tree", {"top": top, "branches": children.each(lambda child: branch(*child))})


def categories(call: Call, asked: Parameters) -> View:
    return View("categories", {"categories": sliced(list(category_counts(call.db).items()), asked)})


def category(call: Call, asked: Parameters) -> View:
    name, query = asked["name"], asked["q"]
    check("knowledge_search", category=name, query=query or name)
    docs = matching_entries(call.db, name, query) if query else entries_under(call.db, name)

    def entry(doc: int) -> dict[str, Any]:
        row = call.db.execute("SELECT path, date FROM entries WHERE doc = ?", (doc,)).fetchone()
        fields = fields_of(call.page(row["path"]))
        return {**row, "fields": fields, "renderer": Renderer(call.resolver, row["path"])}

    counted = [field for own in use(call, "knowledge_stats", category=name).result for field in own["fields"]]
    filters = {field["field"]: choices for field in counted if (choices := _filters(field, query))}
    return View("category", {"entries": sliced(docs, asked, _ENTRIES).each(entry), "filters": filters})


def _filters(field: dict[str, Any], query: str) -> list[dict[str, Any]]:
    """A field's commonest values, each with the query that turns it on or off. A field of prose has none."""

    def quoted(text: str) -> str:
        return text if re.fullmatch(r"[\w.-]+", text) else f'"{text}"'

    values = field["top_values"]
    if any(len(own["value"]) > _FILTER_CHARS for own in values):
        return []
    prefix = quoted(field["field"]) + ":"
    # An entry has one value for a field, so choosing another replaces the first.
    chosen = re.compile(rf'(?<!\S){re.escape(prefix)}(?:"[^"]*"|\S+)')
    others, current = " ".join(chosen.sub("", query).split()), chosen.findall(query)
    found = []
    for own in values:
        if own["value"] and not re.search('["“”]', fold(field["field"] + own["value"])):
            term = prefix + quoted(own["value"])
            found.append({**own, "on": term in current, "q": others if term in current else f"{others} {term}".strip()})
    return found


def entities(call: Call, asked: Parameters) -> View:
    tool, arguments = ("kms_search_entity", {"keyword": asked["q"]}) if asked["q"] else ("entity_list", {})
    listing = listed(call, tool, asked, **arguments)
    return View("entities", {"entities": listing.each(lambda row: call.registry.entities[row["id"]])})


def entity(call: Call, asked: Parameters) -> View:
    names = use(call, "kms_get_entity", name=asked["id"]).result["names"]
    own = find_entity(call.registry, asked["id"])
    values = {
        "entity": own,
        "names": names,
        "pages": [_page(call, path) for path in call.resolver.pages_of(own)],
        "facets": sliced(facets_about(call.db, own), asked).each(lambda path: _page(call, path)),
    }
    return View("entity", values)
