"""The command that rebuilds the cache."""

import typer

app = typer.Typer()
