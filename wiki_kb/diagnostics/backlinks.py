"""How many pages link to each page. The engine knows when a link may lead elsewhere, so it keeps the counts."""

from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import is_source
from wiki_kb.index.names import Resolver

_COUNT = "INSERT INTO backlink_counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2"


def record_links(resolver: Resolver, subject: str, page: Page | None) -> None:
    """`page` is None once it is gone."""
    db = resolver.db
    old = {row[0] for row in db.execute("SELECT target FROM backlinks WHERE subject = ?", (subject,))}
    new = _linked(resolver, page) if page and not is_source(page.path) else set()
    db.executemany("DELETE FROM backlinks WHERE subject = ? AND target = ?", ((subject, path) for path in old - new))
    db.executemany("INSERT INTO backlinks VALUES (?, ?)", ((subject, path) for path in new - old))
    own = [(page.path, 0)] if page else []  # So that a page with no backlinks has a count too.
    db.executemany(_COUNT, [*own, *((path, 1 if path in new else -1) for path in old ^ new)])


def _linked(resolver: Resolver, page: Page) -> set[str]:
    typed = {(link.target, link.wikilink) for link in page.links}
    resolved = (resolver.link(page.path, *link) for link in typed)
    return {paths[0] for paths in resolved if len(paths) == 1} - {page.path}
