"""Tools that report on the store as a whole."""

from wiki_kb.core.call import Call
from wiki_kb.operations.health import Health, check_health
from wiki_kb.operations.queries import Stats, store_stats
from wiki_kb.toolkit.declare import Effect, tool


@tool(Effect.READ)
def wiki_stats(call: Call) -> Stats:
    """Count the pages, by type and status, the entries and the entities."""
    return store_stats(call)


@tool(Effect.READ)
def wiki_health(call: Call) -> Health:
    """Check the registry, the disk, git and the cache, and name each file that cannot be read cleanly."""
    return check_health(call)
