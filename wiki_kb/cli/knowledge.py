"""The `knowledge` command. Each subcommand imports only what it needs, since agents start it for every call."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wiki_kb.cli.common import AsJson, Root, as_person, call_once, new_app, open_store, run, say, show
from wiki_kb.errors import InvalidInputError, StorageError

if TYPE_CHECKING:
    from wiki_kb.core.call import Call
    from wiki_kb.core.store import Store
    from wiki_kb.operations.entry_queries import Found

app = new_app("Entries that file themselves: jot down `## field` notes, and read or search them by category.")
Category = Annotated[str, typer.Argument(help="Such as pitfalls.")]
MountFolder = Annotated[Path, typer.Argument(help="The folder for the copies.")]
OptionalCategory = Annotated[str, typer.Argument(help="Default: all categories.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen.")]
# Content and queries may start with a dash, as `--memory` does.
_FREE_TEXT = {"ignore_unknown_options": True}
_POLL_SECONDS = 0.5


@app.command(context_settings=_FREE_TEXT)
def append(
    category: Category,
    content: Annotated[str, typer.Argument(help="Default: standard input. On one line, \\n breaks the line.")] = "-",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Write an entry, and print its path."""
    text = _piped_text() if content == "-" else content
    show(call_once(root, "knowledge_write", category=category, content=text), as_json)


def _piped_text() -> str:
    from wiki_kb.formats.encoding import decode

    if sys.stdin.isatty():
        raise InvalidInputError("Give the entry as an argument, or pipe it in.")
    file = decode(sys.stdin.buffer.read())
    if file.problem:
        raise InvalidInputError(f"Nothing was written. Standard input cannot be read: {file.problem}.")
    if file.note:
        say(f"Warning: standard input: {file.note}.", err=True)
    return file.text


@app.command()
def read(
    category: Category,
    path: Annotated[str, typer.Argument(help="Only this part, such as docker/high.")] = "",
    root: Root = None,
) -> None:
    """Print a category's entries as one document."""
    from wiki_kb.operations.entry_queries import list_entries

    _print_entries(root, category, lambda call: list_entries(call, category, path))


@app.command(context_settings=_FREE_TEXT)
def search(
    terms: Annotated[list[str], typer.Argument(metavar="[CATEGORY] QUERY", help="Words, and field:value.")],
    root: Root = None,
) -> None:
    """Print the entries that match every word and field:value. A query alone searches all categories."""
    from wiki_kb.operations.entry_queries import search_entries

    category, query = (terms[0], " ".join(terms[1:])) if len(terms) > 1 else ("", terms[0])
    if any("\ud800" <= character <= "\udfff" for character in query):
        raise InvalidInputError("The query is not valid UTF-8. Check the terminal's encoding.")
    hint = "To search all categories, put the whole query in quotes."
    _print_entries(root, category, lambda call: search_entries(call, category, query), hint)


def _print_entries(root: Path | None, category: str, choose: Callable[["Call"], "Found"], hint: str = "") -> None:
    """Without the tools: a terminal needs no paging, and they are slow to import."""
    from wiki_kb.core.running import run_read
    from wiki_kb.formats.entry import SEPARATOR
    from wiki_kb.operations.entry_queries import load_entries

    def assembled(call: "Call") -> tuple[str, str]:
        found = choose(call)
        return SEPARATOR.join(entry.body for entry in load_entries(call, found.docs)), found.note

    with open_store(root) as store:
        text, note = run_read(store, as_person(), assembled).value
    if note:
        note = " ".join(filter(None, [note, _import_hint(store.settings.root, category) or hint]))
    say(text or note or "No entries match.", err=not text)


def _import_hint(root: Path, category: str) -> str:
    for folder in (root, Path(os.path.expanduser("~/.hermes/knowledge"))):
        if os.path.isdir(folder / category):
            return f"If {folder} is a store of knowledge-db, bring it into a wiki with `wiki-kb import knowledge-db`."
    return ""


