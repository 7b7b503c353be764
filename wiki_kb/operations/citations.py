"""Which sources the pages have drawn on."""

from wiki_kb.core.call import Call
from wiki_kb.index.links import cited_sources


def uncited_sources(call: Call, limit: int) -> tuple[int, list[str]]:
    """How many sources no page links to or names in a `source` value, and the paths of the newest of them."""
    cited = cited_sources(call.resolver)
    rows = call.db.execute("SELECT path FROM sources ORDER BY date DESC, path")
    uncited = [path for (path,) in rows if path not in cited]
    return len(uncited), uncited[:limit]
