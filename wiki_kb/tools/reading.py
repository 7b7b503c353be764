"""Tools that read and list pages."""

from typing import Annotated, Any

from wiki_kb.core.call import Call
from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.evidence import uncovered
from wiki_kb.formats.names import stem_of
from wiki_kb.formats.page import FACTS, RELATIONS, SUMMARY, TIMELINE, Page
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.filters import page_filter
from wiki_kb.tools.kinds import Cursor, Limit, OptionalPath, PageId, Short, about
from wiki_kb.tools.past import read_page
from wiki_kb.tools.rejections import rejection_history
from wiki_kb.tools.replies import RESULT_CHARS, Reply, offset_of, paged, text_part, to_text
from wiki_kb.tools.sections import BODY, find_target

_PARTS = {"executive_summary": SUMMARY, "key_facts": FACTS, "relations": RELATIONS, "timeline": TIMELINE}
_LABEL_CHARS = 1_000


@tool(Effect.READ)
def wiki_get(
    call: Call,
    page_id: PageId,
    section: Annotated[Short, about("Only this: summary, facts, relations, timeline, body, or a heading.")] = "",
    as_of: Annotated[Short, about("A date, time or commit: the page as it was then.")] = "",
    cursor: Cursor = "",
) -> Reply:
    """Read a page: summary, facts, relations and timeline. Pass its `content_hash` to wiki_update."""
    page, data = read_page(call, page_id, as_of)
    path = page.path
    result: dict[str, Any] = {"title": page.title[:_LABEL_CHARS], "type": page.type[:_LABEL_CHARS], "page_path": path}
    if section or cursor:
        return _one_section(page, result, section or BODY, cursor, content_hash(data))
    if stale := "page.stale_summary" in call.store.enabled_rules and page.status != "archived" and uncovered(page):
        call.warn(f"page.stale_summary: the timeline has {stale} event(s) newer than the summary. The timeline wins.")
    result |= {
        "stale_summary": bool(stale),
        "frontmatter": page.frontmatter.values,
        **{key: page.part(role) for key, role in _PARTS.items()},
        "content_hash": content_hash(data),
        "rejection_history": rejection_history(call, page),
        "raw_body": page.body,
    }
    return Reply(_within_limit(call, result))


def _one_section(page: Page, result: dict[str, Any], name: str, cursor: str, page_hash: str) -> Reply:
    if name.lower() in ("raw_body", "frontmatter"):
        title = name.lower()
        text = page.body if title == "raw_body" else page.text[page.frontmatter.start : page.frontmatter.end]
    else:
        target = find_target(page, name, may_create=False)
        title, text = target.name, target.text(page)
    part, next_cursor = text_part(text, cursor, RESULT_CHARS - 3 * _LABEL_CHARS)
    result |= {"section": title[:_LABEL_CHARS], "content": part}
    # A writer who has seen only part of a section must not replace the whole of it unchallenged.
    if len(part) == len(text):
        result["content_hash"] = page_hash
    return Reply(result, next_cursor=next_cursor)


def _within_limit(call: Call, result: dict[str, Any]) -> dict[str, Any]:
    sizes = {key: len(to_text(value)) for key, value in result.items()}
    left_out = []
    for key in ["raw_body", *sorted([*_PARTS, "frontmatter", "rejection_history"], key=lambda key: -sizes[key])]:
        if sum(sizes.values()) > RESULT_CHARS:
            del result[key], sizes[key]
            left_out.append(key)
    if left_out:
        call.warn(
            f"The page is too long for one reply, so these are left out: {', '.join(left_out)}. "
            f"Call wiki_get with `section` (such as {left_out[-1]!r}), and follow `next_cursor`."
        )
    return result


@tool(Effect.READ)
def wiki_list(
    call: Call,
    type: Annotated[Short, about("concept, entity or person.")] = "",
    status: Annotated[Short, about("draft, active or archived.")] = "",
    tag: Short = "",
    path: Annotated[OptionalPath, about("Only under this folder.")] = "",
    limit: Limit = 200,
    cursor: Cursor = "",
) -> Reply:
    """List pages in order of path. To find a page by its subject, use wiki_search."""
    condition, parameters = page_filter(call, type, status, tag, path)
    pages = f"FROM pages WHERE kind = 'page' AND {condition}"
    total = call.db.execute(f"SELECT count(*) {pages}", parameters).fetchone()[0]
    rows = call.db.execute(f"SELECT * {pages} ORDER BY path LIMIT 1000 OFFSET ?", (*parameters, offset_of(cursor)))
    items = (
        {
            "id": stem_of(row["path"]),
            **{key: row[key] for key in ("title", "type", "status", "updated")},
            "page_path": row["path"],
        }
        for row in rows.fetchall()
    )
    return paged(items, limit, cursor, total, skipped=True)
