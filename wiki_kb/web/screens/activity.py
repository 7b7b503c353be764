"""Screens that show changes."""

from dataclasses import dataclass
from itertools import islice

from wiki_kb.core.call import Call
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.operations.history import changed_files, locate_in_history, logged_commits, recent_agents, with_undone_mark
from wiki_kb.operations.queries import is_empty, page_row
from wiki_kb.storage.history import Commit
from wiki_kb.storage.message import Action
from wiki_kb.toolkit.replies import offset_of
from wiki_kb.web.diffs import FileDiff, compare
from wiki_kb.web.screens.connect import connect
from wiki_kb.web.view import Listing, Parameters, View, check, sliced

_CHANGES = 15
_FILES_IN_A_LIST = 3
_FILES = 10
_LINES = 1_000
_COMMITS_FOR_AGENTS = 100
# What a card says between the agent's name and the page's.
_VERBS = {
    Action.CREATE: "created",
    Action.UPDATE: "updated {section} in",
    Action.APPEND: "added an event to",
    Action.DELETE: "deleted",
    Action.MEND: "mended",
    Action.CREATE_ENTRY: "noted",
    Action.PASS_REVIEW: "approved",
    Action.FAIL_REVIEW: "turned down",
    Action.CREATE_FACET: "created",
    Action.UPDATE_FACET: "updated",
    Action.DELETE_FACET: "deleted",
    Action.UNDO: "undid a change to",
}


@dataclass(frozen=True)
class Shown:
    commit: Commit
    # What was done, and to which page, where the subject names one.
    verb: str
    path: str
    title: str
    files: list[FileDiff]
    other_files: int


def activity(call: Call, asked: Parameters) -> View:
    check("wiki_log", page_id=asked["page"], **asked.only("author", "since"))
    path = locate_in_history(call, asked["page"]) if asked["page"] else ""
    changes = _changes(call, asked, path)
    unfiltered = not asked.only("author", "page", "since", "cursor")
    if unfiltered and not changes.rows and is_empty(call):
        return connect(call, asked)
    agents = recent_agents(call, _COMMITS_FOR_AGENTS)
    return View("activity", {"changes": changes, "agents": agents, "unfiltered": unfiltered})


def history(call: Call, asked: Parameters) -> View:
    check("wiki_get", page_id=asked["id"])
    path = locate_in_history(call, asked["id"])
    return View("history", {"changes": _changes(call, asked, path), "path": path, "title": page_row(call, path).title})


def change(call: Call, asked: Parameters) -> View:
    check("wiki_diff", commit=asked["commit"], page_id=asked["file"])
    commit = with_undone_mark(call, asked["commit"])
    pairs = _pairs(call, commit)
    if asked["file"]:
        if not (chosen := [pair for pair in pairs if pair[1] == asked["file"]]):
            raise NotFoundError(f"Commit {commit.id} did not change {asked['file']}.")
        shown = _shown(call, commit, chosen, len(pairs))
        return View("change", {"shown": shown, "listing": sliced(shown.files[0].lines, asked, _LINES)})
    listing = sliced(pairs, asked, _FILES)
    return View("change", {"shown": _shown(call, commit, list(listing.rows), len(listing.rows)), "listing": listing})


def _changes(call: Call, asked: Parameters, path: str) -> Listing[Shown]:
    start = offset_of(asked["cursor"])
    found = list(islice(logged_commits(call, path, asked["author"], asked["since"]), start, start + _CHANGES + 1))
    rows = []
    for commit, then in found[:_CHANGES]:
        pairs = _pairs(call, commit)
        # Beside a page, the registry's change is bookkeeping, and in a large store it is costly to compare.
        chosen = [pair for pair in pairs if (then in pair if then else pair[1] != REGISTRY_PATH)] or pairs
        rows.append(_shown(call, commit, chosen[:_FILES_IN_A_LIST], len(pairs), brief=True))
    return Listing(rows, start, _CHANGES, len(found) > _CHANGES)


def _pairs(call: Call, commit: Commit) -> list[tuple[str, str]]:
    """The page that the commit is about comes first, and the registry last."""
    pairs = changed_files(call, commit)
    return sorted(pairs, key=lambda pair: (pair[1] == REGISTRY_PATH, pair[1] != commit.message.page))


def _shown(call: Call, commit: Commit, pairs: list[tuple[str, str]], file_count: int, *, brief: bool = False) -> Shown:
    read = call.store.objects.file
    files = [compare(old, read(commit.parent, old), new, read(commit.id, new), brief=brief) for old, new in pairs]
    verb, path = _heading(commit)
    return Shown(commit, verb, path, path and page_row(call, path).title, files, file_count - len(files))


def _heading(commit: Commit) -> tuple[str, str]:
    """What was done and to which page, or else the commit's subject."""
    message = commit.message
    path = message.page or (next(iter(commit.paths)) if len(commit.paths) == 1 and not message.undoes else "")
    if message.action in _VERBS and path in commit.paths:
        return _VERBS[message.action].format(section=message.section), path
    return message.summary, ""
