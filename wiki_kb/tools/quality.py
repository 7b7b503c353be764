"""The quality gate, and the record of the times that a page failed it."""

import json
from datetime import datetime

from wiki_kb.calls import Call
from wiki_kb.formats import page_edit
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.names import one_line, stem_of, without_extension
from wiki_kb.formats.page import SUMMARY, Page

SUMMARY_CHARS = 50
KEY_FACTS = 2
REJECTIONS = "rejections"
_KEPT = 5


def shortfalls(page: Page) -> list[str]:
    """What keeps a page from being active."""
    missing = []
    if (length := len(one_line(page.part(SUMMARY)))) < SUMMARY_CHARS:
        missing.append(f"The summary has {length} characters and needs {SUMMARY_CHARS} or more")
    if (count := len(page.facts)) < KEY_FACTS:
        missing.append(f"Key Facts has {count} list item{'' if count == 1 else 's'} and needs {KEY_FACTS} or more")
    return missing


def with_rejection(page: Page, feedback: list[str]) -> Page:
    record = f"{datetime.now().isoformat(timespec='seconds')} | {'; '.join(feedback)}"
    return page_edit.with_key(page, REJECTIONS, [*_records(page), record][-_KEPT:])


def rejection_history(call: Call, page: Page) -> list[dict[str, str]]:
    """Newest first."""
    history = _from_original(call, page) if page.status == "draft" else []
    for record in _records(page):
        timestamp, _, feedback = record.partition(" | ")
        history.append({"timestamp": timestamp, "feedback": feedback})
    return history[::-1][:_KEPT]


def _records(page: Page) -> list[str]:
    records = page.frontmatter.get(REJECTIONS)
    return list(map(as_text, records)) if isinstance(records, list) else []


def _from_original(call: Call, page: Page) -> list[dict[str, str]]:
    """The original wiki-kb kept rejections in a file of its own, under the page id as it was typed."""
    try:
        feedback = json.loads((call.store.folder.root / ".wiki_feedback.json").read_bytes())
        page_ids = dict.fromkeys((stem_of(page.path), without_extension(page.path), page.path))
        records = [record for page_id in page_ids for record in feedback.get(page_id, [])]
        return [{key: str(record[key]) for key in ("timestamp", "feedback")} for record in records]
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return []
