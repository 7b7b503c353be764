"""What in the store is waiting for somebody, in a few lines."""

from collections.abc import Iterable, Iterator

from wiki_kb.core.call import Call
from wiki_kb.diagnostics.context import FILE
from wiki_kb.diagnostics.rule import RULES, Severity
from wiki_kb.index.cache import starting_with
from wiki_kb.operations.citations import uncited_sources
from wiki_kb.search.candidates import Filter

_PLACES = 3
_URGENT = ("page.secret", "page.conflict", "page.stale_summary")


def needing_attention(call: Call, folder: str, only: Filter) -> Iterator[str]:
    """Errors and warnings by rule, the gravest first, and then the drafts and the sources."""
    call.update_diagnostics()
    subjects = starting_with(f"{FILE}{folder}/" if folder else "")
    in_folder = "SELECT code, count(*) FROM findings WHERE subject BETWEEN ? AND ? GROUP BY code"
    counts = dict(call.db.execute(in_folder, subjects) if folder else call.db.execute("SELECT code, count FROM totals"))
    codes = [code for code in call.store.enabled_rules if counts.get(code) and RULES[code].severity <= Severity.WARNING]
    for code in sorted(codes, key=lambda code: (code not in _URGENT, RULES[code].severity, code)):
        query = f"""SELECT DISTINCT location FROM findings
            WHERE severity = ? AND subject BETWEEN ? AND ? AND code = ? LIMIT {_PLACES + 1}"""
        yield f"{counts[code]:,} {code}: {_few(call.db.execute(query, (RULES[code].severity, *subjects, code)))}"
    query = f"SELECT count(*) FROM pages WHERE status = 'draft' AND {only.condition}"
    if drafts := call.db.execute(query, only.parameters).fetchone()[0]:
        query = f"SELECT path FROM pages WHERE status = 'draft' AND {only.condition} LIMIT {_PLACES + 1}"
        yield f"{drafts:,} draft(s) not yet reviewed: {_few(call.db.execute(query, only.parameters))}"
    count, newest = (0, []) if folder else uncited_sources(call, _PLACES)
    if count:
        yield f"{count:,} source(s) that no page cites, the newest: {', '.join(newest)}"


def _few(rows: Iterable[tuple[str]]) -> str:
    places = [place for (place,) in rows]
    return ", ".join(places[:_PLACES]) + (", …" if len(places) > _PLACES else "")
