"""system/wiki-health.md: the state of the wiki, for a person to read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import Any

from wiki_kb.core.call import Call, Caller
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import Outcome, run_read, run_write
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.rule import Severity
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.names import one_line
from wiki_kb.operations.findings import current_findings
from wiki_kb.operations.queries import readable_pages, store_stats, unarchived_pages
from wiki_kb.storage.message import Action

REPORT_PATH = "system/wiki-health.md"
_IDLE_DAYS = 30
_LISTED = 50


def write_health_report(store: Store, caller: Caller) -> Outcome[str]:
    text = run_read(store, caller, lambda call: "\n\n".join(_parts(call)) + "\n").value

    def save(edit: Edit) -> str:
        edit.change.write(REPORT_PATH, text.encode())
        edit.change.record(Action.REPORT, page=REPORT_PATH)
        return REPORT_PATH

    return run_write(store, caller, save)


def _parts(call: Call) -> Iterator[str]:
    stats, findings = store_stats(call), current_findings(call)
    yield f"# Wiki health\n\nWritten by `wiki-kb report` on {date.today()}. The next report replaces this one."
    totals = [
        (key.removeprefix("total_"), stats[key])
        for key in ("total_pages", "total_facets", "total_entries", "total_entities")
    ]
    groups = {"type": stats["pages_by_type"], "status": stats["pages_by_status"]}
    by_label = [(f"pages of {key} {name}", count) for key, counts in groups.items() for name, count in counts.items()]
    yield _table("Counts", ("What", "Count"), [*totals, *by_label])
    rows = unarchived_pages(call)
    pages = readable_pages(call, (row.path for row in rows))
    gated = [(page.path, gate_failures(page)) for page in pages if page.follows_schema]
    failing = [(path, "; ".join(missing)) for path, missing in gated if missing]
    share = f"{len(gated) - len(failing)} of {len(gated)} pages ({1 - len(failing) / len(gated):.0%})" if gated else ""
    yield _table(
        "Quality gate", ("Page", "Missing"), failing, f"{share} pass." if gated else "No page has our sections."
    )
    stale = [(f.location, "the timeline is newer than the summary") for f in findings if f.code == "page.stale_summary"]
    last_idle_day = str(date.today() - timedelta(_IDLE_DAYS + 1))
    idle = sorted((row.updated, row.path) for row in rows if "1" <= row.updated <= last_idle_day)
    yield _table("Stale pages", ("Page", "Why"), [*stale, *((path, f"not updated since {day}") for day, path in idle)])
    by_rule = Counter((Severity(finding.severity).label, finding.code) for finding in findings)
    yield _table("Diagnostics", ("Severity", "Rule", "Count"), [(*rule, count) for rule, count in by_rule.items()])
    yield _table("Most severe", ("Where", "What"), [(finding.location, finding.message) for finding in findings])


def _table(title: str, header: tuple[str, ...], rows: list[tuple[Any, ...]], lead: str = "") -> str:
    def line(cells: Iterable[Any]) -> str:
        return "| " + " | ".join(re.sub(r"([\\|<\[`*])", r"\\\1", one_line(str(cell))) for cell in cells) + " |"

    table = "\n".join(map(line, [header, ["---"] * len(header), *rows[:_LISTED]])) if rows else "" if lead else "None."
    more = f"And {len(rows) - _LISTED} more." if len(rows) > _LISTED else ""
    return "\n\n".join(filter(None, (f"## {title}", lead, table, more)))
