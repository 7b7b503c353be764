"""Findings as replies show them."""

import json
from typing import NotRequired, TypedDict

from wiki_kb.core.call import Caller
from wiki_kb.diagnostics.rule import RULES, Fix, Severity
from wiki_kb.diagnostics.stored import Delta, StoredFinding
from wiki_kb.storage.folder import top_folder

_SHOWN = 10
_DELTA_CHARS = 12_000
_FOR_A_PERSON = "Leave this to a person, unless agents may write in people/."


class SuggestedAction(TypedDict):
    description: str
    tool: str
    arguments: dict[str, object]
    needs: NotRequired[list[str]]


class Diagnostic(TypedDict):
    code: str
    code_description: dict[str, str]
    severity: str
    location: str
    message: str
    suggested_actions: list[SuggestedAction]


class DiagnosticChanges(TypedDict):
    new: list[Diagnostic]
    resolved: list[Diagnostic]
    totals: dict[str, int]
    omitted: NotRequired[dict[str, int]]


def diagnostic(finding: StoredFinding, caller: Caller, *, with_actions: bool = True) -> Diagnostic:
    fixes = finding.fixes if with_actions else []
    # The fixes that this caller cannot send are left out, wherever that leaves one.
    fixes = [fix for fix in fixes if caller.may_call(fix.tool)] or fixes
    return {
        "code": finding.code,
        "code_description": {"href": RULES[finding.code].href},
        "severity": Severity(finding.severity).label,
        "location": finding.location[:1000],
        "message": finding.message[:1000],
        "suggested_actions": [_suggested(fix) for fix in sorted(fixes, key=_edits_people)],
    }


def _edits_people(fix: Fix) -> bool:
    """An agent is refused an edit in people/ by default, so it is told so, and shown its other choices first."""
    path = fix.arguments.get("page_id") or fix.arguments.get("title_ref", "")
    return top_folder(path) == "people" and fix.tool != "wiki_get"


def _suggested(fix: Fix) -> SuggestedAction:
    description = f"{fix.description} {_FOR_A_PERSON}" if _edits_people(fix) else fix.description
    action = SuggestedAction(description=description, tool=fix.tool, arguments=fix.arguments)
    if fix.needs:
        action["needs"] = list(fix.needs)
    return action


def diagnostic_changes(delta: Delta, caller: Caller) -> DiagnosticChanges:
    """What a write changed: the most severe, and a count of the rest."""
    changes = DiagnosticChanges(new=[], resolved=[], totals=delta.totals)
    room = _DELTA_CHARS
    for name, findings, listed in (
        ("new", delta.new, changes["new"]),
        ("resolved", delta.resolved, changes["resolved"]),
    ):
        for finding in findings[:_SHOWN]:
            item = diagnostic(finding, caller, with_actions=findings is delta.new)
            if (room := room - len(json.dumps(item, ensure_ascii=False))) > 0:
                listed.append(item)
        if len(findings) > len(listed):
            changes.setdefault("omitted", {})[name] = len(findings) - len(listed)
    return changes
