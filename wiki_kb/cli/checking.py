"""Commands that report on the wiki's diagnostics."""

import json
import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wiki_kb.cli.common import AsJson, Root, as_person, diagnostic_line, open_store, say, show
from wiki_kb.errors import WikiError

if TYPE_CHECKING:
    from wiki_kb.core.store import Store
    from wiki_kb.diagnostics.engine import StoredFinding

app = typer.Typer()


@app.command()
def check(
    path: Annotated[str, typer.Argument(help="Only this page, folder, entity or tree path.")] = "",
    code: Annotated[str, typer.Option(help="Only this rule or family of rules.")] = "",
    fix: Annotated[bool, typer.Option("--fix", help="Apply the fixes that are complete and remove nothing.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Print the diagnostics. Exits with 1 if any is an error."""
    from wiki_kb.diagnostics import report

    with open_store(root) as store:
        if fix:
            _apply_safe_fixes(store, path, code)
        found = [report.shown(finding) for finding in _findings(store, path, code)]
    counts = Counter(each["severity"].lower() for each in found)
    summary = ", ".join(f"{severity}: {count}" for severity, count in counts.items()) or "No diagnostics."
    show({"result": found}, as_json, lambda _: "\n".join([*map(diagnostic_line, found), summary]))
    sys.exit(1 if counts["error"] else 0)


def _findings(store: "Store", path: str, code: str) -> list["StoredFinding"]:
    from wiki_kb.tools.declare import perform_read
    from wiki_kb.tools.diagnosing import current_findings

    return list(perform_read(store, as_person(), lambda call: current_findings(call, path, code))["result"])


def _apply_safe_fixes(store: "Store", path: str, code: str) -> None:
    """Each fix is a commit of its own. One fix can outdate the next, so each is looked up just before it is sent."""
    from wiki_kb.tools.declare import call_tool

    failed: set[tuple[str, ...]] = set()
    while pending := [f for f in _findings(store, path, code) if _safe_action(f) and f[:3] not in failed]:
        for finding in filter(lambda finding: _still_stands(store, finding), pending):
            action = _safe_action(finding)
            try:
                reply = call_tool(store, as_person(), action["tool"], action["arguments"])
                if "commit" not in reply:
                    raise WikiError("its fix changes nothing.")
                say(f"Fixed {finding.location}: {finding.code}", err=True)
            except WikiError as error:
                failed.add(finding[:3])
                say(f"Could not fix {finding.location}: {error}", err=True)


def _still_stands(store: "Store", finding: "StoredFinding") -> bool:
    query = "SELECT 1 FROM findings WHERE subject = ? AND code = ? AND key = ? AND actions = ?"
    return store.read(lambda db: db.execute(query, (*finding[:3], finding.actions)).fetchone() is not None)


def _safe_action(finding: "StoredFinding") -> dict[str, Any]:
    return next((action for action in json.loads(finding.actions) if action["safe"]), {})


@app.command("report")
def write_report(root: Root = None, as_json: AsJson = False) -> None:
    """Write system/wiki-health.md: counts, quality, stale pages and diagnostics."""
    from wiki_kb.exchange.health_report import write_health_report

    with open_store(root) as store:
        show(write_health_report(store, as_person()), as_json)
