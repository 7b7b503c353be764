"""Tools that find pages."""

from typing import Annotated

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.filters import page_filter
from wiki_kb.operations.searching import Hit, searching
from wiki_kb.search.context import ContextPassage
from wiki_kb.toolkit.argument_types import Cursor, Limit, OptionalPath, Short, about, text_of
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import RESULT_CHARS, Reply, offset_of, paged

QueryText = Annotated[str, text_of(limits.QUERY_CHARS, 1), about('Words or a whole question. "Quote" an exact phrase.')]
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
) -> Reply[list[Hit]]:
    """Search all pages, best first. Do this before answering from memory, and before creating a page."""
    with searching(call, query, page_filter(call, type, status, tag, path)) as search:
        page = paged(search.hits(offset_of(cursor)), limit, cursor, skipped=True)
    if page.result and not cursor:
        search.warn_of_unknown_words()
    return Reply(page.result, next_cursor=page.next_cursor, backend=search.backend)


@tool(Effect.READ)
def wiki_context(
    call: Call, query: QueryText, max_tokens: Annotated[int, Field(ge=50)] = 2_000
) -> Reply[list[ContextPassage]]:
    """Get the passages that answer a question, from all pages, each with its path and source, within max_tokens."""
    with searching(call, query) as search:
        passages, left_out = search.passages(min(max_tokens, _MOST_TOKENS))
    if passages:
        search.warn_of_unknown_words()
    elif left_out:
        call.warn("No passage fits in max_tokens. Raise it.", NextStep("wiki_search", lead="Or use"))
    return Reply(passages, total=len(passages) + left_out, backend=search.backend)
