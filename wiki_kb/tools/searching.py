"""Tools that find pages."""

from typing import Annotated

from wiki_kb import limits
from wiki_kb.calls import Call
from wiki_kb.search.analysis import plain, terms
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.filters import page_filter
from wiki_kb.tools.kinds import Cursor, Limit, OptionalPath, Short, about, text_of
from wiki_kb.tools.replies import Reply, offset_of, paged

Query = Annotated[str, text_of(limits.QUERY_CHARS, 1), about('Words or a whole question. "Quote" an exact phrase.')]


@tool(Effect.READ)
def wiki_search(
    call: Call,
    query: Query,
    type: Short = "",
    status: Short = "",
    tag: Short = "",
    path: Annotated[OptionalPath, about("Only under this folder.")] = "",
    limit: Limit = 10,
    cursor: Cursor = "",
) -> Reply:
    """Search all pages, best first. Do this before answering from memory, and before creating a page."""
    condition, parameters = page_filter(call, type, status, tag, path)
    wanted = list(dict.fromkeys(terms(query, query=True)))
    rows = call.db.execute(
        "SELECT pages.*, -bm25(text, 3, 1) AS score FROM text JOIN pages ON doc = text.rowid "
        f"WHERE text MATCH ? AND {condition} ORDER BY score DESC, path LIMIT ? OFFSET ?",
        (" OR ".join(f'"{term}"' for term in wanted) or '""', *parameters, min(limit, 1000) + 1, offset_of(cursor)),
    )
    hits = (
        {
            **{key: row[key] for key in ("title", "type", "summary", "kind", "score")},
            "page_path": row["path"],
            "snippet": max(
                call.page(row["path"]).body.split("\n"), key=lambda line: sum(t in plain(line) for t in wanted)
            )[:300],
            "why": "words match",
        }
        for row in rows.fetchall()
    )
    page = paged(hits, limit, cursor, skipped=True)
    return Reply(page.result, next_cursor=page.next_cursor, backend="local")
