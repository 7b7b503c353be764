"""Commands that copy the wiki elsewhere."""

import typer

app = typer.Typer()
