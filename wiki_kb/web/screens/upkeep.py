"""Screens for looking after the wiki: drafts, diagnostics and health."""

from collections import Counter
from typing import Any

from wiki_kb.core.call import Call
from wiki_kb.diagnostics.context import ENTITY, FILE, GROUP
from wiki_kb.diagnostics.rule import Severity
from wiki_kb.diagnostics.stored import StoredFinding
from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.gate import gate_failures
from wiki_kb.index.tables import short_summary
from wiki_kb.operations.findings import current_causes
from wiki_kb.operations.health import check_health
from wiki_kb.operations.history import read_page
from wiki_kb.operations.queries import store_stats
from wiki_kb.web.forms import fix_id
from wiki_kb.web.view import Parameters, View, check, listed, sliced, url

_ROWS = 25
_SCREENS = {FILE: ("page", "id"), ENTITY: ("entity", "id"), GROUP: ("tree", "path")}


def drafts(call: Call, asked: Parameters) -> View:
    def draft(row: dict[str, Any]) -> dict[str, Any]:
        page, data = read_page(call, row["page_path"])
        judged = {"summary": short_summary(page), "gate_failures": gate_failures(page), "hash": content_hash(data)}
        return row | judged

    return View("drafts", {"drafts": listed(call, "wiki_list", asked, _ROWS, status="draft").each(draft)})


def diagnostics(call: Call, asked: Parameters) -> View:
    check("wiki_diagnostics", path=asked["path"])
    findings = [cause.finding for cause in current_causes(call, asked["path"])]
    counts = Counter(finding.code for finding in findings)
    chosen = [finding for finding in findings if asked["code"] in ("", finding.code)]
    return View("diagnostics", {"findings": sliced(chosen, asked, _ROWS).each(shown_finding), "counts": counts})


def shown_finding(finding: StoredFinding) -> dict[str, Any]:
    kind, _, name = finding.subject.partition(":")
    screen, parameter = _SCREENS[f"{kind}:"]
    ids = ((fix, fix_id(finding, fix)) for fix in finding.fixes)
    return {
        "code": finding.code,
        "severity": Severity(finding.severity).label.lower(),
        "message": finding.message[:1000],
        "location": finding.location[:300],
        "address": url(screen, **{parameter: name}),
        # The fixes that need more input are advice for agents. A person opens the editor instead.
        "buttons": [(fix.label or fix.description.rstrip("."), own) for fix, own in ids if own],
        "editor": url("edit", id=name) if screen == "page" else "",
    }


def health(call: Call, asked: Parameters) -> View:
    return View("health", {"health": check_health(call), "stats": store_stats(call)})
