"""Adding evidence to a timeline, and keeping track of what the summary has taken in."""

import re
from dataclasses import dataclass
from datetime import date

from wiki_kb.core.call import Call, errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats import page_edit
from wiki_kb.formats.citations import page_source
from wiki_kb.formats.dates import whole_date
from wiki_kb.formats.evidence import uncovered, with_coverage
from wiki_kb.formats.facts import with_fact_replaced
from wiki_kb.formats.names import fold, one_line, words
from wiki_kb.formats.page import FACTS, SUMMARY, Page
from wiki_kb.formats.timeline import split_source, with_source
from wiki_kb.operations.outdated import warn_of_old_facts, warn_of_unseen_events
from wiki_kb.operations.updating import as_bullets, with_part
from wiki_kb.storage.message import Action

# A T that is part of a word, as in OCT or 4TH, starts no time.
_TIME_OF_DAY = re.compile(r"(?<![A-Za-z])T(?![A-Za-z]).*")


def event_date(edit: Edit, typed: str) -> date:
    """Today if none is given. A time of day is dropped."""
    day = whole_date(_TIME_OF_DAY.sub("", typed)) if typed else edit.today
    if day is None:
        raise InvalidInputError(f"Invalid date: {typed!r}. Write it as YYYY-MM-DD.")
    return day


@dataclass(frozen=True)
class NewTruth:
    """What an event does to the text above the timeline."""

    summary: str = ""
    summary_holds: bool = False
    fact: str = ""
    # With no `fact`, this one is removed.
    replaces_fact: str = ""
    # The event's, which is also that of the new summary and fact.
    source: str = ""


def append_event(edit: Edit, page_id: str, event: str, entry: str, truth: NewTruth) -> str:
    """`entry` is the event as the timeline holds it. Returns the page's path."""
    if truth.summary and truth.summary_holds:
        raise InvalidInputError("Pass a new `summary`, or `summary_holds` if the old one stays true, but not both.")
    before = edit.open(page_id)
    with errors_about(before.path):
        page = page_edit.with_entry(before, entry)
        fact = _cited(page, truth.fact, truth.source)
        # Without a blank line, the source would join a table, a list or a quotation that ends the summary.
        summary = _cited(page, truth.summary, truth.source, gap="\n")
        if truth.replaces_fact:
            page = with_fact_replaced(page, truth.replaces_fact, fact)
        elif fact and fold(truth.fact) not in map(fold, page.facts):
            page = with_part(edit, page, FACTS, as_bullets([fact]), append=True)
        if summary:
            page = with_part(edit, page, SUMMARY, summary, append=False)
            warn_of_unseen_events(edit, before)
        # `summary_holds` speaks for this event alone, so a summary that was stale stays so.
        is_covered = truth.summary or (truth.summary_holds and not uncovered(before))
        if is_covered:
            # A caller who has named the fact that goes has looked at the others.
            warn_of_old_facts(edit, before, page, event, "" if truth.replaces_fact else f"{event}\n{truth.fact}")
        edit.save(with_coverage(page, None) if is_covered else page)
    edit.change.record(Action.APPEND, page=page.path)
    return page.path


def _cited(page: Page, text: str, source: str, gap: str = "") -> str:
    """Text with no source of its own is cited to the page's, which may say the opposite."""
    is_needed = words(text) and page_source(page) not in ("", one_line(source)) and not split_source(text)[1]
    return with_source(text + gap, source) if is_needed and source.strip() else text


def warn_if_stale(call: Call, page: Page) -> bool:
    if stale := "page.stale_summary" in call.store.enabled_rules and page.status != "archived" and uncovered(page):
        call.warn(f"page.stale_summary: the timeline has {stale} event(s) newer than the summary. The timeline wins.")
    return bool(stale)
