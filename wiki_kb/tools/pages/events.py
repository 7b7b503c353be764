"""Tools that add to a timeline and review a page."""

from typing import Annotated, TypedDict

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.formats.markdown import trim
from wiki_kb.formats.timeline import timeline_entry
from wiki_kb.operations.events import NewTruth, append_event, event_date
from wiki_kb.operations.reviewing import Verdict, confirm_summary, review_page
from wiki_kb.toolkit.argument_types import Content, PageId, Short, Source, about, text_of
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import ECHO_CHARS, cut

Fact = Annotated[str, text_of(limits.EVENT_CHARS)]


class Appended(TypedDict):
    page_path: str
    timeline_entry: str
    content_hash: str


@tool(Effect.WRITE)
def wiki_append_timeline(
    edit: Edit,
    page_id: PageId,
    event: Annotated[str, text_of(limits.EVENT_CHARS, 1), about("What happened. For a change, from what to what.")],
    source: Source = "",
    date: Annotated[Short, about("YYYY-MM-DD; today by default.")] = "",
    summary_holds: Annotated[bool, about("The summary stays true. May go with `fact`.")] = False,
    summary: Annotated[Content, about("Else the whole new summary.")] = "",
    fact: Annotated[Fact, about("A key fact to add.")] = "",
    replaces_fact: Annotated[Fact, about("Words of the key fact that is no longer true. It goes.")] = "",
) -> Appended:
    """Record something learnt: a dated event in a page's timeline, with what is now true."""
    entry = timeline_entry(event_date(edit, date), trim(event), source)
    truth = NewTruth(summary.strip(), summary_holds, fact, replaces_fact, source)
    path = append_event(edit, page_id, event, entry, truth)
    return {"page_path": path, "timeline_entry": cut(entry, ECHO_CHARS), "content_hash": edit.hash_of(path)}


@tool(Effect.WRITE)
def wiki_review(
    edit: Edit,
    page_id: PageId,
    summary_holds: Annotated[bool, about("Instead, confirm that newer events leave the summary true.")] = False,
) -> Verdict:
    """Promote a draft to active. It needs a summary of 50 characters or more, and 2 key facts or more."""
    return confirm_summary(edit, page_id) if summary_holds else review_page(edit, page_id)
