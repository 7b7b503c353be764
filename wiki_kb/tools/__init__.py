"""The tools that work on the store, by family. They only declare: the work is in `operations`."""

from wiki_kb.toolkit.declare import declared_in
from wiki_kb.tools.entities import names, registry
from wiki_kb.tools.entries import basics, upkeep
from wiki_kb.tools.history import log, undo
from wiki_kb.tools.pages import (
    diagnosing,
    events,
    links,
    listing,
    moving,
    reading,
    recalling,
    searching,
    status,
    writing,
)
from wiki_kb.tools.sources import adding
from wiki_kb.tools.tree import browsing, facets, nodes

# In the order that clients list them.
STORE_TOOLS = declared_in(
    *(recalling, searching, reading, listing, writing, events, moving, links, log, undo, registry, status),
    *(adding, basics, upkeep, diagnosing, names, facets, nodes, browsing),
)
