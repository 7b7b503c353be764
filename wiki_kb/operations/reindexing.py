"""Rebuilding what is derived from the files."""

from collections.abc import Callable

from wiki_kb.core.store import Store
from wiki_kb.search.text_index import totals


def rebuild_cache(store: Store) -> int:
    """Returns how many pages it holds."""
    store.index.cache.discard()
    store.sources.cache.discard()
    index_sources(store)
    return store.read(totals).pages


def index_sources(store: Store, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
    """Take in the sources' text now, so that no search has to."""
    store.read(lambda db: store.sources.catch_up(db, progress))
