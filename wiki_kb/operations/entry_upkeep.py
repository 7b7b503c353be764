"""Merging duplicate entries, and removing old ones."""

from datetime import timedelta
from typing import TypedDict

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.entry_merge import merged
from wiki_kb.formats.page import Page
from wiki_kb.index.entries import entries_before
from wiki_kb.index.entry_duplicates import Duplicate, duplicate_groups
from wiki_kb.operations.entry_queries import warn_if_empty
from wiki_kb.operations.moving import delete_page
from wiki_kb.operations.relinking import Redirect, relink_moved, relink_others
from wiki_kb.storage.message import Action


class MergedEntry(TypedDict):
    path: str
    into: str
    similarity: float


class PrunedEntry(TypedDict):
    path: str
    date: str


def dedup_entries(edit: Edit, category: str, threshold: float) -> list[MergedEntry]:
    edit.catch_up()
    warn_if_empty(edit, category)
    groups = _mergeable(edit, duplicate_groups(edit.reader, category, threshold))
    _merge(edit, groups)
    merges = [
        MergedEntry(path=loser.path, into=survivor, similarity=round(loser.similarity, 3))
        for survivor, losers in groups.items()
        for loser in losers
    ]
    edit.change.record(Action.DEDUP, count=_counted(len(merges)))
    return merges


def prune_entries(edit: Edit, category: str, days: int) -> list[PrunedEntry]:
    edit.catch_up()
    warn_if_empty(edit, category)
    entries = entries_before(edit.reader, category, edit.today - timedelta(days))
    old = {entry.path: entry.date for entry in entries if entry.date and not edit.skips_ignored(entry.path)}
    if undated := [entry.path for entry in entries if not entry.date]:
        edit.warn(f"Kept {_counted(len(undated))} with no date that reads as YYYY-MM-DD: {', '.join(undated[:5])}.")
    for path in old:
        if sources := sorted({link["page_path"] for link in delete_page(edit, path)} - old.keys()):
            edit.warn(f"Pruning {path} leaves dangling links in {', '.join(sources[:5])}.")
    edit.change.record(Action.PRUNE, count=_counted(len(old)), days=days)
    return [{"path": path, "date": day} for path, day in old.items()]


def _counted(count: int) -> str:
    return "1 entry" if count == 1 else f"{count} entries"


def _mergeable(edit: Edit, groups: dict[str, list[Duplicate]]) -> dict[str, list[Duplicate]]:
    """Try each merge, so that one damaged file stops no other."""
    sound = {}
    for survivor, duplicates in groups.items():
        losers = [loser for loser in duplicates if not edit.skips_ignored(loser.path)]
        if edit.skips_ignored(survivor) or not losers:
            continue
        try:
            pages = [edit.editable(path) for path in (survivor, *(loser.path for loser in losers))]
            with errors_about(survivor):
                edit.file(survivor).encode(merged(pages[0], pages[1:]).text)
            sound[survivor] = losers
        except DamagedFileError as error:
            edit.warn(f"{error.message} It and its duplicates stay as they are.")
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
        paths = [loser.path for loser in losers]
        pages = [Page(relink_moved(edit, edit.page(path), redirects[path]).text, path) for path in paths]
        for path in paths:
            delete_page(edit, path)
        # Not `edit.save`, whose stamp of today would hide the entry's age from prune.
        with errors_about(survivor):
            edit.change.write(survivor, edit.file(survivor).encode(merged(edit.page(survivor), pages).text))
