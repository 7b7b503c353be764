"""Tools that show history."""

from typing import Annotated, NotRequired, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.operations.history import commit_diff, locate_in_history, logged_commits
from wiki_kb.storage.history import Commit
from wiki_kb.toolkit.argument_types import Cursor, Limit, OptionalPath, Short, Since, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import RESULT_CHARS, Reply, first_few, paged, size_of, text_part

_LISTED_PATHS = 20
PATHS_CHARS = 4_000


class LogItem(TypedDict):
    commit: str
    date: str
    author: str
    summary: str
    paths: list[str]
    undone: bool
    more_paths: NotRequired[int]


class CommitDiff(LogItem):
    diff: str


def log_item(commit: Commit) -> LogItem:
    item = LogItem(
        commit=commit.id,
        date=commit.date.isoformat(),
        author=commit.author[:200],
        summary=commit.message.summary[:300],
        paths=first_few(list(commit.paths), _LISTED_PATHS, PATHS_CHARS),
        undone=commit.undone,
    )
    if more := len(commit.paths) - len(item["paths"]):
        item["more_paths"] = more
    return item


@tool(Effect.READ)
def wiki_log(
    call: Call,
    limit: Limit = 10,
    page_id: Annotated[OptionalPath, about("Only this page, through its renames.")] = "",
    author: Short = "",
    since: Since = "",
    cursor: Cursor = "",
) -> Reply[list[LogItem]]:
    """List the changes that tools made, newest first. For one page or author, people's commits show too."""
    commits = logged_commits(call, page_id and locate_in_history(call, page_id), author, since)
    return paged((log_item(commit) for commit, _ in commits), limit, cursor)


@tool(Effect.READ)
def wiki_diff(
    call: Call,
    commit: Annotated[Short, about("From wiki_log; by default the latest change.")] = "",
    page_id: Annotated[OptionalPath, about("Only this page.")] = "",
    cursor: Cursor = "",
) -> Reply[CommitDiff]:
    """Show what a commit changed, as a unified diff."""
    found, diff = commit_diff(call, commit, page_id)
    item = log_item(found)
    part, next_cursor = text_part(diff, cursor, RESULT_CHARS - size_of(item))
    return Reply({**item, "diff": part}, next_cursor=next_cursor)
