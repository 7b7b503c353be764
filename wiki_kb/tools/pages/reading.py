"""The tool that reads a page."""

from typing import Annotated, NotRequired, TypedDict, cast

from wiki_kb.core.call import Call
from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.evidence import unchecked_events, uncovered_events
from wiki_kb.formats.page import FACTS, RELATIONS, SUMMARY, TIMELINE
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.events import warn_if_stale
from wiki_kb.operations.history import read_page
from wiki_kb.operations.outdated import event_lines, superseded_by
from wiki_kb.operations.rejections import Rejection, rejection_history
from wiki_kb.operations.sections import BODY, OutlineItem, page_outline, read_section
from wiki_kb.toolkit.argument_types import Cursor, PageId, Short, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import RESULT_CHARS, Reply, paged, size_of, text_part

_LABEL_CHARS = 1_000
_OPTIONAL_PARTS = ("executive_summary", "key_facts", "relations", "timeline", "frontmatter", "rejection_history")


class PageHead(TypedDict):
    title: str
    type: str
    page_path: str
    superseded_by: NotRequired[str]


class WholePage(PageHead):
    """The parts that are not required are left out of a page that is too long."""

    stale_summary: bool
    frontmatter: NotRequired[dict[str, object]]
    executive_summary: NotRequired[str]
    key_facts: NotRequired[str]
    relations: NotRequired[str]
    timeline: NotRequired[str]
    content_hash: str
    rejection_history: NotRequired[list[Rejection]]
    raw_body: NotRequired[str]
    # Where the timeline is left out, as for one section.
    newer_events: NotRequired[list[str]]
    latest_events: NotRequired[list[str]]


class OneSection(PageHead):
    section: str
    content: str
    content_hash: NotRequired[str]
    # Beside any text above the timeline, while the summary is stale.
    stale: NotRequired[bool]
    newer_events: NotRequired[list[str]]
    # In their place, where the page keeps no record of what its summary covers.
    latest_events: NotRequired[list[str]]


class Outline(PageHead):
    outline: list[OutlineItem]
    chars: int
    content_hash: str


@tool(Effect.READ)
def wiki_get(
    call: Call,
    page_id: PageId,
    section: Annotated[
        Short, about("Only this: summary, facts, relations, timeline, body, raw_file, or a heading.")
    ] = "",
    as_of: Annotated[Short, about("A date, time or commit: the page as it was then.")] = "",
    cursor: Cursor = "",
    outline: Annotated[bool, about("Only its headings, with their sizes.")] = False,
) -> Reply[WholePage] | Reply[OneSection] | Reply[Outline]:
    """Read a page: summary, facts, relations and timeline. Pass its `content_hash` to wiki_update."""
    page, data = read_page(call, page_id, as_of)
    head = PageHead(title=page.title[:_LABEL_CHARS], type=page.type[:_LABEL_CHARS], page_path=page.path)
    if successor := "" if as_of else superseded_by(call, page):
        head["superseded_by"] = successor
    if outline:
        items = page_outline(page)
        part_of_it = paged(items, len(items), cursor, reserve=3 * _LABEL_CHARS)
        return part_of_it.holding(
            Outline(**head, outline=part_of_it.result, chars=len(page.text), content_hash=content_hash(data))
        )
    newer, latest = event_lines(uncovered_events(page)), event_lines(unchecked_events(page))
    room = RESULT_CHARS - 3 * _LABEL_CHARS - size_of(newer + latest)
    # A lean page is its body alone, so one that is too long simply comes in parts.
    if section or cursor or (call.caller.lean and size_of([page.frontmatter.values, page.body]) > room):
        title, text = read_section(page, section or ("raw_body" if call.caller.lean else BODY))
        part, next_cursor = text_part(text, cursor, room)
        one = cast(OneSection, {**head, "section": title[:_LABEL_CHARS], "content": part})
        # A writer who has seen only part of a section must not replace the whole of it unchallenged.
        if len(part) == len(text):
            one["content_hash"] = content_hash(data)
        if title != "frontmatter" and not (page.timeline and title == page.timeline.title):
            if newer:
                one["stale"], one["newer_events"] = True, newer
            elif latest:
                one["latest_events"] = latest
        return Reply(one, next_cursor=next_cursor)
    whole: WholePage = {
        **cast(WholePage, head),
        "stale_summary": warn_if_stale(call, page),
        "frontmatter": page.frontmatter.values,
        "executive_summary": page.part(SUMMARY),
        "key_facts": page.part(FACTS),
        "relations": page.part(RELATIONS),
        "timeline": page.part(TIMELINE),
        "content_hash": content_hash(data),
        "rejection_history": rejection_history(call, page),
        "raw_body": page.body,
    }
    if call.caller.lean:
        return Reply(whole)
    whole = _within_limit(call, whole)
    if newer and "timeline" not in whole:
        whole["newer_events"] = newer
    if latest and "timeline" not in whole:
        whole["latest_events"] = latest
    return Reply(whole)


def _within_limit(call: Call, page: WholePage) -> WholePage:
    sizes = {key: size_of(value) for key, value in page.items()}
    left_out = []
    for key in ["raw_body", *sorted(_OPTIONAL_PARTS, key=lambda key: -sizes[key])]:
        if sum(sizes.values()) > RESULT_CHARS:
            del sizes[key]
            left_out.append(key)
    if left_out:
        call.warn(
            f"The page is too long for one reply, so these are left out: {', '.join(left_out)}.",
            NextStep("wiki_get", f"with `section` (such as {left_out[-1]!r}), and follow `next_cursor`"),
            NextStep("wiki_get", "and `outline`", lead="List its headings with"),
        )
    return cast(WholePage, {key: value for key, value in page.items() if key in sizes})
