"""The buttons that approve a draft and apply a fix."""

import hashlib
import json

from wiki_kb.catalog import TOOLS, call_tool
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import run_read, run_write
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.rule import Fix
from wiki_kb.diagnostics.stored import StoredFinding
from wiki_kb.errors import ConflictError
from wiki_kb.operations.findings import current_causes
from wiki_kb.operations.reviewing import Verdict, review_page
from wiki_kb.toolkit.declare import Effect
from wiki_kb.toolkit.replies import shown_warnings
from wiki_kb.web.view import WEB, Notice, Parameters, View, check, notice_of, url


def review(store: Store, form: Parameters) -> Notice | View:
    def as_shown(edit: Edit) -> Verdict:
        if edit.hash_of(path := edit.locate(form["id"])) != form["hash"] and edit.page(path).status == "draft":
            raise ConflictError(f"Nothing was approved: {path} has changed since you opened it.")
        return review_page(edit, path)

    check("wiki_review", page_id=form["id"])
    try:
        outcome = run_write(store, WEB, as_shown)
    except ConflictError as error:
        links = {"Read it again": url("page", id=form["id"]), "See what changed": url("history", id=form["id"])}
        return View("error", {"code": error.code, "message": error.worded(WEB.wording), "links": links}, 409)
    text = " ".join([*(f"{fault}." for fault in outcome.value["feedback"]), outcome.value["message"]])
    return Notice(text, outcome.commit, shown_warnings(outcome.warnings))


def fix_id(finding: StoredFinding, fix: Fix) -> str | None:
    """What a fix's button posts. Only one that writes and lacks no argument has a button."""
    if fix.needs or TOOLS[fix.tool].effect is Effect.READ:
        return None
    return hashlib.sha256(json.dumps([finding.subject, finding.key, fix.tool, fix.arguments]).encode()).hexdigest()


def fix(store: Store, form: Parameters) -> Notice:
    causes = run_read(store, WEB, lambda call: current_causes(call, code=form["code"])).value
    # The list has the fixes for a whole cause, and a page has its own.
    findings = (each for cause in causes for each in (cause.finding, *cause.findings))
    chosen = next((own for each in findings for own in each.fixes if fix_id(each, own) == form["fix"]), None)
    if chosen is None:
        raise ConflictError("Nothing was changed: that diagnostic is gone, or has another fix now. Reload the list.")
    reply = call_tool(store, WEB, chosen.tool, chosen.arguments)
    return notice_of("The fix is applied." if "commit" in reply else "There was nothing to change.", reply)
