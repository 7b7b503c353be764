"""The tool that takes writes back."""

from dataclasses import replace
from typing import Annotated, NotRequired, TypedDict

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.history import change_diff
from wiki_kb.operations.undoing import Selection, Undone, take_back
from wiki_kb.toolkit.argument_types import Short, Since, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import cut, first_few
from wiki_kb.tools.history.log import PATHS_CHARS, LogItem, log_item

_UNDONE_CHARS = 12_000
_PREVIEW_CHARS = 15_000


class UndoResult(TypedDict):
    undone: list[LogItem]
    count: int
    paths: list[str]
    dry_run: bool
    diff: NotRequired[str]


@tool(Effect.DESTRUCTIVE)
def wiki_undo(
    edit: Edit,
    n: Annotated[int | None, Field(ge=1, le=limits.UNDO_COUNT), about("The last n writes; 1 by default.")] = None,
    commit: Annotated[Short, about("This one commit. Undoing an undo brings its changes back.")] = "",
    author: Annotated[Short, about("Only this agent's: its last n, or all `since`.")] = "",
    since: Annotated[Since, about("All writes since this date, ISO time, or age such as 2h.")] = "",
    dry_run: Annotated[bool, about("Show what would happen, and change nothing.")] = False,
) -> UndoResult:
    """Take back writes, by any agent unless `author` is given. Later edits and people's commits stay."""
    selection = Selection(n, commit, author, since)
    if not dry_run:
        return _result(take_back(edit, selection), dry_run=False)
    plan = edit.plan(lambda trial: take_back(trial, selection))
    diff = change_diff(plan.change)
    if (shown := cut(diff, _PREVIEW_CHARS)) != diff:
        edit.warn("The preview is cut short.", NextStep("wiki_diff", lead="See each commit whole with"))
    return {**_result(plan.value, dry_run=True), "diff": shown}


def _result(undone: Undone, *, dry_run: bool) -> UndoResult:
    items = [log_item(replace(commit, undone=not dry_run)) for commit in undone.commits[:30]]
    return {
        "undone": first_few(items, len(items), _UNDONE_CHARS),
        "count": len(undone.commits),
        "paths": first_few(undone.paths, 50, PATHS_CHARS),
        "dry_run": dry_run,
    }
