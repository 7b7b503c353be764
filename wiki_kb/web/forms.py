"""The changes that the page can make. A form names one of them, and never a tool or its arguments."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wiki_kb.core.edit import Edit
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.engine import StoredFinding
from wiki_kb.errors import ConflictError, InvalidInputError
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.tools.declare import TOOLS, Effect, call_tool, perform_read, perform_write
from wiki_kb.tools.diagnosing import current_findings
from wiki_kb.tools.history import take_back
from wiki_kb.tools.kinds import moment
from wiki_kb.web.diffs import compare
from wiki_kb.web.view import WEB, Parameters, View, check, use

_UNDO_CHOICE = ("commit", "author", "since")
_PREVIEWED_FILES = 10


@dataclass(frozen=True)
class Notice:
    """What the next screen says of a change."""

    text: str
    commit: str | None
    warnings: list[str]


FormHandler = Callable[[Store, Parameters], Notice]


def _notice(text: str, reply: dict[str, Any]) -> Notice:
    return Notice(text, reply.get("commit"), reply.get("warnings", []))


def _undo_choice(asked: Parameters) -> dict[str, str]:
    choice = asked.only(*_UNDO_CHOICE)
    if not (asked["commit"] or asked["since"]):
        raise InvalidInputError("Choose a change to undo, or say since when: a date, or an age such as 2h or 7d.")
    if asked["since"]:
        # An age would mean a later moment by the time that the person confirms.
        choice["since"] = moment(asked["since"]).isoformat()
    return choice


def _extent(undone: dict[str, Any]) -> str:
    return f"{undone['count']}:{undone['undone'][0]['commit']}"


def preview_undo(store: Store, asked: Parameters) -> View:
    choice = _undo_choice(asked)
    check("wiki_undo", **choice)

    def preview(edit: Edit) -> dict[str, Any]:
        change, plan = take_back(edit, n=None, dry_run=True, **choice)
        files = sorted(change.files.items(), key=lambda file: (file[0] == REGISTRY_PATH, file[0]))
        diffs = [compare(path, change.before[path], path, data) for path, data in files[:_PREVIEWED_FILES]]
        return {"plan": plan, "extent": _extent(plan), "files": diffs, "other_files": len(files) - len(diffs)}

    try:
        reply = perform_write(store, WEB, preview)
    except ConflictError as error:
        if not asked["commit"]:
            raise
        # What stands in the way is mostly the same agent's later work on the page.
        commit = store.history.find(asked["commit"])
        wider = {"author": commit.author, "since": commit.date.isoformat()}
        return View("error", {"code": error.code, "message": str(error), "wider": wider}, 409)
    return View("undo", reply["result"] | {"choice": choice, "warnings": reply.get("warnings", [])})


def undo(store: Store, form: Parameters) -> Notice:
    choice = _undo_choice(form)

    def as_previewed(edit: Edit) -> Any:
        result = use(edit, "wiki_undo", **choice).result
        if _extent(result) != form["extent"]:
            raise ConflictError("Nothing was undone: the history has moved on since the preview. Preview it again.")
        return result

    reply = perform_write(store, WEB, as_previewed)
    count = reply["result"]["count"]
    return _notice("The change is undone." if count == 1 else f"{count} changes are undone.", reply)


def review(store: Store, form: Parameters) -> Notice:
    reply = call_tool(store, WEB, "wiki_review", {"page_id": form["id"]})
    return _notice(
        " ".join([*(f"{fault}." for fault in reply["result"]["feedback"]), reply["result"]["message"]]), reply
    )


def remedies(finding: StoredFinding) -> list[dict[str, Any]]:
    """A finding's actions. Those that write and lack no argument have a `fix`, the name that their button posts."""
    found = json.loads(finding.actions)
    for action in found:
        complete = not action["needs"] and TOOLS[action["tool"]].effect is not Effect.READ
        identity = json.dumps([finding.subject, finding.key, action["tool"], action["arguments"]])
        action["fix"] = hashlib.sha256(identity.encode()).hexdigest() if complete else None
    return list(found)


def fix(store: Store, form: Parameters) -> Notice:
    findings = perform_read(store, WEB, lambda call: current_findings(call, code=form["code"]))["result"]
    action = next(
        (action for finding in findings for action in remedies(finding) if action["fix"] == form["fix"]), None
    )
    if action is None:
        raise ConflictError("Nothing was changed: that diagnostic is gone, or has another fix now. Reload the list.")
    reply = call_tool(store, WEB, action["tool"], action["arguments"])
    return _notice("The fix is applied." if "commit" in reply else "There was nothing to change.", reply)
