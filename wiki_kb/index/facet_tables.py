"""What the cache holds about facets."""

import json

from wiki_kb.formats.facet import entity_references, knowledge_type
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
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
