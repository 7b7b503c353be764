"""Walking the links from a page."""

from collections.abc import Iterator
from typing import NotRequired, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.index.links import incoming, outgoing

LinkStep = TypedDict(
    "LinkStep",
    {
        "from": str,
        "to": str | None,
        "entity": NotRequired[str],
        "target": str,
        "relation": str,
        "direction": str,
        "depth": int,
    },
)


def walk_links(call: Call, start: str, depth: int, relation: str) -> Iterator[LinkStep]:
    visited, listed, frontier = {start}, set(), [start]
    for distance in range(1, depth + 1):
        reached = []
        for path in frontier:
            for direction, find in (("out", outgoing), ("in", incoming)):
                for edge in find(call.resolver, path):
                    identity = (edge.source, edge.page or edge.target, edge.relation)
                    if identity in listed or edge.source == edge.page or relation not in ("", edge.relation):
                        continue
                    listed.add(identity)
                    step: LinkStep = {
                        "from": edge.source,
                        "to": edge.page,
                        "target": edge.target,
                        "relation": edge.relation,
                        "direction": direction,
                        "depth": distance,
                    }
                    if not edge.pages and (entity := call.resolver.entity(edge.target)):
                        step["entity"] = entity.id
                    yield step
                    if (other := edge.page if direction == "out" else edge.source) and other not in visited:
                        visited.add(other)
                        reached.append(other)
        frontier = reached


def linked_pages(call: Call, path: str) -> list[str]:
    return [edge.page for edge in outgoing(call.resolver, path) if edge.page and edge.page != path]


def backlinks(call: Call, path: str) -> dict[str, str]:
    """The other pages that link here, each with the relation or the text of its first link."""
    contexts: dict[str, str] = {}
    for edge in incoming(call.resolver, path):
        if edge.source != path:
            contexts.setdefault(edge.source, edge.relation or edge.context)
    return contexts
