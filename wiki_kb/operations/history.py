"""Finding commits, pages and versions in history, where a page may have had another name, or be gone."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from wiki_kb.core.call import Call
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.dates import parse_time
from wiki_kb.formats.diff import lines_of, unified
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.names import fold, is_markdown, slug, stem_of, without_extension, words
from wiki_kb.formats.page import Page
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.change import Change
from wiki_kb.storage.folder import is_reachable
from wiki_kb.storage.history import SEE_COMMITS, Commit
from wiki_kb.storage.objects import author_name

# Hexadecimal, unless it reads as a date (20260412) or an age (100d).
_COMMIT_ID = re.compile(r"(?!20\d\d[01]\d[0-3]\d$|\d{1,5}d$)[0-9a-fA-F]{4,64}")


def written_by(author: str) -> Callable[[Commit], bool]:
    wanted = fold(author_name(author))
    return lambda commit: not author or fold(commit.author) == wanted


def logged_commits(call: Call, path: str, author: str, since: str) -> Iterator[tuple[Commit, str]]:
    """Newest first, each with the path that the page then had. For one page or author, people's commits count too."""
    history, start, by_author = call.store.history, parse_time(since) if since else None, written_by(author)
    undone = history.undone_keys() if path else set()
    for commit, then in history.of_page(path) if path else ((commit, "") for commit in history.walk(start)):
        if (path or author or commit.message.by_tool) and by_author(commit) and not (start and commit.date < start):
            yield replace(commit, undone=True) if commit.key in undone else commit, then


def changed_files(call: Call, commit: Commit) -> list[tuple[str, str]]:
    """Each file's path before the commit, and after it."""
    renames = call.store.history.renames(commit)
    origins = {new: old for old, new in renames.items()}
    return [(origins.get(path, path), path) for path in commit.paths if path in origins or path not in renames]


def read_page(call: Call, page_id: str, as_of: str = "") -> tuple[Page, bytes]:
    """A page as it is, or as it was, with its bytes. The caller is warned of whatever in it needs mending."""
    if as_of:
        path, data = _version_at(call, locate_in_history(call, page_id), as_of)
    else:
        data = call.read(path := call.locate(page_id))
    if data is None:
        raise NotFoundError(
            f"{path} did not exist {'at ' + as_of if as_of else 'any more'}.", NextStep("wiki_log", "for it")
        )
    file = decode(data)
    page = Page(file.text, path)
    for note in filter(None, [file.note, *page.problems]):
        call.warn(f"{path}: {note}.")
    return page, data


def locate_in_history(call: Call, page_id: str) -> str:
    """The path of a page, which may have been deleted."""
    try:
        path = call.locate(page_id)
    except NotFoundError:
        wanted = {fold(without_extension(page_id.removeprefix("./")))}
        if words(page_id) and "/" not in page_id:
            wanted.add(fold(slug(page_id)))
        for commit in call.store.history.walk():
            for path in commit.paths:
                if wanted & {fold(without_extension(path)), fold(stem_of(path))}:
                    return path
        raise
    return page_id if path != page_id and is_markdown(page_id) and _was_merged_away(call, page_id) else path


def _was_merged_away(call: Call, path: str) -> bool:
    """Its path now leads to the page that took it in, but it has a history of its own."""
    history = call.store.history
    last = next(history.of_page(path), None) if is_reachable(path) and not path.startswith("/") else None
    return last is not None and last[0].paths.get(path) == "D" and path not in history.renames(last[0])


def _version_at(call: Call, path: str, as_of: str) -> tuple[str, bytes | None]:
    """The path and the bytes that a page had at a commit, or at the end of a day, or at a time."""
    history = call.store.history
    point = history.find(as_of) if _COMMIT_ID.fullmatch(as_of) else None
    time = None if point else parse_time(as_of, end_of_day=True)
    for commit, then in history.of_page(path):
        if history.precedes(commit, point) if point else time and commit.date <= time:
            return then, call.store.objects.file(commit.id, then)
    return path, None


def with_undone_mark(call: Call, name: str) -> Commit:
    """Only a walk from the newest commit can tell whether one has been undone."""
    wanted = call.store.history.find(name)
    return next((each for each in call.store.history.walk() if each.id == wanted.id), wanted)


def recent_agents(call: Call, commits: int) -> list[str]:
    return sorted({commit.author for commit in islice(call.store.history.walk(), commits) if commit.message.by_tool})


def commit_diff(call: Call, commit: str, page_id: str) -> tuple[Commit, str]:
    """What a commit, or else the latest write, did to one page or to all, as a unified diff."""
    history, objects = call.store.history, call.store.objects
    wanted = history.find(commit).id if commit else None
    path = page_id and locate_in_history(call, page_id)
    commits = ((each, "") for each in history.walk()) if wanted and not path else logged_commits(call, path, "", "")
    found, then = next(((each, then) for each, then in commits if wanted in (None, each.id)), (None, ""))
    if found is None:
        subject = f"Commit {commit} did not change" if commit else "No commit has changed"
        raise NotFoundError(f"{subject} {page_id or 'the wiki'}.", SEE_COMMITS)
    pairs = (pair for pair in changed_files(call, found) if not then or then in pair)
    return found, "".join(
        _diff(old, objects.file(found.parent, old), new, objects.file(found.id, new)) for old, new in pairs
    )


def change_diff(change: Change) -> str:
    return "".join(_diff(path, change.before[path], path, data) for path, data in change.files.items())


def _diff(old_path: str, old: bytes | None, new_path: str, new: bytes | None) -> str:
    before, after = (lines_of(decode(data or b"").text) for data in (old, new))
    names = ("/dev/null" if old is None else f"a/{old_path}", "/dev/null" if new is None else f"b/{new_path}")
    return "\n".join([f"--- {names[0]}", f"+++ {names[1]}", *unified(before, after)]) + "\n"
