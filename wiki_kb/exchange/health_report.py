"""system/wiki-health.md: the state of the wiki, for a person to read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import Any

from wiki_kb.core.call import Call, Caller
from wiki_kb.core.edit import Edit
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.rule import Severity
from wiki_kb.errors import WikiError
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.names import one_line
from wiki_kb.tools.declare import perform_read, perform_write
from wiki_kb.tools.diagnosing import current_findings
from wiki_kb.tools.status import wiki_stats

REPORT_PATH = "system/wiki-health.md"
_IDLE_DAYS = 30
_LISTED = 50


def write_health_report(store: Store, caller: Caller) -> dict[str, Any]:
    text = perform_read(store, caller, lambda call: "\n\n".join(_parts(call)) + "\n")["result"]

    def save(edit: Edit) -> str:
        edit.change.write(REPORT_PATH, text.encode())
        edit.change.summary = f"report: {REPORT_PATH}"
        return REPORT_PATH

    return perform_write(store, caller, save)


def _parts(call: Call) -> Iterator[str]:
    stats, findings = wiki_stats(call), current_findings(call)
    yield f"# Wiki health\n\nWritten by `wiki-kb report` on {date.today()}. The next report replaces this one."
    totals = [(kind, stats[f"total_{kind}"]) for kind in ("pages", "facets", "entries", "entities")]
    by_label = [
        (f"pages of {key} {name}", n) for key in ("type", "status") for name, n in stats[f"pages_by_{key}"].items()
    ]
    yield _table("Counts", ("What", "Count"), [*totals, *by_label])
    gated = list(_gated_pages(call))
    failing = [(path, "; ".join(missing)) for path, missing in gated if missing]
    share = f"{len(gated) - len(failing)} of {len(gated)} pages ({1 - len(failing) / len(gated):.0%})" if gated else ""
    yield _table(
        "Quality gate", ("Page", "Missing"), failing, f"{share} pass." if gated else "No page has our sections."
    )
    stale = [(f.location, "the timeline is newer than the summary") for f in findings if f.code == "page.stale_summary"]
    query = "SELECT path, updated FROM pages WHERE kind = 'page' AND status != 'archived' AND updated BETWEEN '1' AND ?"
    idle = call.db.execute(f"{query} ORDER BY updated, path", (str(date.today() - timedelta(_IDLE_DAYS + 1)),))
    yield _table("Stale pages", ("Page", "Why"), [*stale, *((path, f"not updated since {day}") for path, day in idle)])
    by_rule = Counter((Severity(finding.severity).label, finding.code) for finding in findings)
    yield _table("Diagnostics", ("Severity", "Rule", "Count"), [(*rule, count) for rule, count in by_rule.items()])
    yield _table("Most severe", ("Where", "What"), [(finding.location, finding.message) for finding in findings])


def _gated_pages(call: Call) -> Iterator[tuple[str, list[str]]]:
    for (path,) in call.db.execute(
        "SELECT path FROM pages WHERE kind = 'page' AND status != 'archived' ORDER BY path"
    ).fetchall():
        try:
            page = call.page(path)
        except WikiError:
            continue  # It has just gone.
        if page.follows_schema:
            yield path, gate_failures(page)


def _table(title: str, header: tuple[str, ...], rows: list[tuple[Any, ...]], lead: str = "") -> str:
    def line(cells: Iterable[Any]) -> str:
        return "| " + " | ".join(re.sub(r"([\\|<\[`*])", r"\\\1", one_line(str(cell))) for cell in cells) + " |"

    table = "\n".join(map(line, [header, ["---"] * len(header), *rows[:_LISTED]])) if rows else "" if lead else "None."
    more = f"And {len(rows) - _LISTED} more." if len(rows) > _LISTED else ""
    return "\n\n".join(filter(None, (f"## {title}", lead, table, more)))
