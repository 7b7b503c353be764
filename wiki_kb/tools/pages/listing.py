"""The tool that lists pages."""

from collections.abc import Sequence
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.formats.frontmatter import split_names
from wiki_kb.formats.names import stem_of
from wiki_kb.formats.sources import in_source_folder
from wiki_kb.operations.filters import filter_path, page_filter
from wiki_kb.operations.queries import PageRow, list_pages
from wiki_kb.toolkit.argument_types import Cursor, Limit, OptionalPath, Short, about, or_list, text_of
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import Reply, offset_of, paged

_MOST_KEYS = 50
_Keys = Annotated[Sequence[Short], Field(max_length=_MOST_KEYS), or_list(split_names)]
Where = Annotated[
    Sequence[Annotated[str, text_of(limits.QUERY_CHARS)]],
    Field(max_length=_MOST_KEYS),
    or_list(lambda text: [text]),
    about("Conditions on properties, all to hold: owner=Dana, due<2027-01-01, != <= > >=, or a bare key."),
]


class ListedPage(TypedDict):
    id: str
    title: str
    type: str
    status: str
    updated: str
    page_path: str
    fields: NotRequired[dict[str, Any]]


@tool(Effect.READ)
def wiki_list(
    call: Call,
    type: Annotated[Short, about("concept, entity or person.")] = "",
    status: Annotated[Short, about("draft, active or archived.")] = "",
    tag: Short = "",
    path: Annotated[OptionalPath, about("Only under this folder; raw lists sources.")] = "",
    limit: Limit = 200,
    cursor: Cursor = "",
    where: Where = (),
    sort: Annotated[Short, about("A key: due, or -due to descend.")] = "",
    fields: Annotated[
        _Keys, about("Keys to return. Also file.date, file.changed, file.backlinks, file.open_tasks.")
    ] = (),
) -> Reply[list[ListedPage]]:
    """List pages by their properties, in order of path or of `sort`. To find a page by its subject, use wiki_search."""
    only = page_filter(call, type, status, tag, path, where)
    sources = in_source_folder(filter_path(path))
    rows, total = list_pages(call, only, offset_of(cursor), limit + 1, sort, fields, sources=sources)
    return paged((_listed(*row) for row in rows), limit, cursor, total, skipped=True)


def _listed(row: PageRow, fields: dict[str, Any]) -> ListedPage:
    page = ListedPage(
        id=stem_of(row.path), title=row.title, type=row.type, status=row.status, updated=row.updated, page_path=row.path
    )
    return {**page, "fields": fields} if fields else page
