"""The tool that walks links."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.formats.names import fold
from wiki_kb.index.links import incoming, outgoing
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import Cursor, Limit, PageId, Short, about
from wiki_kb.tools.replies import Reply, paged


@tool(Effect.READ)
def wiki_links(
    call: Call,
    page_id: PageId,
    depth: Annotated[int, Field(ge=1, le=limits.LINK_DEPTH), about("How many links away to go: 1 to 5.")] = 1,
    relation: Annotated[Short, about("Follow only relations of this type, such as uses or part-of.")] = "",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Reply:
    """List a page's links, typed relations and backlinks, nearest first. `to` is null where a link leads to no page."""
    return paged(_walk(call, call.locate(page_id), depth, fold(relation)), limit, cursor)


def _walk(call: Call, start: str, depth: int, relation: str) -> Iterator[dict[str, Any]]:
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
                    entity = None if edge.pages else call.resolver.entity(edge.target)
                    yield {
                        "from": edge.source,
                        "to": edge.page,
                        **({"entity": entity["id"]} if entity else {}),
                        "target": edge.target,
                        "relation": edge.relation,
                        "direction": direction,
                        "depth": distance,
                    }
                    if (other := edge.page if direction == "out" else edge.source) and other not in visited:
                        visited.add(other)
                        reached.append(other)
        frontier = reached
