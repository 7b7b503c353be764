"""The tables that the index fills from each page, beside those of search."""

from wiki_kb.index.entries import EntryTables
from wiki_kb.index.facets import FacetTables
from wiki_kb.index.tables import PageTables, Projection

PROJECTIONS: list[Projection] = [PageTables(), EntryTables(), FacetTables()]
