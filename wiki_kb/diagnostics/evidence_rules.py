"""Rules about a timeline's evidence, and the summary above it."""

from collections.abc import Iterator

from wiki_kb import limits
from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.rule import PER_PAGE, Finding, Fix, Severity, rule, update
from wiki_kb.formats.evidence import evidence, uncovered, uncovered_events
from wiki_kb.formats.facts import facts_touched_by, quoted_facts
from wiki_kb.formats.names import fold, one_line
from wiki_kb.formats.page import Page


@rule("page.unsourced_event", Severity.HINT, "page")
def unsourced_event(context: RuleContext, page: Page) -> Iterator[Finding]:
    """An event has no source, so it cannot be checked. The timeline only grows: tell it again, with its source."""
    unsourced = [entry for entry in evidence(page) if entry.date and not entry.source] if page.follows_schema else []
    for entry in [entry for entry in unsourced if 0 < len(entry.event) <= limits.EVENT_CHARS][:PER_PAGE]:
        arguments = {"page_id": page.path, "event": entry.event, "date": str(entry.date)}
        fix = Fix("Tell it again with its source.", "wiki_append_timeline", arguments, needs=["source"])
        message = f"The event of {entry.date} in {page.title!r} has no source: {one_line(entry.event)[:80]}"
        yield Finding(message, [fix], f"{entry.date} {fold(entry.event)}")


@rule("page.stale_summary", Severity.WARNING, "page")
def stale_summary(context: RuleContext, page: Page) -> Iterator[Finding]:
    """The timeline has gained evidence since the summary was last rewritten. Where they disagree, the timeline wins."""
    if page.status != "archived" and (count := uncovered(page)):
        fixes = [
            update(page, "Rewrite the summary in the light of the timeline.", "summary"),
            Fix(
                "Or confirm that it still holds.",
                "wiki_review",
                {"page_id": page.path, "summary_holds": True},
                label="Confirm that it still holds",
            ),
        ]
        message = f"The timeline of {page.title!r} has {count} event(s) newer than its summary."
        if facts := facts_touched_by(page, [entry.event for entry in uncovered_events(page)]):
            message += f" Check these key facts too: {quoted_facts(facts)}."
        yield Finding(message, fixes)
