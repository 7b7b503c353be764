"""The `wiki-kb` command."""

from typing import Annotated

import typer

from wiki_kb.cli import agents, brief, checking, forgetting, importing, pages, reindex, serving, syncing, upkeep
from wiki_kb.cli.common import PROGRAM, new_app, run

app = new_app("Memory for AI agents: an MCP server over one folder of Markdown in git.")
for commands in (serving, pages, brief, agents, checking, reindex, importing, upkeep, syncing, forgetting):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("wiki-kb"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Options of the command itself."""


@app.command("help", hidden=True)
def show_help(context: typer.Context, command: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    app([*(command or []), "--help"], prog_name=context.find_root().info_name)


def main() -> None:
    run(app, PROGRAM)
