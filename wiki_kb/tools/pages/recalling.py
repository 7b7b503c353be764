"""Tools that tell what is going on, across pages."""

from typing import Annotated

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.formats.periods import window_of
from wiki_kb.operations.brief import DEFAULT_TOKENS, FEWEST_TOKENS, brief
from wiki_kb.operations.filters import page_filter
from wiki_kb.operations.timeline import Event, count_events, events_about, newest_events, only_page
from wiki_kb.toolkit.argument_types import Cursor, Limit, OptionalPath, Short, about, text_of
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import Reply, offset_of, paged

# More than a reply holds.
_MOST_EVENTS = 1_000
# As many as fit a lean reply in any script.
_MOST_TOKENS = 8_000


@tool(Effect.READ)
def wiki_brief(
    call: Call,
    max_tokens: Annotated[int, Field(ge=FEWEST_TOKENS)] = DEFAULT_TOKENS,
    path: Annotated[OptionalPath, about("Only this folder.")] = "",
) -> str:
    """Call this first in a conversation: pinned pages, the vault's rules, recent events and changes, open tasks."""
    return brief(call, min(max_tokens, _MOST_TOKENS), path)


@tool(Effect.READ)
def wiki_timeline(
    call: Call,
    since: Annotated[Short, about("A day, month or year, 7d, or 'last week'.")] = "",
    until: Short = "",
    page_id: OptionalPath = "",
    path: OptionalPath = "",
    tag: Short = "",
    query: Annotated[str, text_of(limits.QUERY_CHARS), about("Only events with these words.")] = "",
    limit: Limit = 50,
    cursor: Cursor = "",
) -> Reply[list[Event]]:
    """List what happened: events and dated notes across pages, by their own date, newest first."""
    window, only = window_of(since, until), page_filter(call, tag=tag, path=path)
    if page_id:
        only = only_page(only, call.locate(page_id))
    if query:
        page = paged(events_about(call, window, only, query), limit, cursor)
    else:
        events = newest_events(call, window, only, min(limit + 1, _MOST_EVENTS), offset_of(cursor))
        page = paged(events, limit, cursor, count_events(call, window, only), skipped=True)
    return Reply(page.result, page.total, page.next_cursor, window=window.described() or None)
