"""Which pages have been superseded, and by what."""

import json
import re
from collections.abc import Iterator

from wiki_kb.formats.link_syntax import has_placeholder, links_in
from wiki_kb.formats.links import link_key
from wiki_kb.formats.page import Page
from wiki_kb.index.cache import Database
from wiki_kb.index.names import Resolver
from wiki_kb.index.tables import LABEL_CHARS
from wiki_kb.search.pool import RETIRED

_REPLACES = re.compile(r"supersedes|replaces|取代|替代")
_REPLACED_BY = re.compile(r"(?:superseded|replaced).by|被取代|被替代")
# A page may grow out of another that is still in use.
_EVOLVED_FROM = re.compile(r"evolved.from")
_SIGNS = ("supersede", "replace", "evolved", "取代", "替代")
# As a record of a decision has it. In other prose, "replaced by" is as often said of a part and a plumber.
_STATUS_LINE = re.compile(r"(?:^|\n)\W*(?:status\W+)?(supersedes|superseded by)\W*\Z", re.IGNORECASE)
_STATUS_LINE_CHARS = 40
# What people write in a template's field that does not apply.
_NO_PAGE = re.compile(r"\W*|none|nothing|n/a|no|无|無", re.IGNORECASE)


class Successions:
    """`is_successor` says that the page at `doc` is the new one, and the target the old."""

    def __init__(self) -> None:
        self.schema = [
            """CREATE TABLE successions (
                doc INTEGER, target TEXT, wikilink INTEGER, key TEXT, is_successor INTEGER, if_retired INTEGER,
                PRIMARY KEY (doc, target)) WITHOUT ROWID""",
            "CREATE INDEX successions_by_key ON successions (key)",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        if not any(map(page.text.lower().__contains__, _SIGNS)):
            return
        for relation, target, wikilink in _relations(page):
            if_retired = bool(_EVOLVED_FROM.fullmatch(relation))
            is_successor = if_retired or bool(_REPLACES.fullmatch(relation))
            if is_successor or _REPLACED_BY.fullmatch(relation):
                row = (doc, target[:LABEL_CHARS], wikilink, link_key(target), is_successor, if_retired)
                db.execute("INSERT OR IGNORE INTO successions VALUES (?, ?, ?, ?, ?, ?)", row)

    def remove(self, db: Database, doc: int) -> None:
        db.execute("DELETE FROM successions WHERE doc = ?", (doc,))


def _relations(page: Page) -> Iterator[tuple[str, str, bool]]:
    """From typed links, lines such as "Superseded by [[Plan B]]", and frontmatter keys such as `superseded_by`."""
    for link in page.links:
        line = _STATUS_LINE.search(page.text, max(link.opening - _STATUS_LINE_CHARS, 0), link.opening)
        if relation := page.relation(link) or (line and line[1].lower()):
            yield relation, link.target, link.wikilink
    for key, value in page.frontmatter.values.items():
        if _REPLACES.fullmatch(relation := str(key).lower()) or _REPLACED_BY.fullmatch(relation):
            for item in value if isinstance(value, list) else [value]:
                # Without quotation marks, YAML reads [[Plan B]] as a list in a list.
                name = item[0] if isinstance(item, list) and item else item
                # To YAML, a template's `{{next}}` is a mapping.
                text = "" if isinstance(name, dict) else str(name or "")
                if has_placeholder(text) or _NO_PAGE.fullmatch(text):
                    continue
                links = [(link.target, link.wikilink) for link in links_in(text)]
                yield from ((relation, *link) for link in links or [(text, True)] if link[0])


def any_successions(db: Database) -> bool:
    return db.execute("SELECT 1 FROM successions").fetchone() is not None


def successors_of(resolver: Resolver, path: str, status: str) -> list[str]:
    """Their paths, or the name as typed of one that is not in the store."""
    own = """SELECT target, wikilink FROM successions
        WHERE doc = (SELECT id FROM files WHERE path = ?) AND NOT is_successor"""
    found = [(resolver.link(path, *row) or [row[0]])[0] for row in resolver.db.execute(own, (path,))]
    others = """SELECT path, target, wikilink FROM successions CROSS JOIN pages USING (doc)
        WHERE key IN (SELECT value FROM json_each(?)) AND is_successor AND if_retired <= ? ORDER BY path"""
    rows = resolver.db.execute(others, (json.dumps(list(resolver.link_keys(path))), status in RETIRED))
    found += [row[0] for row in rows.fetchall() if resolver.link(*row) == [path]]
    return [each for each in dict.fromkeys(found) if each != path]
