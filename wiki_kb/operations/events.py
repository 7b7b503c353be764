"""Adding evidence to a timeline, and keeping track of what the summary has taken in."""

from datetime import date

from wiki_kb.core.call import Call, errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats import page_edit
from wiki_kb.formats.dates import whole_date
from wiki_kb.formats.evidence import uncovered, with_coverage
from wiki_kb.formats.page import Page
from wiki_kb.storage.message import Action


def event_date(edit: Edit, typed: str) -> date:
    """Today if none is given. A time of day is dropped."""
    day = whole_date(typed.partition("T")[0] if typed[:1].isdigit() else typed) if typed else edit.today
    if day is None:
        raise InvalidInputError(f"Invalid date: {typed!r}. Write it as YYYY-MM-DD.")
    return day


def append_event(edit: Edit, page_id: str, entry: str, *, summary_holds: bool = False) -> str:
    """Returns the page's path."""
    page = edit.open(page_id)
    with errors_about(page.path):
        grown = page_edit.with_entry(page, entry)
        # It speaks for this event alone, so a summary that was stale stays so.
        edit.save(with_coverage(grown, None) if summary_holds and not uncovered(page) else grown)
    edit.change.record(Action.APPEND, page=page.path)
    return page.path


def warn_if_stale(call: Call, page: Page) -> bool:
    if stale := "page.stale_summary" in call.store.enabled_rules and page.status != "archived" and uncovered(page):
        call.warn(f"page.stale_summary: the timeline has {stale} event(s) newer than the summary. The timeline wins.")
    return bool(stale)
