"""Tools that merge duplicate entries and remove old ones."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.entry_merge import merged
from wiki_kb.index.entries import empty_category_note, in_category
from wiki_kb.index.entry_duplicates import DEFAULT_THRESHOLD, Duplicate, duplicate_groups
from wiki_kb.index.links import incoming
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import Short, about
from wiki_kb.tools.moving import delete_page
from wiki_kb.tools.relinking import Redirect, relink_moved, relink_others
from wiki_kb.tools.replies import first_few

DryRun = Annotated[bool, about("True by default. Pass false to make the change.")]
_DEFAULT_DAYS = 90
_MOST_DAYS = 100_000
_LISTED = 1_000


@tool(Effect.DESTRUCTIVE)
def knowledge_dedup(
    edit: Edit,
    category: Short = "",
    threshold: Annotated[float, Field(gt=0, le=1), about("Word overlap; 0.85 by default.")] = DEFAULT_THRESHOLD,
    dry_run: DryRun = True,
) -> dict[str, Any]:
    """Merge near-duplicate entries. The survivor keeps every value that differs."""
    _start(edit, category)
    groups = _mergeable(edit, duplicate_groups(edit.db, category, threshold))
    merges = [
        {"path": loser.path, "into": survivor, "similarity": round(loser.similarity, 3)}
        for survivor, losers in groups.items()
        for loser in losers
    ]
    if not dry_run:
        _merge(edit, groups)
        edit.change.summary = f"dedup: {_counted(len(merges))} merged"
    return {"count": len(merges), "merged": _listed(edit, merges), "dry_run": dry_run}


def _start(edit: Edit, category: str) -> None:
    edit.catch_up()
    if note := empty_category_note(edit.db, category):
        edit.warn(note)


def _counted(count: int) -> str:
    return "1 entry" if count == 1 else f"{count} entries"


def _listed(edit: Edit, items: list[Any]) -> list[Any]:
    if len(shown := first_few(items, _LISTED)) < len(items):
        edit.warn(f"Only the first {len(shown)} of {len(items)} entries are listed.")
    return shown


def _mergeable(edit: Edit, groups: dict[str, list[Duplicate]]) -> dict[str, list[Duplicate]]:
    """Try each merge, so that one damaged file stops no other and a dry run tells the truth."""
    sound = {}
    for survivor, losers in groups.items():
        try:
            pages = [edit.editable(path) for path in (survivor, *(loser.path for loser in losers))]
            with errors_about(survivor):
                edit.file(survivor).encode(merged(pages[0], pages[1:]).text)
            sound[survivor] = losers
        except DamagedFileError as error:
            edit.warn(f"{error} It and its duplicates stay as they are.")
    return sound


def _merge(edit: Edit, groups: dict[str, list[Duplicate]]) -> None:
    redirects = {}
    # Links are mended first, while every entry that holds one still exists.
    for survivor, losers in groups.items():
        title = edit.page(survivor).title
        for loser in losers:
            redirects[loser.path] = Redirect(loser.path, edit.page(loser.path).title, survivor, title, is_rename=False)
            relink_others(edit, redirects[loser.path])
    for survivor, losers in groups.items():
        pages = [relink_moved(edit, edit.page(loser.path), redirects[loser.path]) for loser in losers]
        for page, loser in zip(pages, losers, strict=True):
            page.path = loser.path
            delete_page(edit, loser.path)
        # Not `edit.save`, whose stamp of today would hide the entry's age from prune.
        with errors_about(survivor):
            edit.change.write(survivor, edit.file(survivor).encode(merged(edit.page(survivor), pages).text))


@tool(Effect.DESTRUCTIVE)
def knowledge_prune(
    edit: Edit,
    category: Short = "",
    days: Annotated[int, Field(ge=0, le=_MOST_DAYS), about("90 by default.")] = _DEFAULT_DAYS,
    dry_run: DryRun = True,
) -> dict[str, Any]:
    """Delete the entries older than `days`."""
    _start(edit, category)
    condition, parameters = in_category(category)
    query = f"SELECT path, date FROM entries WHERE {condition} AND ifnull(date, '') < ? ORDER BY date, path"
    rows = edit.db.execute(query, [*parameters, (edit.today - timedelta(days)).isoformat()]).fetchall()
    old = {path: day for path, day in rows if day}
    if undated := [path for path, day in rows if not day]:
        edit.warn(f"Kept {_counted(len(undated))} with no date that reads as YYYY-MM-DD: {', '.join(undated[:5])}.")
    for path in old:
        if sources := sorted({edge.source for edge in incoming(edit.resolver, path)} - old.keys()):
            edit.warn(f"Pruning {path} leaves dangling links in {', '.join(sources[:5])}.")
        if not dry_run:
            delete_page(edit, path)
    edit.change.summary = f"prune: {_counted(len(old))} older than {days} days"
    pruned = [{"path": path, "date": day} for path, day in old.items()]
    return {"count": len(old), "pruned": _listed(edit, pruned), "dry_run": dry_run}
