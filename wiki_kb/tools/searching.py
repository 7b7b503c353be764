"""Tools that find pages."""

from itertools import islice
from typing import Annotated

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.index.cache import transaction
from wiki_kb.search import context
from wiki_kb.search.candidates import EVERY_PAGE, Filter
from wiki_kb.search.query import Query
from wiki_kb.search.ranking import Ranking
from wiki_kb.search.similarity import Similar
from wiki_kb.search.snippets import snippet, why
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.filters import page_filter
from wiki_kb.tools.kinds import Cursor, Limit, OptionalPath, Short, about, text_of
from wiki_kb.tools.replies import RESULT_CHARS, Reply, offset_of, paged

QueryText = Annotated[str, text_of(limits.QUERY_CHARS, 1), about('Words or a whole question. "Quote" an exact phrase.')]
# A token is estimated at no more than three and a half characters, so this many fit a reply.
_MOST_TOKENS = RESULT_CHARS * 2 // 7


def _warn_of_unknown_words(call: Call, asked: Query, similar: list[Similar]) -> None:
    """Hits on the rest of a question look like answers, when the store may only have another word for its subject."""
    if not any(page.convincing for page in similar) and (unknown := asked.unknown_words):
        call.warn(
            f"No page has the word(s) {', '.join(unknown[:5])}. If these hits miss, try synonyms or another language."
        )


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
) -> Reply:
    """Search all pages, best first. Do this before answering from memory, and before creating a page."""
    condition, parameters = page_filter(call, type, status, tag, path)
    offset = offset_of(cursor)
    similar, backend = call.store.search.similar(call.db, query, call.warn)
    with transaction(call.db):  # One view of the cache, whatever other processes write meanwhile.
        asked = Query(call.db, query)
        ranking = Ranking(call.resolver, asked, Filter(condition, tuple(parameters)), similar)
        hits = (
            {
                "title": hit.title,
                "type": hit.type,
                "page_path": hit.path,
                "summary": hit.summary,
                "kind": hit.kind,
                "snippet": snippet(hit, asked),
                "score": round(hit.score, 4),
                "why": why(hit, asked),
            }
            for hit in islice(ranking.hits(), offset, None)
        )
        page = paged(hits, limit, cursor, skipped=True)
    if page.result and not cursor:
        _warn_of_unknown_words(call, asked, similar)
    return Reply(page.result, next_cursor=page.next_cursor, backend=backend)


@tool(Effect.READ)
def wiki_context(call: Call, query: QueryText, max_tokens: Annotated[int, Field(ge=50)] = 2_000) -> Reply:
    """Get the passages that answer a question, from all pages, each with its path and source, within max_tokens."""
    similar, backend = call.store.search.similar(call.db, query, call.warn)
    with transaction(call.db):
        asked = Query(call.db, query)
        ranking = Ranking(call.resolver, asked, EVERY_PAGE, similar)
        passages, left_out = context.gather(ranking.hits(), min(max_tokens, _MOST_TOKENS))
    if passages:
        _warn_of_unknown_words(call, asked, similar)
    elif left_out:
        call.warn("No passage fits in max_tokens. Raise it, or call wiki_search.")
    return Reply(passages, total=len(passages) + left_out, backend=backend)
