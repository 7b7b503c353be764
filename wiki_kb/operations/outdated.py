"""Telling readers and writers where the text above a timeline may have fallen behind."""

from collections.abc import Sequence
from functools import partial

from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.evidence import evidence, uncovered_events
from wiki_kb.formats.facts import facts_outdated, facts_restated, quoted_facts
from wiki_kb.formats.names import one_line
from wiki_kb.formats.page import SUMMARY, Page
from wiki_kb.formats.timeline import TimelineEntry
from wiki_kb.next_steps import NextStep
from wiki_kb.search.succession import successors_of

_EVENTS = 5
_EVENT_CHARS = 400


def event_lines(events: Sequence[TimelineEntry]) -> list[str]:
    """A line for each of the first few."""
    lines = [f"{event.date or ''} {one_line(event.event)}".strip()[:_EVENT_CHARS] for event in events[:_EVENTS]]
    return lines + ([f"And {len(events) - _EVENTS} more, in the timeline."] if len(events) > _EVENTS else [])


def superseded_by(call: Call, page: Page) -> str:
    """Empty during a first indexing too, which reading one page must not wait for."""
    return next(iter(successors_of(call.resolver, page.path, page.status)), "") if call.store.index.filled else ""


def warn_of_old_facts(edit: Edit, before: Page, page: Page, event: str = "", news: str = "") -> None:
    """Once the summary counts as current, nothing else points at a fact that still says what was true before.

    `news` is what the summary has just taken in.
    """
    outdated, restated = facts_outdated(page, before.part(SUMMARY), event), facts_restated(page, news)
    kept = set(before.facts).intersection(_stored(edit, before).facts) if outdated or restated else set()
    dropped = [fact for fact in outdated if fact in kept]
    touched = [fact for fact in restated if fact in kept and fact not in dropped]
    for facts, lead in (
        (dropped, "These key facts of {} have words that the summary has dropped"),
        (touched, "The event may touch these key facts of {}"),
    ):
        if facts:
            edit.last_checks.append(partial(_warn_of_facts, edit, page.path, lead, facts))


def _warn_of_facts(edit: Edit, path: str, lead: str, facts: Sequence[str]) -> None:
    """A later call of the same batch may have corrected them, or moved the page."""
    path = edit.change.renames.get(path, path)
    remaining = set(edit.page(path).facts) if edit.exists(path) else set()
    if facts := [fact for fact in facts if fact in remaining]:
        step = NextStep("wiki_update", lead="If one is no longer true, correct it with")
        edit.warn(f"{lead.format(path)}: {quoted_facts(facts)}.", step)


def warn_of_unseen_events(edit: Edit, before: Page) -> None:
    """For a writer who may not have read them."""
    if events := uncovered_events(before):
        earlier = {(event.date, event.event) for event in evidence(_stored(edit, before))}
        if unseen := [event for event in events if (event.date, event.event) in earlier]:
            edit.warn(
                f"The new summary of {before.path} also counts as covering {len(unseen)} earlier event(s). "
                f"Check them: {'; '.join(event_lines(unseen))}"
            )


def _stored(edit: Edit, page: Page) -> Page:
    """The page as it was before this batch, since a writer needs no warning of what it has just sent."""
    text = decode(edit.change.before[edit.change.moved_from.get(page.path, page.path)] or b"").text
    return page if text == page.text else Page(text, page.path)
