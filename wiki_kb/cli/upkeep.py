"""Commands that copy the wiki elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from wiki_kb.cli.common import Root, say

app = typer.Typer()
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and write nothing.")]


def _warn(message: str) -> None:
    say(f"Warning: {message}", err=True)


@app.command()
def backup(
    root: Root = None,
    dest: Annotated[
        Path | None, typer.Option(help="The archives' folder. Default: WIKI_BACKUP_DIR, or ROOT-backups.")
    ] = None,
    keep: Annotated[int | None, typer.Option(min=1, help="How many to keep. Default: MAX_BACKUPS, or 10.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Archive the wiki and its history. It leaves out .env, and prints the archive's path. The server may run on."""
    from wiki_kb.exchange.backup import back_up
    from wiki_kb.settings import load_settings

    made = back_up(load_settings(root=root, backup_folder=dest, backups_kept=keep), _warn, dry_run=dry_run)
    say(f"{'Would archive' if dry_run else 'Archived'} {made.files} files.", err=True)
    for old in made.pruned:
        say(f"{'Would remove' if dry_run else 'Removed'} {old}", err=True)
    say(str(made.archive))


@app.command()
def restore(archive: Annotated[Path, typer.Argument(help="A file that `backup` made.")], root: Root = None) -> None:
    """Unpack a backup into a new or empty folder."""
    from wiki_kb.exchange import restore
    from wiki_kb.settings import load_settings

    folder = load_settings(root=root).root
    restore.restore(archive, folder, _warn)
    say(f"Restored {folder}")


@app.command()
def notion_sync(
    root: Root = None,
    delete: Annotated[bool, typer.Option("--delete", help="Move rows whose page is gone to Notion's trash.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Compare every row's content, changed or not.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Copy entities and concepts to Notion, one way."""
    from wiki_kb.exchange.notion.sync import Options, sync
    from wiki_kb.settings import load_settings

    options = Options(delete=delete, dry_run=dry_run, force=force)
    counts = sync(load_settings(root=root), options, lambda progress: say(progress, err=True))
    summary = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())) or "No pages to sync"
    say(f"Dry run, so nothing was sent: {summary}." if dry_run else f"{summary}.")
    if counts["failed"]:
        raise typer.Exit(1)
