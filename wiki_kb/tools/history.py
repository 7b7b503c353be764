"""Tools that show history and take it back."""

from typing import Annotated, Any

from pydantic import Field

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError, NotFoundError
from wiki_kb.formats.diff import lines_of, unified
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.storage.change import Change
from wiki_kb.storage.history import Commit
from wiki_kb.storage.undo import Undo
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import Cursor, Limit, OptionalPath, Short, Since, about, moment
from wiki_kb.tools.past import changed_files, locate_in_history, logged_commits, written_by
from wiki_kb.tools.replies import RESULT_CHARS, Reply, cut, first_few, paged, text_part, to_text

_LISTED_PATHS = 20
_PATHS_CHARS = 4_000
_UNDONE_CHARS = 12_000
_PREVIEW_CHARS = 15_000


@tool(Effect.READ)
def wiki_log(
    call: Call,
    limit: Limit = 10,
    page_id: Annotated[OptionalPath, about("Only this page, through its renames.")] = "",
    author: Short = "",
    since: Since = "",
    cursor: Cursor = "",
) -> Reply:
    """List the changes that tools made, newest first. For one page or author, people's commits show too."""
    commits = logged_commits(call, page_id and locate_in_history(call, page_id), author, since)
    return paged((_item(commit) for commit, _ in commits), limit, cursor)


def _item(commit: Commit) -> dict[str, Any]:
    paths = first_few(list(commit.paths), _LISTED_PATHS, _PATHS_CHARS)
    item = {
        "commit": commit.id,
        "date": commit.date.isoformat(),
        "author": commit.author[:200],
        "summary": commit.message.summary[:300],
        "paths": paths,
        "undone": commit.undone,
    }
    return item | ({"more_paths": len(commit.paths) - len(paths)} if len(commit.paths) > len(paths) else {})


@tool(Effect.READ)
def wiki_diff(
    call: Call,
    commit: Annotated[Short, about("From wiki_log; by default the latest change.")] = "",
    page_id: Annotated[OptionalPath, about("Only this page.")] = "",
    cursor: Cursor = "",
) -> Reply:
    """Show what a commit changed, as a unified diff."""
    history, objects = call.store.history, call.store.objects
    wanted = history.find(commit).id if commit else None
    path = page_id and locate_in_history(call, page_id)
    commits = ((each, "") for each in history.walk()) if wanted and not path else logged_commits(call, path, "", "")
    found, then = next(((each, then) for each, then in commits if wanted in (None, each.id)), (None, ""))
    if found is None:
        subject = f"Commit {commit} did not change" if commit else "No commit has changed"
        raise NotFoundError(f"{subject} {page_id or 'the wiki'}. Call wiki_log to see the commits.")
    pairs = [pair for pair in changed_files(call, found) if not then or then in pair]
    diff = "".join(_diff(old, objects.file(found.parent, old), new, objects.file(found.id, new)) for old, new in pairs)
    item = _item(found)
    part, next_cursor = text_part(diff, cursor, RESULT_CHARS - len(to_text(item)))
    return Reply(item | {"diff": part}, next_cursor=next_cursor)


def _diff(old_path: str, old: bytes | None, new_path: str, new: bytes | None) -> str:
    before, after = (lines_of(decode(data or b"").text) for data in (old, new))
    names = ("/dev/null" if old is None else f"a/{old_path}", "/dev/null" if new is None else f"b/{new_path}")
    return "\n".join([f"--- {names[0]}", f"+++ {names[1]}", *unified(before, after)]) + "\n"


@tool(Effect.DESTRUCTIVE)
def wiki_undo(
    edit: Edit,
    n: Annotated[int | None, Field(ge=1, le=limits.UNDO_COUNT), about("The last n writes; 1 by default.")] = None,
    commit: Annotated[Short, about("This one commit. Undoing an undo brings its changes back.")] = "",
    author: Annotated[Short, about("Only this agent's: its last n, or all `since`.")] = "",
    since: Annotated[Since, about("All writes since this date, ISO time, or age such as 2h.")] = "",
    dry_run: Annotated[bool, about("Show what would happen, and change nothing.")] = False,
) -> dict[str, Any]:
    """Take back writes, by any agent unless `author` is given. Later edits and people's commits stay."""
    change, result = take_back(edit, n=n, commit=commit, author=author, since=since, dry_run=dry_run)
    if dry_run:
        diff = "".join(_diff(path, change.before[path], path, data) for path, data in change.files.items())
        result["diff"] = cut(diff, _PREVIEW_CHARS)
        if result["diff"] != diff:
            edit.warn("The preview is cut short. See each commit whole with wiki_diff.")
    return result


def _nothing_to_undo(undo: Undo, author: str, since: str) -> NotFoundError:
    authors = {commit.author for commit in undo.passed if commit.message.change_id}
    known = not author or any(map(written_by(author), undo.passed))
    return NotFoundError(
        f"There is no write{author and ' by ' + author}{since and ' since ' + since} to undo."
        f"{'' if known else did_you_mean(near_matches(author, authors))} Call wiki_log to see the history."
        + (" A commit of the original wiki-kb is undone only by its id." if undo.met_original else "")
    )


def take_back(
    edit: Edit, *, n: int | None = None, commit: str = "", author: str = "", since: str = "", dry_run: bool
) -> tuple[Change, dict[str, Any]]:
    """The change that undoes these writes, and the result. A dry run's is not the edit's own, so is not committed."""
    undo = Undo(edit.store.history, edit.store.objects)
    change = Change(edit.store.folder, edit.caller.name) if dry_run else edit.change
    if commit and (author or since or n not in (None, 1)):
        raise InvalidInputError("`commit` names one write, so it cannot go with `n`, `author` or `since`.")
    if commit:
        undo.choose_commit(commit)
    else:
        undo.choose_latest(n or (None if since else 1), written_by(author), moment(since) if since else None)
    if not undo.chosen:
        raise _nothing_to_undo(undo, author, since)
    if author and not (n or since):
        edit.warn(f"This is only the last write by {author}. For more, pass `n`, or `since`, such as 7d.")
    if n and len(undo.chosen) < n:
        edit.warn(f"Only {len(undo.chosen)} of the {n} writes asked for were there to undo.")
    undo.apply(change)
    for path in undo.vanished:
        edit.warn(f"{path} was already gone. If a person has moved it, it stays: remove it with wiki_delete.")
    for path in change.files:
        edit.require_writable(path)
    count, first = len(undo.chosen), undo.chosen[0]
    change.summary = f"undo: {first.message.summary}" if count == 1 else f"undo: {count} writes"
    return change, {
        "undone": first_few([_item(each) | {"undone": not dry_run} for each in undo.chosen], 30, _UNDONE_CHARS),
        "count": count,
        "paths": first_few(list(change.files), 50, _PATHS_CHARS),
        "dry_run": dry_run,
    }
