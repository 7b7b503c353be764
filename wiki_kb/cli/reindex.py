"""The command that rebuilds the cache."""

from contextlib import closing

import typer

from wiki_kb.cli.common import Root, say

app = typer.Typer()


@app.command()
def reindex(root: Root = None) -> None:
    """Rebuild the cache from the files, and bring the embeddings and OpenViking up to date."""
    from wiki_kb.search.text_index import totals
    from wiki_kb.settings import load_settings
    from wiki_kb.wiki import Store

    with closing(Store(load_settings(root=root))) as store:
        say(f"Indexed {store.read(totals).pages:,} pages.")