@app.command()
def stats(category: OptionalCategory = "", root: Root = None, as_json: AsJson = False) -> None:
    """Count each category's entries, fields and commonest values."""

    def readable(categories: list[dict[str, Any]]) -> str:
        lines = []
        for each in categories:
            lines.append(f"{each['category']}: {each['entries']} {'entry' if each['entries'] == 1 else 'entries'}")
            for field in each["fields"]:
                values = ", ".join("{value} ({entries})".format_map(value) for value in field["top_values"])
                lines.append(f"  {field['field']} ({field['entries']}): {values}")
        return "\n".join(lines) or "No entries."

    reply = call_once(root, "knowledge_stats", category=category)
    while cursor := reply.pop("next_cursor", None):
        more = call_once(root, "knowledge_stats", category=category, cursor=cursor)
        reply = {**more, "result": reply["result"] + more["result"]}
    show(reply, as_json, readable)


@app.command()
def dedup(
    category: OptionalCategory = "",
    threshold: Annotated[float | None, typer.Option(help="Word overlap, up to 1. Default: 0.85.")] = None,
    dry_run: DryRun = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Merge near-duplicate entries, as one commit."""

    def readable(result: dict[str, Any]) -> str:
        lines = map("  {path} into {into} ({similarity:.0%} alike)".format_map, result["merged"])
        return "\n".join([f"{'Would merge' if dry_run else 'Merged'} {result['count']}.", *lines])

    show(call_once(root, "knowledge_dedup", category=category, threshold=threshold, dry_run=dry_run), as_json, readable)


@app.command()
def prune(
    category: OptionalCategory = "",
    days: Annotated[int | None, typer.Option(help="Default: 90.")] = None,
    dry_run: DryRun = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Delete old entries, as one commit."""

    def readable(result: dict[str, Any]) -> str:
        lines = map("  {path} ({date})".format_map, result["pruned"])
        return "\n".join([f"{'Would prune' if dry_run else 'Pruned'} {result['count']}.", *lines])

    show(call_once(root, "knowledge_prune", category=category, days=days, dry_run=dry_run), as_json, readable)


@app.command()
def mount(folder: MountFolder, root: Root = None) -> None:
    """Copy the entries into an empty folder, or refresh a mount."""
    from wiki_kb.exchange import mount as mounts

    with open_store(root) as store:
        _report_kept(mounts.mount(store, folder.expanduser()))
    say(f"Mounted at {folder}")


@app.command()
def unmount(folder: MountFolder, root: Annotated[Path | None, typer.Option("--root", hidden=True)] = None) -> None:
    """Remove what mount made, and nothing else."""
    from wiki_kb.exchange import mount as mounts

    _report_kept(mounts.unmount(folder.expanduser()))
    say(f"Unmounted {folder}")


def _report_kept(paths: list[str]) -> None:
    for path in paths:
        say(f"Warning: {path} was made or edited by hand, so it stays as it is.", err=True)


@app.command()
def daemon(
    folder: Annotated[
        Path | None, typer.Option("--mount", help="Keep this mount fresh, until it is unmounted.")
    ] = None,
    root: Root = None,
) -> None:
    """Follow changes to the store, until stopped."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_store(root) as store, suppress(KeyboardInterrupt):
        store.watch()
        if folder:
            _keep_mounted(store, folder.expanduser())
            return
        store.read(lambda _: None)  # A read catches up with the disk, so the next line is true when it is printed.
        say(f"Keeping the cache of {store.settings.root} fresh", err=True)
        while True:
            time.sleep(_POLL_SECONDS)


def _keep_mounted(store: "Store", folder: Path) -> None:
    """The cache is polled because other processes write to it too, which raises no event in this one."""
    from wiki_kb.core.running import run_read
    from wiki_kb.exchange import mount as mounts
    from wiki_kb.operations.entry_queries import entries_stamp

    shown, failure = run_read(store, as_person(), entries_stamp).value, ""
    _report_kept(mounts.mount(store, folder))
    say(f"Keeping {folder} fresh", err=True)
    while mounts.is_mounted(folder):
        try:
            if (version := run_read(store, as_person(), entries_stamp).value) != shown:
                _report_kept(mounts.mount(store, folder))
                shown, failure = version, ""
        except StorageError as error:
            if failure != str(error):
                say(f"Warning: {error} It will be tried again.", err=True)
            failure = str(error)
        time.sleep(_POLL_SECONDS)


def main() -> None:
    run(app)
