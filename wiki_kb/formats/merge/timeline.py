"""Merging a page's timeline, entry by entry."""

import re
from collections import Counter
from collections.abc import Iterable

from wiki_kb.formats import page_edit
from wiki_kb.formats.diff import hunks
from wiki_kb.formats.encoding import unix_newlines
from wiki_kb.formats.markdown import trim
from wiki_kb.formats.merge.conflicts import Conflicts
from wiki_kb.formats.merge.text import merge_text
from wiki_kb.formats.page import TIMELINE, Page
from wiki_kb.formats.timeline import STANDARD_ENTRY, read_entries

_UPDATED = re.compile(rb"(?m)^updated: [\d-]{10}\r?\n")


def merge_timeline(base: Page, target: Page, page: Page, conflicts: Conflicts) -> Page:
    if base.part(TIMELINE) == target.part(TIMELINE):
        return page
    old, new, now = (Counter(entry.text for entry in each.entries) for each in (base, target, page))
    leaving, arriving = old - new, new - old
    if leaving - now:
        conflicts.add("that timeline entry")
    # What takes the place of each entry that leaves.
    successors: dict[str, list[str]] = {}
    if conflicts.keeps_both:
        arriving -= now - old
        for hunk in hunks(*([entry.text for entry in each.entries] for each in (base, target))):
            if hunk.start < hunk.end and leaving[edited := base.entries[hunk.start].text] and now[edited]:
                successors[edited] = [text for text in hunk.lines[: hunk.end - hunk.start] if arriving[text]]
                arriving -= Counter(successors[edited])
        old_lead, new_lead, lead = (trim(each.timeline_lead) for each in (base, target, page))
        page = _with_lead(page, merge_text(old_lead, new_lead, lead, conflicts))
    page = without_entries(page, leaving.elements(), successors)
    return page_edit.with_entry(page, *arriving.elements()) if arriving else page


def _with_lead(page: Page, lead: str) -> Page:
    if lead == trim(page.timeline_lead):
        return page
    entries = page.part(TIMELINE)[len(page.timeline_lead) :]
    return page_edit.with_timeline(page_edit.with_timeline_heading(page), trim(f"{lead}\n\n{entries}"))


def without_entries(page: Page, texts: Iterable[str], successors: dict[str, list[str]] | None = None) -> Page:
    """Of equal entries the last goes. One that the page lacks is passed over."""
    leaving, timeline = Counter(texts), page.part(TIMELINE)
    if not (leaving and page.entries):
        return page
    parts, end = [], len(timeline)
    for entry in reversed(page.entries):
        text = timeline[entry.start : end]
        if leaving[entry.text]:
            leaving[entry.text] -= 1
            replacing = successors.pop(entry.text, []) if successors else []
            text = "\n".join(replacing) + text[len(entry.text) :] if replacing else ""
        parts.append(text)
        end = entry.start
    kept = trim("".join([timeline[:end], *reversed(parts)]))
    return page if kept == timeline else page_edit.with_timeline(page, kept)


def appended_entry(before: bytes, after: bytes) -> str | None:
    """The entry, if adding one is all that was done. It parses neither page, so a long run of them is quick."""
    before, after = (_UPDATED.sub(b"", data, count=1) for data in (before, after))
    start = after.rfind(b"\n- **") + 1
    end = start + len(after) - len(before)
    if not 0 < start < end or after[:start] + after[end:] != before:
        return None
    try:
        text = unix_newlines(after[start:end].decode())
    except UnicodeDecodeError:
        return None
    entries = read_entries(text)
    return entries[0].text if len(entries) == 1 and STANDARD_ENTRY.match(text) else None
