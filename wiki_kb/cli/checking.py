"""Commands that report on the wiki's diagnostics."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from wiki_kb.cli.common import AsJson, Root, as_person, diagnostic_line, open_store, say, show, show_outcome

if TYPE_CHECKING:
    from wiki_kb.core.store import Store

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
    from wiki_kb.core.running import run_read
    from wiki_kb.diagnostics.causes import by_cause
    from wiki_kb.operations.findings import current_findings
    from wiki_kb.toolkit.diagnostics import diagnostic

    with open_store(root) as store:
        if fix:
            _fix(store, path, code)
        places = run_read(store, as_person(), lambda call: current_findings(call, path, code)).value
    # A script gets every place, and a reader each cause once.
    findings = places if as_json else [cause.finding for cause in by_cause(places, as_person().may_call)]
    found = [diagnostic(finding, as_person()) for finding in findings]
    counts = Counter(each["severity"].lower() for each in found)
    summary = ", ".join(f"{severity}: {count}" for severity, count in counts.items()) or "No diagnostics."
    show({"result": found}, as_json, lambda _: "\n".join([*map(diagnostic_line, found), summary]))
    if len(found) < len(places):
        say(f"These {len(found):,} cause(s) cover {len(places):,} places. --json lists every place.", err=True)
    sys.exit(1 if counts["error"] else 0)


def _fix(store: "Store", path: str, code: str) -> None:
    from wiki_kb.catalog import call_tool
    from wiki_kb.operations.findings import apply_safe_fixes

    person = as_person()
    for finding, failure in apply_safe_fixes(
        store, person, path, code, lambda fix: "commit" in call_tool(store, person, fix.tool, fix.arguments)
    ):
        if failure:
            say(f"Could not fix {finding.location}: {failure.worded(person.wording)}", err=True)
        else:
            say(f"Fixed {finding.location}: {finding.code}", err=True)


@app.command("report")
def write_report(root: Root = None, as_json: AsJson = False) -> None:
    """Write system/wiki-health.md. It has counts, quality, stale pages and diagnostics."""
    from wiki_kb.operations.health_report import write_health_report

    with open_store(root) as store:
        show_outcome(write_health_report(store, as_person()), as_json)
