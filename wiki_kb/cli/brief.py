"""The command that prints the brief."""

from typing import Annotated

import typer

from wiki_kb.cli.common import AsJson, Root, call_once, show

app = typer.Typer()


@app.command()
def brief(
    root: Root = None,
    max_tokens: Annotated[int | None, typer.Option(help="Default: 1,500.")] = None,
    path: Annotated[str, typer.Option(help="Only this folder.")] = "",
    as_json: AsJson = False,
) -> None:
    """Print the brief that starts an agent's conversation."""
    show(call_once(root, "wiki_brief", max_tokens=max_tokens, path=path), as_json)
