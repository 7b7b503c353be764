"""Commands that serve the wiki."""

import logging
from typing import Annotated

import typer

from wiki_kb.cli.common import Root

app = typer.Typer()


@app.command()
def serve(
    root: Root = None,
    host: Annotated[str | None, typer.Option(help="Default: MCP_HOST, or 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Default: MCP_PORT, or 8764.")] = None,
) -> None:
    """Serve the wiki over MCP, at /mcp."""
    from wiki_kb.server import http
    from wiki_kb.settings import load_settings

    logging.getLogger("wiki_kb").setLevel(logging.INFO)
    http.serve(load_settings(root=root, host=host, port=port))
