"""Facets by the entities that they are about, and by their source."""

import json

from wiki_kb.formats.facet import entity_references, knowledge_type
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import Entity, names_for
from wiki_kb.index.cache import Database


class FacetTables:
    def __init__(self) -> None:
        self.schema = [
            "CREATE TABLE facets (doc INTEGER PRIMARY KEY, knowledge_type TEXT, entities TEXT, source TEXT, part TEXT)",
            "CREATE TABLE facet_entities (doc INTEGER, key TEXT, PRIMARY KEY (doc, key)) WITHOUT ROWID",
            "CREATE INDEX facet_entities_by_key ON facet_entities (key)",
        ]

    def add(self, db: Database, doc: int, page: Page) -> None:
        if page.kind == "facet":
            references = entity_references(page)
            origin = map(page.frontmatter.text, ("source_document_id", "source_chunk_idx"))
            row = (doc, knowledge_type(page), json.dumps(references), *origin)
            db.execute("INSERT INTO facets VALUES (?, ?, ?, ?, ?)", row)
            db.executemany("INSERT OR IGNORE INTO facet_entities VALUES (?, ?)", ((doc, fold(r)) for r in references))

    def remove(self, db: Database, doc: int) -> None:
        for table in ("facets", "facet_entities"):
            db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))


def facets_naming(db: Database, names: set[str]) -> list[str]:
    """The paths of the facets that list any of these folded names or ids."""
    query = "SELECT DISTINCT path FROM facet_entities JOIN pages USING (doc) "
    query += "WHERE key IN (SELECT value FROM json_each(?)) ORDER BY title, path"
    return [row["path"] for row in db.execute(query, (json.dumps(list(names)),))]


def parts_filed(db: Database, source: str) -> list[str]:
    return [part for (part,) in db.execute("SELECT DISTINCT part FROM facets WHERE source = ?", (source,))]


def facets_about(db: Database, entity: Entity) -> list[str]:
    return facets_naming(db, names_for(entity))


def facets_mainly_about(db: Database, entity: Entity) -> list[str]:
    """Those that list the entity first."""
    names = names_for(entity)
    query = "SELECT DISTINCT path, entities FROM facet_entities JOIN facets USING (doc) JOIN pages USING (doc) "
    rows = db.execute(f"{query} WHERE key IN (SELECT value FROM json_each(?)) ORDER BY path", (json.dumps([*names]),))
    return [path for path, listed in rows if fold(json.loads(listed)[0]) in names]
