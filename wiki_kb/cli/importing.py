"""Commands that bring in chats, documents and other stores."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from wiki_kb.cli import importing_sources
from wiki_kb.cli.common import AsJson, Root, as_person, new_app, open_store, say, show_outcome
from wiki_kb.errors import NotFoundError


class _Kinds(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not args[0].startswith("-"):
            kinds = sorted(name for name, command in self.commands.items() if not command.hidden)
            ctx.fail(
                f"Name the kind before the path, as in `{ctx.command_path} chatgpt export.zip`. "
                f"The kinds: {', '.join(kinds)}."
            )
        return super().resolve_command(ctx, args)


app = typer.Typer()
importers = new_app("Bring in chats, documents or another program's store.")
importers.add_typer(importing_sources.app)
app.add_typer(importers, name="import", cls=_Kinds, subcommand_metavar="KIND PATH...")


@importers.command("knowledge-db")
def knowledge_db(
    folder: Annotated[Path, typer.Argument(help="The store, such as ~/.hermes/knowledge. It is only read.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Copy in a knowledge-db store's entries, as one commit."""
    from wiki_kb.core.running import Outcome
    from wiki_kb.exchange.knowledge_db import import_entries, read_store

    folder = folder.expanduser()
    entries, skipped = read_store(folder)
    for path, reason in skipped.items():
        say(f"Skipped {path}: {reason.rstrip('.')}.", err=True)
    if not entries:
        raise NotFoundError(f"{folder} holds no entries. Name the folder that holds the categories' folders.")
    with open_store(root) as store:
        outcome = import_entries(store, as_person(), folder, entries)
    show_outcome(
        Outcome({**outcome.value, "skipped": len(skipped)}, outcome.warnings, outcome.commit, outcome.diagnostics),
        as_json,
        "Imported {imported}; already present {already_present}; skipped {skipped}.".format_map,
    )
    importing_sources.say_where(root)


@importers.command()
def dendrite(
    database: Annotated[Path, typer.Argument(help="Dendrite's SQLite file. It is only read.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Copy in a Dendrite database, as one commit. It brings the entities, the knowledge and the index tree."""
    from wiki_kb.exchange.dendrite import import_dendrite
    from wiki_kb.exchange.dendrite_database import read_database

    def progress(what: str, done: int, total: int) -> None:
        if done == total or done % 500 == 0:
            say(f"{what}: {done} of {total}", err=True)

    def readable(result: dict[str, Any]) -> str:
        return "\n".join(
            [
                "Added {entities} entities, {knowledge} facets and {nodes} nodes.".format_map(result),
                *result["not_placed"],
            ]
        )

    source = read_database(database.expanduser())
    with open_store(root) as store:
        show_outcome(import_dendrite(store, as_person(), source, progress), as_json, readable)
    importing_sources.say_where(root)
