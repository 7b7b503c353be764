"""What lies below a node of the tree."""

import json
from collections.abc import Iterator
from typing import TypedDict

from wiki_kb.core.call import Call
from wiki_kb.formats.names import fold
from wiki_kb.formats.tree import Node
from wiki_kb.index.mounts import mounted_page


class Subtree(TypedDict):
    total_nodes: int
    knowledge_count: int
    group_count: int
    max_depth: int
    knowledge_titles: list[str]
    truncated: bool


class MountedPage(TypedDict):
    title: str
    knowledge_type: str
    primary_entity_hint: str
    entity_count: int
    id: str
    path: str


def subtree_of(node: Node, sample: int) -> Subtree:
    """With the titles of the first `sample` mounts."""
    depths = {node: 0}
    for each in list(node.walk())[1:]:
        depths[each] = depths[each.parent or node] + 1
    titles = [each.title[:200] for each in depths if each.target]
    return {
        "total_nodes": len(depths),
        "knowledge_count": len(titles),
        "group_count": len(depths) - len(titles),
        "max_depth": max(depths.values()),
        "knowledge_titles": titles[:sample],
        "truncated": len(titles) > sample,
    }


def mounted_below(call: Call, top: Node, keyword: str = "") -> Iterator[MountedPage]:
    """Each document whose title, or whose mount's, holds the keyword: once, at its first mount."""
    seen = set()
    query = "SELECT title, kind, knowledge_type, entities FROM pages LEFT JOIN facets USING (doc) WHERE path = ?"
    for own, node in top.paths().items():
        path = mounted_page(call.resolver, node)
        row = call.db.execute(query, (path,)).fetchone() if path not in seen else None
        if path and row and (keyword in fold(row["title"]) or keyword in fold(node.title)):
            seen.add(path)
            found = filter(None, map(call.resolver.entity, json.loads(row["entities"] or "[]")))
            entities = list(dict.fromkeys(entity.id for entity in found))
            yield {
                "title": row["title"],
                "knowledge_type": row["knowledge_type"] or row["kind"],
                "primary_entity_hint": f"entity:{entities[0]}" if entities else "",
                "entity_count": len(entities),
                "id": path,
                "path": own,
            }
