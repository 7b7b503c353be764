"""The commands that import chats, documents and server-memory's graph. They differ only in what they read."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wiki_kb.cli.common import AsJson, Root, as_person, command_line, open_store, root_of, say, show_outcome
from wiki_kb.cli.upkeep import DryRun
from wiki_kb.errors import InvalidInputError, WikiError
from wiki_kb.formats.sources import SOURCE_FOLDER

if TYPE_CHECKING:
    from wiki_kb.core.running import Outcome
    from wiki_kb.exchange.imports.importer import Report

app = typer.Typer()
_HELP = {
    "chatgpt": "Keep each conversation of a ChatGPT export as a source.",
    "claude": "Keep a claude.ai export as sources. Each conversation, project and memory becomes one.",
    "claude-code": "Keep each Claude Code session as a source. They are in ~/.claude/projects.",
    "codex": "Keep each Codex session as a source. They are in ~/.codex/sessions.",
    "files": "Keep PDF, DOCX, EPUB, HTML and text files as sources.",
    "server-memory": "Make pages of the MCP memory server's graph. It is in memory.jsonl.",
}


def _import(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Zips, folders or files. They are only read.")],
    since: Annotated[str, typer.Option(help="Only what has changed since a date, or an age such as 30d.")] = "",
    dry_run: DryRun = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    with _progress_bar() as progress:
        outcome = _run(str(context.info_name), paths, root_of(root), since, dry_run, progress)
    report = outcome.value
    for problem in report["problems"]:
        say(f"Skipped {problem}.", err=True)
    if unlisted := report["skipped"] - len(report["problems"]):
        say(f"Skipped {unlisted} more.", err=True)
    show_outcome(outcome, as_json, _readable)
    if not dry_run and (report["imported"] or report["updated"] or report["already_present"]):
        say_where(root, as_sources=context.info_name != "server-memory")


def say_where(root: Path | None, *, as_sources: bool = False) -> None:
    """How every import ends."""
    folder = root_of(root) / SOURCE_FOLDER if as_sources else root_of(root)
    search = command_line("search --sources WORDS" if as_sources else "search WORDS", root)
    say(f"The files are in {folder}. Search them with {search}.", err=True)


for _kind, _help in _HELP.items():
    app.command(_kind, help=_help)(_import)


@app.command(hidden=True)
def hook(client: str, root: Root = None) -> None:
    """Import the transcript that a hook's input names. It runs unwatched, so a failure goes to a log."""
    from wiki_kb.storage.folder import STATE_FOLDER

    if sys.platform != "win32":
        with suppress(OSError):
            os.setsid()  # The client is exiting, and may end its hooks' process group.
    folder = root_of(root)
    if not (folder / ".git").exists():  # An unmounted share must not get a new wiki.
        raise InvalidInputError(f"There is no wiki at {folder}.")
    try:
        if transcript := _transcript_path():
            _run(client, [Path(transcript)], folder, "", False, lambda *_: None)
    except WikiError as error:
        (folder / STATE_FOLDER).mkdir(exist_ok=True)
        (folder / STATE_FOLDER / "capture.log").write_text(f"{datetime.now():%F %T} {error}\n", encoding="utf-8")
        raise


def _transcript_path() -> str:
    try:
        return os.fspath(json.load(sys.stdin).get("transcript_path") or "")
    except (ValueError, TypeError, AttributeError):
        raise InvalidInputError("A hook's input is a JSON object with `transcript_path`.") from None


def _run(
    kind: str, paths: list[Path], root: Path, since: str, dry_run: bool, progress: Callable[[str, int, int], None]
) -> "Outcome[Report]":
    from wiki_kb.exchange.imports.importer import read_import, save_import

    reading = read_import(kind, [path.expanduser() for path in paths], root, since, progress)
    with ExitStack() as stack:
        if dry_run and not root.exists():
            root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = stack.enter_context(open_store(root))
        return save_import(store, as_person(), reading, dry_run=dry_run, progress=progress)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Anywhere but on a terminal, rich prints each stage's bar once, at the end."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console, stages = Console(stderr=True), dict[str, TaskID]()
    with Progress(console=console, transient=console.is_terminal, redirect_stdout=False) as bar:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bar.add_task(stage)
            bar.update(stages[stage], completed=done, total=total)

        yield report


def _readable(report: "Report") -> str:
    counts = "{imported}; updated {updated}; already present {already_present}; skipped {skipped}".format_map(report)
    counts += f"; without messages {report['empty']}" if report["empty"] else ""
    counts += f"; older than --since {report['older']}" if report["older"] else ""
    if report["dry_run"]:
        return f"Would import {counts}. Would redact {report['redacted']} secret(s). Nothing was written."
    return f"Imported {counts}. Redacted {report['redacted']} secret(s)."
