"""Screens for finding things: search, the pages, the tree, categories and entities."""

import re
from typing import Any

from wiki_kb.core.call import Call
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry import fields_of
from wiki_kb.formats.entry_paths import category_name
from wiki_kb.formats.names import fold
from wiki_kb.formats.tree import Node
from wiki_kb.index.entries import Entry
from wiki_kb.index.mounts import mounted_page
from wiki_kb.operations.entity_lookup import find_entity
from wiki_kb.operations.entry_queries import (
    FieldCount,
    category_sizes,
    field_counts,
    list_entries,
    load_entries,
    search_entries,
    value_counts,
    warn_if_empty,
)
from wiki_kb.operations.facets import facets_of
from wiki_kb.operations.property_queries import PropertyQueries
from wiki_kb.operations.queries import page_row, subfolders
from wiki_kb.operations.searching import SOURCES_MATCH, Hit
from wiki_kb.operations.tree_paths import node_at
from wiki_kb.web.markdown import Renderer
from wiki_kb.web.titles import shown_title, title_of
from wiki_kb.web.view import Listing, Parameters, View, check, listed, sliced

_HITS = 20
_FOLDERS = 40
_KEYS = 200
_ENTRIES = 20
_GRANDCHILDREN = 8
_FILTER_CHARS = 40


def search(call: Call, asked: Parameters) -> View:
    arguments = {"query": asked["q"], "sources": bool(asked["sources"])}
    hits = listed(call, "wiki_search", asked, _HITS, **arguments) if asked["q"] else None
    # The tool's advice names its argument, where the screen has a link.
    if sources_match := SOURCES_MATCH in call.warnings:
        call.warnings.remove(SOURCES_MATCH)
    shown = hits and hits.each(lambda hit: hit | {"title": _title(call, hit)})
    return View("search", {"hits": shown, "sources_match": sources_match})


def _title(call: Call, hit: Hit) -> str:
    return title_of(call, hit["page_path"]) if hit["kind"] == "entry" else hit["title"]


def pages(call: Call, asked: Parameters) -> View:
    where = [condition.strip() for condition in asked["where"].split(";") if condition.strip()]
    keys, problem = PropertyQueries(call).keys(), ""
    # The keys that are asked about are shown beside each page.
    named = (fold(re.split(r"[=!<>]", text.strip(" +-"))[0]) for text in [*where, *asked["sort"].split(",")])
    arguments = {"where": where, "fields": [key for key in dict.fromkeys(named) if key in keys]}
    try:
        listing = listed(call, "wiki_list", asked, **asked.only("type", "status", "tag", "path", "sort"), **arguments)
    except InvalidInputError as error:
        listing, problem = Listing([], 0, 0, False, 0), error.message
    values = {
        "pages": listing.each(lambda row: page_row(call, row["page_path"])),
        "fields": {row["page_path"]: row.get("fields") for row in listing.rows},
        "folders": [] if problem else _folders(call, asked["path"].strip("/")),
        "keys": keys[:_KEYS],
        "problem": problem,
    }
    return View("pages", values, 400 if problem else 200)


def _folders(call: Call, parent: str) -> list[tuple[str, str, int]]:
    """The name, path and number of pages of each folder just below `parent`."""
    prefix = f"{parent}/" if parent else ""
    return sorted((name, prefix + name, count) for name, count in subfolders(call, parent).most_common(_FOLDERS))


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
    return View("categories", {"categories": sliced(list(category_sizes(call).items()), asked)})


def category(call: Call, asked: Parameters) -> View:
    name, query = asked["name"], asked["q"]
    check("knowledge_search", category=name, query=query or name)
    found = search_entries(call, name, query) if query else list_entries(call, name)

    def shown(entry: Entry) -> dict[str, object]:
        page = call.page(entry.path)
        return {
            "path": entry.path,
            "title": shown_title(page),
            "date": entry.date,
            "fields": fields_of(page),
            "renderer": Renderer(call, page),
        }

    warn_if_empty(call, name)
    counted = field_counts(call, category_name(name))
    docs = sliced(found.docs, asked, _ENTRIES)
    entries = docs.holding([shown(entry) for entry in load_entries(call, docs.rows)])
    filters = {field["field"]: choices for field in counted if (choices := _filters(call, name, field, query))}
    return View("category", {"entries": entries, "filters": filters})


def _filters(call: Call, category: str, field: FieldCount, query: str) -> list[dict[str, Any]]:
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
    if others:
        among = search_entries(call, category, others).docs
        values = value_counts(call, category_name(category), field["field"], among)
    found = []
    for own in values:
        if own["value"] and not re.search('["“”]', fold(field["field"] + own["value"])):
            term = prefix + quoted(own["value"])
            found.append({**own, "on": term in current, "q": others if term in current else f"{others} {term}".strip()})
    return found


def entities(call: Call, asked: Parameters) -> View:
    tool, arguments = ("kms_search_entity", {"keyword": asked["q"]}) if asked["q"] else ("entity_list", {})
    listing = listed(call, tool, asked, **arguments)
    return View("entities", {"entities": listing.each(lambda row: call.registry.by_id(row["id"]))})


def entity(call: Call, asked: Parameters) -> View:
    check("kms_get_entity", name=asked["id"])
    own = find_entity(call.registry, asked["id"])
    values = {
        "entity": own,
        "pages": [page_row(call, path) for path in call.resolver.pages_of(own)],
        "facets": sliced(facets_of(call, own), asked).each(lambda path: page_row(call, path)),
    }
    return View("entity", values)
