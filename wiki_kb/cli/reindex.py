"""The command that rebuilds the cache."""

import time
from collections.abc import Callable

import typer

from wiki_kb.cli.common import Root, open_store, say

app = typer.Typer()
_REPORT_SECONDS = 5.0


@app.command()
def reindex(root: Root = None) -> None:
    """Rebuild the cache from the files. The embeddings and OpenViking are brought up to date too."""
    from wiki_kb.operations.reindexing import rebuild_cache

    with open_store(root) as store:
        say(f"Indexed {rebuild_cache(store):,} pages.")
        for backend in store.search.backends:
            backend.redo(_reporter(backend.label))
            say(f"{backend.label} is up to date.")


def _reporter(label: str) -> Callable[[int, int], None]:
    """Plain lines, which suit a container's log as well as a terminal."""
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        if done == total or time.monotonic() >= due:
            say(f"{label}: {done:,} of {total:,} pages", err=True)
            due = time.monotonic() + _REPORT_SECONDS

    return report
