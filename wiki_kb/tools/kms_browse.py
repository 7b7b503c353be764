"""Tools that look around the index tree."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from wiki_kb.core.call import Call
from wiki_kb.formats.names import fold
from wiki_kb.formats.tree import Node
from wiki_kb.index.mounts import mounted_page
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import Cursor, Limit, Name, OptionalPath, about
from wiki_kb.tools.replies import Reply, paged
from wiki_kb.tools.tree_paths import CurrentPath, TreePath, location, node_at

_SAMPLE_TITLES = 30
_SAMPLE_CHARS = 10_000


def _type(node: Node) -> str:
    return "knowledge" if node.target else "group"


@tool(Effect.READ)
def kms_navigate(
    call: Call,
    target: Annotated[OptionalPath, about("A tree path: /A/B, a child's title, or `..`.")],
    current_path: CurrentPath = "",
) -> dict[str, Any]:
    """Show a node of the tree with its ancestors and children. Pass the `current_path` that it returns to go on."""
    node = node_at(call.tree, target, current_path)
    return {"location": location(node), "current_path": node.path}


@tool(Effect.READ)
def kms_local(
    call: Call, path: TreePath = "/", current_path: CurrentPath = "", limit: Limit = 100, cursor: Cursor = ""
) -> Reply:
    """Describe a node of the tree: its children, and how much lies below it. Start at / and descend."""
    node = node_at(call.tree, path, current_path)
    below = list(node.walk())[1:]
    titles = [each.title[:200] for each in (node, *below) if each.target]
    depths = {node: 0}
    for each in below:
        depths[each] = depths[each.parent or node] + 1
    children = [
        {"id": own, "title": child.title, "type": _type(child), "position": position}
        for position, (own, child) in enumerate(node.named_children(node.path))
    ]
    page = paged(children, limit, cursor, reserve=_SAMPLE_CHARS)
    result = {
        "path_resolved": [step.title for step in node.lineage],
        "node": {"id": node.path, "title": node.title, "type": _type(node)},
        "sibling_count": len(node.parent.children) if node.parent else 1,
        "children": page.result,
        "subtree": {
            "total_nodes": len(depths),
            "knowledge_count": len(titles),
            "group_count": len(depths) - len(titles),
            "max_depth": max(depths.values()),
            "knowledge_titles": titles[:_SAMPLE_TITLES],
            "truncated": len(titles) > _SAMPLE_TITLES,
        },
    }
    return replace(page, result=result)


@tool(Effect.READ)
def kms_subtree_knowledge(
    call: Call, path: TreePath, current_path: CurrentPath = "", limit: Limit = 100, cursor: Cursor = ""
) -> Reply:
    """List the knowledge mounted under a node, without content. Read one with kms_get_knowledge."""
    node = node_at(call.tree, path, current_path)
    found = list(_mounted(call, node, ""))
    page = paged(found, limit, cursor)
    return replace(page, result={"path": node.path, "count": len(found), "knowledges": page.result})


@tool(Effect.READ)
def kms_search_subtree(
    call: Call, path: TreePath, keyword: Name, current_path: CurrentPath = "", limit: Limit = 50, cursor: Cursor = ""
) -> Reply:
    """Find knowledge under a node by a part of its title. To search content, use wiki_search."""
    node = node_at(call.tree, path, current_path)
    found = list(_mounted(call, node, fold(keyword)))
    page = paged(found, limit, cursor)
    return replace(page, result={"path": node.path, "keyword": keyword, "count": len(found), "matches": page.result})


def _mounted(call: Call, top: Node, keyword: str) -> Iterator[dict[str, Any]]:
    """Each document whose title, or whose mount's, holds the keyword: once, at its first mount."""
    seen = set()
    query = "SELECT title, kind, knowledge_type, entities FROM pages LEFT JOIN facets USING (doc) WHERE path = ?"
    for own, node in top.paths().items():
        path = mounted_page(call.resolver, node)
        row = call.db.execute(query, (path,)).fetchone() if path not in seen else None
        if row and (keyword in fold(row["title"]) or keyword in fold(node.title)):
            seen.add(path)
            found = filter(None, map(call.resolver.entity, json.loads(row["entities"] or "[]")))
            entities = list(dict.fromkeys(entity["id"] for entity in found))
            yield {
                "title": row["title"],
                "knowledge_type": row["knowledge_type"] or row["kind"],
                "primary_entity_hint": f"entity:{entities[0]}" if entities else "",
                "entity_count": len(entities),
                "id": path,
                "path": own,
            }
