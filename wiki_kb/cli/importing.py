"""Commands that bring other stores in."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from wiki_kb.cli.common import AsJson, Root, new_app, say, show
from wiki_kb.errors import NotFoundError

app = typer.Typer()
importers = new_app("Bring in another program's store.")
app.add_typer(importers, name="import")


@importers.command("knowledge-db")
def knowledge_db(
    folder: Annotated[Path, typer.Argument(help="The store, such as ~/.hermes/knowledge. It is only read.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Copy in a knowledge-db store's entries, as one commit."""
    from wiki_kb.calls import Caller
    from wiki_kb.exchange.knowledge_db import import_entries, read_store
    from wiki_kb.settings import load_settings
    from wiki_kb.wiki import Store

    folder = folder.expanduser()
    entries, skipped = read_store(folder)
    for path, reason in skipped.items():
        say(f"Skipped {path}: {reason.rstrip('.')}.", err=True)
    if not entries:
        raise NotFoundError(f"{folder} holds no entries. Name the folder that holds the categories' folders.")
    with closing(Store(load_settings(root=root))) as store:
        reply = import_entries(store, Caller("cli", is_person=True), folder, entries)
    reply["result"]["skipped"] = len(skipped)
    show(reply, as_json, "Imported {imported}; already present {already_present}; skipped {skipped}.".format_map)
