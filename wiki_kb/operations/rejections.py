"""The record of the times that a page failed the quality gate."""

import json
from datetime import datetime
from typing import TypedDict

from wiki_kb.core.call import Call
from wiki_kb.formats import page_edit
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.names import stem_of, without_extension
from wiki_kb.formats.page import Page

REJECTIONS = "rejections"
_KEPT = 5


class Rejection(TypedDict):
    timestamp: str
    feedback: str


def with_rejection(page: Page, feedback: list[str]) -> Page:
    record = f"{datetime.now().isoformat(timespec='seconds')} | {'; '.join(feedback)}"
    return page_edit.with_key(page, REJECTIONS, [*_records(page), record][-_KEPT:])


def rejection_history(call: Call, page: Page) -> list[Rejection]:
    """Newest first."""
    history = _from_original(call, page) if page.status == "draft" else []
    for record in _records(page):
        timestamp, _, feedback = record.partition(" | ")
        history.append({"timestamp": timestamp, "feedback": feedback})
    return history[::-1][:_KEPT]


def _records(page: Page) -> list[str]:
    records = page.frontmatter.get(REJECTIONS)
    return list(map(as_text, records)) if isinstance(records, list) else []


def _from_original(call: Call, page: Page) -> list[Rejection]:
    """The original wiki-kb kept rejections in a file of its own, under the page id as it was typed."""
    try:
        feedback = json.loads((call.store.folder.root / ".wiki_feedback.json").read_bytes())
        page_ids = dict.fromkeys((stem_of(page.path), without_extension(page.path), page.path))
        records = [record for page_id in page_ids for record in feedback.get(page_id, [])]
        return [Rejection(timestamp=str(each["timestamp"]), feedback=str(each["feedback"])) for each in records]
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return []
