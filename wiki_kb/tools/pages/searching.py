"""Tools that find pages."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.formats.sources import in_source_folder
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.filters import filter_path, page_filter
from wiki_kb.operations.searching import Hit, Question, searching
from wiki_kb.search.context import ContextPassage
from wiki_kb.toolkit.argument_types import Cursor, Limit, OptionalPath, Short, about, or_list, text_of
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import RESULT_CHARS, Reply, offset_of, paged
from wiki_kb.tools.pages.listing import Where

QueryText = Annotated[str, text_of(limits.QUERY_CHARS, 1), about('Words or a whole question. "Quote" an exact phrase.')]
_MOST_WORDINGS = 8
_Also = Annotated[
    Sequence[Annotated[str, text_of(limits.QUERY_CHARS)]],
    Field(max_length=_MOST_WORDINGS),
    or_list(lambda text: [text]),
    about("Other wordings or languages."),
]
_Since = Annotated[Short, about("2026-04-12, 2026-04, last week.")]
_AsOf = Annotated[Short, about("Ignore what is dated later.")]
_Sources = Annotated[bool, about("Also search raw/: documents and imported chats.")]
# A token is estimated at no more than three and a half characters, so this many fit a reply.
_MOST_TOKENS = RESULT_CHARS * 2 // 7


@tool(Effect.READ)
def wiki_search(
    call: Call,
    query: QueryText,
    type: Short = "",
    status: Short = "",
    tag: Short = "",
    path: Annotated[OptionalPath, about("Only under this folder.")] = "",
    limit: Limit = 10,
    cursor: Cursor = "",
    where: Where = (),
    since: _Since = "",
    until: Short = "",
    as_of: _AsOf = "",
    also: _Also = (),
    sources: _Sources = False,
) -> Reply[list[Hit]]:
    """Search all pages, best first. Do this before creating a page. For an answer, use wiki_context."""
    question = Question(also, since, until, as_of, sources or in_source_folder(filter_path(path)))
    with searching(call, query, page_filter(call, type, status, tag, path, where), question) as search:
        page = paged(search.hits(offset_of(cursor)), limit, cursor, skipped=True)
        if not cursor:
            search.advise(found=bool(page.result))
    return Reply(page.result, next_cursor=page.next_cursor, backend=search.backend, window=search.window)


@tool(Effect.READ)
def wiki_context(
    call: Call,
    query: QueryText,
    max_tokens: Annotated[int, Field(ge=50)] = 2_000,
    type: Short = "",
    status: Short = "",
    tag: Short = "",
    path: OptionalPath = "",
    where: Where = (),
    since: Short = "",
    until: Short = "",
    as_of: Short = "",
    also: _Also = (),
    sources: _Sources = False,
) -> Reply[list[ContextPassage]]:
    """Get the passages that answer a question, with paths and sources. Newer events overrule a `stale` one."""
    question = Question(also, since, until, as_of, sources or in_source_folder(filter_path(path)))
    with searching(call, query, page_filter(call, type, status, tag, path, where), question) as search:
        passages, left_out = search.passages(min(max_tokens, _MOST_TOKENS))
        search.advise(found=bool(passages or left_out))
    if left_out and not passages:
        call.warn("No passage fits in max_tokens. Raise it.", NextStep("wiki_search", lead="Or use"))
    return Reply(passages, total=len(passages) + left_out, backend=search.backend, window=search.window)
