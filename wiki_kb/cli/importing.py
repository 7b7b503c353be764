"""Commands that bring other stores in."""

import typer

app = typer.Typer()
