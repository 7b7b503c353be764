"""Facets by the entities that they are about, and by their source."""

import json

from wiki_kb.formats.entity import Entity
from wiki_kb.formats.names import fold
from wiki_kb.index.reader import Reader

_NAMING = (
    "SELECT DISTINCT path, title, entities FROM facet_entities JOIN facets USING (doc) JOIN pages USING (doc) "
    "WHERE key IN (SELECT value FROM json_each(?))"
)


def all_facets(reader: Reader) -> list[str]:
    return [row["path"] for row in reader.rows("SELECT path, title FROM pages WHERE kind = 'facet'", (), ["title"])]


def facets_naming(reader: Reader, names: set[str]) -> list[str]:
    """The paths of the facets that list any of these folded names or ids."""
    return [row["path"] for row in reader.rows(_NAMING, (json.dumps(list(names)),), ["title", "path"])]


def facets_about(reader: Reader, entity: Entity) -> list[str]:
    return facets_naming(reader, entity.lookup_names)


def facets_mainly_about(reader: Reader, entity: Entity) -> list[str]:
    """Those that list the entity first."""
    names = entity.lookup_names
    rows = reader.rows(_NAMING, (json.dumps(list(names)),), ["path"])
    return [row["path"] for row in rows if fold(json.loads(row["entities"])[0]) in names]


def parts_filed(reader: Reader, source: str) -> set[str]:
    """The numbers of the parts of a source that some facet was made from."""
    query = "SELECT path, part FROM facets JOIN pages USING (doc) WHERE source = ?"
    return {row["part"] for row in reader.rows(query, (source,))}
