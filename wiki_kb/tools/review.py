"""The tool that promotes a draft."""

from typing import Annotated, Any

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.formats import page_edit
from wiki_kb.formats.evidence import PROMOTED, uncovered, with_coverage
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.timeline import timeline_entry
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import PageId, about
from wiki_kb.tools.rejections import REJECTIONS, with_rejection


@tool(Effect.WRITE)
def wiki_review(
    edit: Edit,
    page_id: PageId,
    summary_holds: Annotated[bool, about("Instead, confirm that newer events leave the summary true.")] = False,
) -> dict[str, Any]:
    """Promote a draft to active. It needs a summary of 50 characters or more, and 2 key facts or more."""
    page = edit.page(edit.locate(page_id))
    status = "active" if page.status == "unknown" else page.status
    if summary_holds:
        if uncovered(page):
            edit.save(with_coverage(edit.open(page.path), None))
        edit.change.summary = f"summary confirmed: {page.path}"
        return _verdict(status, [], f"The summary of {page.path} counts as current.")
    if status != "draft":
        return _verdict(status, [], f"{page.path} is not a draft, so nothing changed.")
    page = edit.open(page.path)
    with errors_about(page.path):
        if feedback := gate_failures(page):
            edit.save(with_rejection(page, feedback))
            edit.change.summary = f"review failed: {page.path}"
            return _verdict("draft", feedback, "It stays a draft. Mend it with wiki_update, then review it again.")
        page = page_edit.with_key(page_edit.with_key(page, "status", "active"), REJECTIONS, None)
        edit.save(page_edit.with_entry(page, timeline_entry(edit.today, PROMOTED, "wiki_review")))
    edit.change.summary = f"review passed: {page.path}"
    return _verdict("active", [], f"{page.path} is now active.")


def _verdict(status: str, feedback: list[str], message: str) -> dict[str, Any]:
    return {"status": status, "passed": not feedback, "feedback": feedback, "message": message}
