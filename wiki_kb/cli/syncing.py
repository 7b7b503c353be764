"""Commands for a wiki that is on more than one machine."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wiki_kb.cli.common import Root, as_person, command_line, open_store, say
from wiki_kb.errors import WikiError

if TYPE_CHECKING:
    from wiki_kb.core.store import Store
    from wiki_kb.operations.syncing import Synced

app = typer.Typer()


@app.command()
def sync(
    allow: Annotated[
        list[str] | None, typer.Option(help="Push this file although it is ignored, or seems to hold a secret.")
    ] = None,
    install_driver: Annotated[
        bool, typer.Option("--install-driver", help="Instead, make `git pull` in this clone merge by meaning.")
    ] = False,
    root: Root = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Sync with git's remote. It commits your hand edits, fetches, merges by meaning, and pushes."""
    from wiki_kb.operations.syncing import Sync
    from wiki_kb.storage.syncing import driver
    from wiki_kb.storage.syncing.remote import Network

    with open_store(root) as store:
        if install_driver:
            driver.install_driver(store.git)
            say(f"git now merges the pages and the registry in {store.folder.root} by meaning.")
            return
        run = Sync(store, Network(store.git, attended=True), allow or ())
        try:
            run.run()
        finally:  # A push can be refused after the merge is done.
            for line in _notes(run.result):
                say(line, err=True)
        result = run.result
        if as_json:
            typer.echo(json.dumps({"result": asdict(result)}, indent=2))
        else:
            say(f"In sync with {result.remote}: {result.pulled} commit(s) came in, and {result.pushed} went out.")
        with suppress(WikiError):  # The sync is done, and must not fail for the sake of this count.
            _report_open_conflicts(store, root)


def _report_open_conflicts(store: "Store", root: Path | None) -> None:
    """Whichever machine merged them, and whenever."""
    from wiki_kb.core.running import run_read
    from wiki_kb.operations.findings import current_findings

    found = run_read(store, as_person(), lambda call: current_findings(call, code="page.conflict")).value
    if pages := {finding.subject for finding in found}:
        say(
            f"{len(pages):,} page(s) have open conflicts, which {command_line('check --code page.conflict', root)} "
            "lists. To settle one, edit the page, or choose a version on the web page, under Review > Diagnostics.",
            err=True,
        )
    elif "page.conflict" in store.enabled_rules:
        say("No page has an open conflict.", err=True)


def _notes(result: "Synced") -> list[str]:
    committed = [f"Committed your edits to {len(result.committed)} file(s)."] if result.committed else []
    conflicts = (f"Both sides changed the same thing, and both versions are kept: {path}" for path in result.conflicts)
    return [*committed, *conflicts, *(f"Warning: {warning}" for warning in result.warnings)]


@app.command(hidden=True)
def merge_driver(base: Path, current: Path, other: Path, path: str) -> None:
    """What git runs once `sync --install-driver` has set it up."""
    from wiki_kb.storage.syncing.driver import merge_for_git

    raise typer.Exit(0 if merge_for_git(base, current, other, path) else 1)
