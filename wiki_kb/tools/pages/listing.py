"""The tool that lists pages."""

from typing import Annotated, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.formats.names import stem_of
from wiki_kb.operations.filters import page_filter
from wiki_kb.operations.queries import list_pages
from wiki_kb.toolkit.argument_types import Cursor, Limit, OptionalPath, Short, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import Reply, offset_of, paged


class ListedPage(TypedDict):
    id: str
    title: str
    type: str
    status: str
    updated: str
    page_path: str


@tool(Effect.READ)
def wiki_list(
    call: Call,
    type: Annotated[Short, about("concept, entity or person.")] = "",
    status: Annotated[Short, about("draft, active or archived.")] = "",
    tag: Short = "",
    path: Annotated[OptionalPath, about("Only under this folder.")] = "",
    limit: Limit = 200,
    cursor: Cursor = "",
) -> Reply[list[ListedPage]]:
    """List pages in order of path. To find a page by its subject, use wiki_search."""
    rows, total = list_pages(call, page_filter(call, type, status, tag, path), offset_of(cursor))
    items = (
        ListedPage(
            id=stem_of(row.path),
            title=row.title,
            type=row.type,
            status=row.status,
            updated=row.updated,
            page_path=row.path,
        )
        for row in rows
    )
    return paged(items, limit, cursor, total, skipped=True)
