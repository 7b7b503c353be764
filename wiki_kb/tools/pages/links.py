"""The tool that walks links."""

from typing import Annotated

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.formats.names import fold
from wiki_kb.operations.links import LinkStep, walk_links
from wiki_kb.toolkit.argument_types import Cursor, Limit, PageId, Short, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import Reply, paged


@tool(Effect.READ)
def wiki_links(
    call: Call,
    page_id: PageId,
    depth: Annotated[int, Field(ge=1, le=limits.LINK_DEPTH), about("How many links away to go: 1 to 5.")] = 1,
    relation: Annotated[Short, about("Follow only relations of this type, such as uses or part-of.")] = "",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Reply[list[LinkStep]]:
    """List a page's links, typed relations and backlinks, nearest first. `to` is null where a link leads to no page."""
    return paged(walk_links(call, call.locate(page_id), depth, fold(relation)), limit, cursor)
