"""Rebuilding what is derived from the files."""

from wiki_kb.core.store import Store
from wiki_kb.search.text_index import totals


def rebuild_cache(store: Store) -> int:
    """Returns how many pages it holds."""
    store.index.cache.discard()
    store.sources.cache.discard()
    store.read(store.sources.catch_up)
    return store.read(totals).pages
