"""Tools that merge duplicate entries and remove old ones."""

from typing import Annotated, TypedDict, TypeVar

from pydantic import Field

from wiki_kb.core.edit import Edit
from wiki_kb.index.entry_duplicates import DEFAULT_THRESHOLD
from wiki_kb.operations.entry_upkeep import MergedEntry, PrunedEntry, dedup_entries, prune_entries
from wiki_kb.toolkit.argument_types import Short, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import first_few

T = TypeVar("T")
DryRun = Annotated[bool, about("True by default. Pass false to make the change.")]
_DEFAULT_DAYS = 90
_MOST_DAYS = 100_000
_LISTED = 1_000


class Deduped(TypedDict):
    count: int
    merged: list[MergedEntry]
    dry_run: bool


class Pruned(TypedDict):
    count: int
    pruned: list[PrunedEntry]
    dry_run: bool


@tool(Effect.DESTRUCTIVE)
def knowledge_dedup(
    edit: Edit,
    category: Short = "",
    threshold: Annotated[float, Field(gt=0, le=1), about("Word overlap; 0.85 by default.")] = DEFAULT_THRESHOLD,
    dry_run: DryRun = True,
) -> Deduped:
    """Merge near-duplicate entries. The survivor keeps every value that differs."""
    merges = edit.run(lambda own: dedup_entries(own, category, threshold), dry_run=dry_run)
    return {"count": len(merges), "merged": _listed(edit, merges), "dry_run": dry_run}


@tool(Effect.DESTRUCTIVE)
def knowledge_prune(
    edit: Edit,
    category: Short = "",
    days: Annotated[int, Field(ge=0, le=_MOST_DAYS), about("90 by default.")] = _DEFAULT_DAYS,
    dry_run: DryRun = True,
) -> Pruned:
    """Delete the entries older than `days`."""
    pruned = edit.run(lambda own: prune_entries(own, category, days), dry_run=dry_run)
    return {"count": len(pruned), "pruned": _listed(edit, pruned), "dry_run": dry_run}


def _listed(edit: Edit, items: list[T]) -> list[T]:
    if len(shown := first_few(items, _LISTED)) < len(items):
        edit.warn(f"Only the first {len(shown)} of {len(items)} entries are listed.")
    return shown
