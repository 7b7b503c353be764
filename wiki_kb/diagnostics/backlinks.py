"""How many pages link to each page. The engine knows when a link may lead elsewhere, so it keeps the counts."""

from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import is_source
from wiki_kb.index.cache import Database
from wiki_kb.index.names import Resolver

_COUNT = "INSERT INTO backlink_counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2"


def linked_from(resolver: Resolver, page: Page) -> set[str]:
    typed = set() if is_source(page.path) else {(link.target, link.wikilink) for link in page.links}
    resolved = (resolver.link(page.path, *link) for link in typed)
    return {paths[0] for paths in resolved if len(paths) == 1} - {page.path}


def store_links(db: Database, path: str, links: set[str] | None) -> None:
    """`links` is None once the page is gone."""
    old, new = {row[0] for row in db.execute("SELECT target FROM backlinks WHERE source = ?", (path,))}, links or set()
    db.executemany("DELETE FROM backlinks WHERE source = ? AND target = ?", ((path, target) for target in old - new))
    db.executemany("INSERT INTO backlinks VALUES (?, ?)", ((path, target) for target in new - old))
    own = [] if links is None else [(path, 0)]  # So that a page with no backlinks has a count too.
    db.executemany(_COUNT, [*own, *((target, 1 if target in new else -1) for target in old ^ new)])
