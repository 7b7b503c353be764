"""The changes that the page can make. A form names one of them, and never a tool or its arguments."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass

from wiki_kb.catalog import TOOLS, call_tool
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import run_plan, run_read, run_write
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.rule import Fix
from wiki_kb.diagnostics.stored import StoredFinding
from wiki_kb.errors import ConflictError, InvalidInputError
from wiki_kb.formats.dates import parse_time
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.operations.findings import current_findings
from wiki_kb.operations.undoing import Selection, Undone, take_back
from wiki_kb.toolkit.declare import Effect
from wiki_kb.toolkit.replies import Envelope, shown_warnings
from wiki_kb.web.diffs import compare
from wiki_kb.web.view import WEB, Parameters, View, check

_PREVIEWED_FILES = 10
_PREVIEWED_COMMITS = 30


@dataclass(frozen=True)
class Notice:
    """What the next screen says of a change."""

    text: str
    commit: str | None
    warnings: list[str]


FormHandler = Callable[[Store, Parameters], Notice]


def _undo_choice(asked: Parameters) -> dict[str, str]:
    choice = asked.only("commit", "author", "since")
    if not (asked["commit"] or asked["since"]):
        raise InvalidInputError("Choose a change to undo, or say since when: a date, or an age such as 2h or 7d.")
    if asked["since"]:
        # An age would mean a later moment by the time that the person confirms.
        choice["since"] = parse_time(asked["since"]).isoformat()
    check("wiki_undo", **choice)
    return choice


def _extent(undone: Undone) -> str:
    return f"{len(undone.commits)}:{undone.commits[0].id}"


def preview_undo(store: Store, asked: Parameters) -> View:
    choice = _undo_choice(asked)
    try:
        outcome = run_plan(store, WEB, lambda edit: take_back(edit, Selection(None, **choice)))
    except ConflictError as error:
        if not asked["commit"]:
            raise
        # What stands in the way is mostly the same agent's later work on the page.
        commit = store.history.find(asked["commit"])
        wider = {"author": commit.author, "since": commit.date.isoformat()}
        return View("error", {"code": error.code, "message": error.worded(WEB.wording), "wider": wider}, 409)
    undone, change = outcome.value.value, outcome.value.change
    files = sorted(change.files.items(), key=lambda file: (file[0] == REGISTRY_PATH, file[0]))
    values = {
        "commits": undone.commits[:_PREVIEWED_COMMITS],
        "count": len(undone.commits),
        "extent": _extent(undone),
        "files": [compare(path, change.before[path], path, data) for path, data in files[:_PREVIEWED_FILES]],
        "other_files": max(len(files) - _PREVIEWED_FILES, 0),
        "choice": choice,
        "warnings": shown_warnings(outcome.warnings),
    }
    return View("undo", values)


def undo(store: Store, form: Parameters) -> Notice:
    selection = Selection(None, **_undo_choice(form))

    def as_previewed(edit: Edit) -> int:
        if _extent(undone := take_back(edit, selection)) != form["extent"]:
            raise ConflictError("Nothing was undone: the history has moved on since the preview. Preview it again.")
        return len(undone.commits)

    outcome = run_write(store, WEB, as_previewed)
    text = "The change is undone." if outcome.value == 1 else f"{outcome.value} changes are undone."
    return Notice(text, outcome.commit, shown_warnings(outcome.warnings))


def _notice(text: str, reply: Envelope) -> Notice:
    return Notice(text, reply.get("commit"), reply.get("warnings", []))


def review(store: Store, form: Parameters) -> Notice:
    reply = call_tool(store, WEB, "wiki_review", {"page_id": form["id"]})
    return _notice(
        " ".join([*(f"{fault}." for fault in reply["result"]["feedback"]), reply["result"]["message"]]), reply
    )


def fix_id(finding: StoredFinding, fix: Fix) -> str | None:
    """What a fix's button posts. Only one that writes and lacks no argument has a button."""
    if fix.needs or TOOLS[fix.tool].effect is Effect.READ:
        return None
    return hashlib.sha256(json.dumps([finding.subject, finding.key, fix.tool, fix.arguments]).encode()).hexdigest()


def fix(store: Store, form: Parameters) -> Notice:
    findings = run_read(store, WEB, lambda call: current_findings(call, code=form["code"])).value
    chosen = next((own for each in findings for own in each.fixes if fix_id(each, own) == form["fix"]), None)
    if chosen is None:
        raise ConflictError("Nothing was changed: that diagnostic is gone, or has another fix now. Reload the list.")
    reply = call_tool(store, WEB, chosen.tool, chosen.arguments)
    return _notice("The fix is applied." if "commit" in reply else "There was nothing to change.", reply)
