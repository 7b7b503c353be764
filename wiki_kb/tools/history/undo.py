"""The tool that takes writes back."""

from dataclasses import replace
from typing import Annotated, NotRequired, TypedDict

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.dangling import Dangling
from wiki_kb.operations.history import change_diff
from wiki_kb.operations.undoing import Selection, Undone, take_back
from wiki_kb.storage.blame import Kept
from wiki_kb.toolkit.argument_types import Short, Since, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import cut, first_few, size_of
from wiki_kb.tools.history.log import PATHS_CHARS, LogItem, log_item

_UNDONE_CHARS = 10_000
_KEPT_CHARS = 10_000
_DANGLING_CHARS = 4_000
# For the whole result of a preview, whose diff gets what the lists leave.
_PREVIEW_CHARS = 31_000
_DIFF_CHARS = 15_000


class KeptItem(TypedDict):
    commit: str
    page_path: str
    what: str
    reason: str
    # The later commit that is the cause, and its author.
    later_commit: NotRequired[str]
    later_author: NotRequired[str]


class UndoResult(TypedDict):
    undone: list[LogItem]
    count: int
    paths: list[str]
    dry_run: bool
    kept: list[KeptItem]
    dangling: list[Dangling]
    more_kept: NotRequired[int]
    more_dangling: NotRequired[int]
    diff: NotRequired[str]


@tool(Effect.DESTRUCTIVE)
def wiki_undo(
    edit: Edit,
    n: Annotated[int | None, Field(ge=1, le=limits.UNDO_COUNT), about("The last n writes; 1 by default.")] = None,
    commit: Annotated[Short, about("This one commit. Undoing an undo brings its changes back.")] = "",
    author: Annotated[Short, about("Only this agent's: its last n, or all `since`.")] = "",
    since: Annotated[Since, about("All writes since this date, ISO time, or age such as 2h.")] = "",
    dry_run: Annotated[bool, about("Show what would happen, and change nothing.")] = False,
    partial: Annotated[bool, about("Take back all that can go, rather than refuse. `kept` lists the rest.")] = False,
) -> UndoResult:
    """Take back writes, by any agent unless `author` is given. Later edits and people's commits stay."""
    selection = Selection(n, commit, author, since)
    if not dry_run:
        return _result(take_back(edit, selection, partial=partial), dry_run=False)
    plan = edit.plan(lambda trial: take_back(trial, selection, partial=partial))
    result, diff = _result(plan.value, dry_run=True), change_diff(plan.change)
    if (shown := cut(diff, min(_DIFF_CHARS, _PREVIEW_CHARS - size_of(result)))) != diff:
        edit.warn("The preview is cut short.", NextStep("wiki_diff", lead="See each commit whole with"))
    return {**result, "diff": shown}


def _result(undone: Undone, *, dry_run: bool) -> UndoResult:
    items = [log_item(replace(commit, undone=not dry_run)) for commit in undone.commits[:30]]
    result = UndoResult(
        undone=first_few(items, len(items), _UNDONE_CHARS),
        count=len(undone.commits),
        paths=first_few(undone.paths, 50, PATHS_CHARS),
        dry_run=dry_run,
        kept=first_few([_kept_item(kept) for kept in undone.kept[:30]], 30, _KEPT_CHARS),
        dangling=first_few(undone.dangling, 50, _DANGLING_CHARS),
    )
    if more := len(undone.kept) - len(result["kept"]):
        result["more_kept"] = more
    if more := len(undone.dangling) - len(result["dangling"]):
        result["more_dangling"] = more
    return result


def _kept_item(kept: Kept) -> KeptItem:
    item = KeptItem(commit=kept.commit.id, page_path=kept.path, what=kept.what[:300], reason=kept.reason[:1_000])
    if kept.later:
        item["later_commit"], item["later_author"] = kept.later.id, kept.later.author[:200]
    return item
