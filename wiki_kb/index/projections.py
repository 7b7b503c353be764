"""The tables that the index fills from each page, beside those of search."""

from wiki_kb.index.entry_tables import EntryTables
from wiki_kb.index.event_tables import EventTables
from wiki_kb.index.facet_tables import FacetTables
from wiki_kb.index.name_tables import NameTables
from wiki_kb.index.property_tables import PropertyTables
from wiki_kb.index.source_tables import SourceTables
from wiki_kb.index.tables import PageTables, Projection

PROJECTIONS: list[Projection] = [
    PageTables(),
    NameTables(),
    EntryTables(),
    FacetTables(),
    EventTables(),
    PropertyTables(),
]
# Enough to list a source and to link to it. Its text is in another cache.
SOURCE_PROJECTIONS: list[Projection] = [SourceTables(), PropertyTables()]
