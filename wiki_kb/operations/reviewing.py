"""Putting a draft through the quality gate, and repairing a page's form."""

from collections.abc import Sequence
from typing import TypedDict

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats import page_edit
from wiki_kb.formats.evidence import PROMOTED, uncovered, with_coverage
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.mend import with_sound_frontmatter, with_whole_skeleton
from wiki_kb.formats.timeline import timeline_entry
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.rejections import REJECTIONS, with_rejection
from wiki_kb.storage.message import Action

REVIEW_AGAIN = NextStep("wiki_review", condition="When that is mended")


class Verdict(TypedDict):
    status: str
    passed: bool
    feedback: list[str]
    message: str


def review_page(edit: Edit, page_id: str) -> Verdict:
    page = edit.page(edit.locate(page_id))
    if page.status != "draft":
        return _verdict(page.status, f"{page.path} is not a draft, so nothing changed.")
    page = edit.open(page.path)
    with errors_about(page.path):
        if feedback := gate_failures(page):
            edit.save(with_rejection(page, feedback))
            edit.change.record(Action.FAIL_REVIEW, page=page.path)
            step = NextStep("wiki_update", "and review it again", lead="Mend it with")
            return _verdict("draft", edit.caller.wording.phrase("It stays a draft.", step), feedback)
        page = page_edit.with_key(page_edit.with_key(page, "status", "active"), REJECTIONS, None)
        edit.save(page_edit.with_entry(page, timeline_entry(edit.today, PROMOTED, "wiki_review")))
    edit.change.record(Action.PASS_REVIEW, page=page.path)
    return _verdict("active", f"{page.path} is now active.")


def confirm_summary(edit: Edit, page_id: str) -> Verdict:
    page = edit.page(edit.locate(page_id))
    if uncovered(page):
        edit.save(with_coverage(edit.open(page.path), None))
    edit.change.record(Action.CONFIRM_SUMMARY, page=page.path)
    return _verdict(page.status, f"The summary of {page.path} counts as current.")


def _verdict(status: str, message: str, feedback: Sequence[str] = ()) -> Verdict:
    status = "active" if status == "unknown" else status
    return {"status": status, "passed": not feedback, "feedback": list(feedback), "message": message}


def mend_page(edit: Edit, path: str) -> bool:
    """Whether there was anything to mend."""
    before = edit.read(path)
    with errors_about(path):
        if problem := edit.file(path).problem:
            raise DamagedFileError(problem)
        page = with_sound_frontmatter(edit.page(path))
        page = with_whole_skeleton(page) if page.follows_schema else page
    edit.save(page)
    edit.change.record(Action.MEND, page=path)
    return edit.read(path) != before
